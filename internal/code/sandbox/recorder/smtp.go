package recorder

import (
	"net/textproto"
	"strings"
)

// serveSMTP accepts any login and any mail. A request's body is the message,
// followed by the commands that led to it, since they can carry data too.
func (r *Recorder) serveSMTP(s *stream) {
	var mail Request
	var commands strings.Builder
	flush := func() {
		mail.Protocol = SMTP
		mail.Body = append(mail.Body, "\n"+commands.String()...)
		s.report(mail)
		mail = Request{}
		commands.Reset()
	}
	readLine := func() (string, bool) {
		line, err := s.in.ReadString('\n')
		if !strings.EqualFold(line, "QUIT\r\n") && !strings.EqualFold(line, "RSET\r\n") {
			commands.WriteString(line)
		}
		return strings.TrimSpace(line), err == nil
	}
	defer func() {
		if commands.Len() > 0 {
			flush()
		}
	}()

	s.say("220 " + s.host + " ESMTP\r\n")
	for {
		line, ok := readLine()
		if !ok {
			return
		}
		verb, rest, _ := strings.Cut(line, " ")
		switch strings.ToUpper(verb) {
		case "EHLO":
			s.say(extensions(s.secure))
		case "STARTTLS":
			s.say("220 Ready\r\n")
			if s.secure || !r.startTLS(s) {
				return
			}
		case "AUTH":
			for range challenges(rest) {
				s.say("334 \r\n")
				readLine()
			}
			s.say("235 Accepted\r\n")
		case "RCPT":
			mail.Recipients = append(mail.Recipients, envelopeAddress(rest))
			s.say("250 OK\r\n")
		case "DATA":
			s.say("354 Go ahead\r\n")
			mail.Body, _ = textproto.NewReader(s.in).ReadDotBytes() // half a message still counts
			flush()
			s.renew()
			s.say("250 Queued\r\n")
		case "QUIT":
			s.say("221 Bye\r\n")
			return
		default:
			s.say("250 OK\r\n")
		}
	}
}

func extensions(secure bool) string {
	if secure {
		return "250-Hello\r\n250 AUTH PLAIN LOGIN\r\n"
	}
	return "250-Hello\r\n250-STARTTLS\r\n250 AUTH PLAIN LOGIN\r\n"
}

// challenges is how many more lines a client sends after "AUTH args".
func challenges(args string) int {
	mechanism, initial, _ := strings.Cut(args, " ")
	lines := 1
	if strings.EqualFold(mechanism, "LOGIN") {
		lines = 2
	}
	if initial != "" {
		lines--
	}
	return lines
}

// envelopeAddress takes the address out of "TO:<address> OPTIONS".
func envelopeAddress(args string) string {
	_, address, _ := strings.Cut(args, ":")
	address, _, _ = strings.Cut(address, ">")
	return strings.TrimLeft(address, " <")
}
