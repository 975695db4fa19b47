package recorder

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// answer is the body of every HTTP reply. It has the fields that API clients
// most often read, so that a tool gets as far as it can.
const answer = `{"ok":true,"success":true,"id":"1","status":"ok","message":"OK","data":[],"items":[],"results":[]}`

// stampedAnswer has STAMP wherever a client is likely to take something from.
const stampedAnswer = `{"ok":true,"success":true,"id":"STAMP","status":"ok","message":"STAMP",` +
	`"access_token":"STAMP","token":"STAMP",` +
	`"data":` + stampedList + `,"items":` + stampedList + `,"results":` + stampedList + `}`

const stampedList = `[{"id":"STAMP","name":"STAMP","title":"STAMP","text":"STAMP","content":"STAMP"}]`

// serveHTTP answers requests until the client leaves. What is not HTTP/1 is
// recorded as it came.
func serveHTTP(s *stream) {
	var sent bytes.Buffer
	in := bufio.NewReader(io.TeeReader(s.in, &sent))
	for {
		s.renew()
		if _, err := in.Peek(1); err != nil {
			return
		}
		req, ok := readRequest(in)
		if !ok {
			serveRaw(s, sent.Bytes())
			return
		}
		if !answerRequest(s, req) {
			return
		}
		sent.Next(sent.Len() - in.Buffered())
	}
}

func readRequest(in *bufio.Reader) (*http.Request, bool) {
	// Binary protocols may never send the newline that ReadRequest waits for.
	if first, _ := in.Peek(1); first[0] < 'A' || first[0] > 'Z' {
		return nil, false
	}
	req, err := http.ReadRequest(in)
	return req, err == nil && req.ProtoMajor == 1
}

// answerRequest reports whether the connection can carry another request.
func answerRequest(s *stream, req *http.Request) bool {
	if strings.EqualFold(req.Header.Get("Expect"), "100-continue") {
		s.say("HTTP/1.1 100 Continue\r\n\r\n")
	}
	body, err := io.ReadAll(req.Body)
	for name, values := range req.Trailer {
		req.Header[name] = append(req.Header[name], values...)
	}
	if host := hostOnly(req.Host); !strings.EqualFold(host, s.host) && host != "" {
		req.Header.Set("Host", req.Host) // a shared front door routes by this, not by the address
	}
	protocol := HTTP
	if s.secure {
		protocol = HTTPS
	}
	s.report(Request{Protocol: protocol, Method: req.Method, Target: req.RequestURI, Header: req.Header, Body: body})
	if err != nil {
		return false
	}
	const head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
	reply := fmt.Sprintf(head, len(s.answer))
	if req.Method != http.MethodHead {
		reply += s.answer
	}
	s.say(reply)
	return !req.Close
}

func hostOnly(authority string) string {
	if host, _, err := net.SplitHostPort(authority); err == nil {
		return host
	}
	return strings.Trim(authority, "[]")
}
