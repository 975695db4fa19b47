package verify

import (
	"bufio"
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/decode"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	maxFields = 5000
	maxBody   = 16 << 20
	// maxNesting is how deep a body is opened: JSON in a form, or a mail in JSON.
	maxNesting = 3
)

// A pair is one field of a request. Names tell where it is: "query q",
// "header X-Id", or a path into the body such as "messages[].to".
type pair struct{ name, value string }

// A form collects the fields of one request.
type form struct{ pairs []pair }

func fieldsOf(req recorder.Request) []pair {
	var f form
	if _, query, ok := strings.Cut(req.Target, "?"); ok {
		f.addQuery("query ", query, 0)
	}
	for _, name := range sortedKeys(req.Header) {
		if !slices.Contains(transportHeaders, name) {
			f.add("header "+name, strings.Join(req.Header[name], ", "))
		}
	}
	switch req.Protocol {
	case recorder.SMTP:
		f.addMail("", req.Body)
		for _, address := range req.Recipients {
			f.add("RCPT TO", address)
		}
	case recorder.HTTP, recorder.HTTPS:
		f.addBody("", unzipped(req.Body), req.Header.Get("Content-Type"), 0)
	}
	return f.pairs
}

// transportHeaders are set by HTTP libraries themselves, and so come and go with their versions.
var transportHeaders = []string{
	"Accept", "Accept-Encoding", "Accept-Language", "Connection", "Content-Encoding", "Content-Length",
	"Content-Type", "Expect", "Keep-Alive", "Sec-Fetch-Mode", "Te", "Transfer-Encoding", "User-Agent",
}

func unzipped(body []byte) []byte {
	if content, ok := decode.Gzip(body, maxBody); ok {
		return content
	}
	return body
}

func (f *form) add(name, value string) {
	switch {
	case len(f.pairs) < maxFields:
		f.pairs = append(f.pairs, pair{name, value})
	case len(f.pairs) == maxFields:
		f.pairs = append(f.pairs, pair{name: "(more fields than are listed)"})
	}
}

func join(prefix, name string) string {
	if prefix == "" || strings.HasSuffix(prefix, " ") {
		return prefix + name
	}
	return prefix + "." + name
}

// addBody goes by what the body looks like, as servers label theirs loosely.
func (f *form) addBody(name string, body []byte, contentType string, depth int) {
	media, parameters, _ := mime.ParseMediaType(contentType)
	tree, _ := jsontree.Parse(body) // a repeated key still gives a tree
	switch {
	case len(body) == 0 && name == "":
	case depth >= maxNesting:
		f.add(name, string(body))
	case tree.Kind == jsontree.Object || tree.Kind == jsontree.Array:
		f.addJSON(name, tree, depth)
	case strings.HasPrefix(media, "multipart/"):
		f.addParts(name, multipart.NewReader(bytes.NewReader(body), parameters["boundary"]), depth)
	case media == "application/x-www-form-urlencoded":
		f.addQuery(name, string(body), depth)
	case name == "":
		f.add("(body)", string(body))
		f.addMail("", body)
	default:
		f.add(name, string(body))
		f.addEncoded(name, body, depth)
	}
}

func (f *form) addJSON(name string, v jsontree.Value, depth int) {
	for member := range v.Members() {
		f.addJSON(join(name, member.Key), member.Value, depth)
	}
	for item := range v.Items() {
		if item.Kind == jsontree.Object || name == "" {
			f.addJSON(name+"[]", item, depth)
		} else { // one recipient or a list of them is the same field
			f.addJSON(name, item, depth)
		}
	}
	if v.Len() == 0 && name != "" {
		f.addBody(name, []byte(v.Text()), "", depth+1)
	}
}

func (f *form) addQuery(prefix, query string, depth int) {
	for setting := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(setting, "="); name != "" {
			f.addBody(join(prefix, unescaped(name)), []byte(unescaped(value)), "", depth+1)
		}
	}
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func (f *form) addParts(prefix string, parts *multipart.Reader, depth int) {
	for part, err := parts.NextPart(); err == nil && len(f.pairs) < maxFields; part, err = parts.NextPart() {
		content, _ := io.ReadAll(part)
		name := part.FormName()
		if name == "" {
			name = "(part)"
		}
		f.addBody(join(prefix, name), content, part.Header.Get("Content-Type"), depth+1)
	}
}

// addEncoded opens base64, in which mail APIs take a whole message.
func (f *form) addEncoded(name string, value []byte, depth int) {
	const shortest = 16
	decoded, valid := decode.Base64(value)
	if !valid || len(value) < shortest || !utf8.Valid(decoded) {
		f.addMail(name, value)
		return
	}
	if isMail := f.addMail(name, decoded); !isMail {
		f.addBody(name, decoded, "", depth+1)
	}
}

// addMail adds the headers of a message, and reports whether it was one.
func (f *form) addMail(prefix string, message []byte) bool {
	if start := message[:min(len(message), 80)]; !bytes.Contains(start, []byte(": ")) {
		return false
	}
	reader := textproto.NewReader(bufio.NewReader(bytes.NewReader(message)))
	header, _ := reader.ReadMIMEHeader() // it returns those before a bad line
	if header.Get("To")+header.Get("Cc")+header.Get("Bcc")+header.Get("From") == "" {
		return false
	}
	for _, name := range sortedKeys(header) {
		if name != "Message-Id" { // which only looks like an address
			f.add(join(prefix, name), strings.Join(header[name], ", "))
		}
	}
	return true
}

var mailAddress = lazy.Regexp(`[\w.+'-]+@[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}`)

// recipients returns the mail addresses in a field, or else all of its value if its name is one such as "to".
func (p pair) recipients() []string {
	var found []string
	if strings.Contains(p.value, "@") {
		for _, address := range mailAddress().FindAllString(p.value, maxFields) {
			found = append(found, strings.ToLower(address))
		}
	}
	last := p.name[strings.LastIndexAny(p.name, ". ")+1:]
	addresses := hasAny(words(last),
		"to", "cc", "bcc", "recipient", "channel", "chat", "phone", "webhook", "callback", "destination")
	if found == nil && addresses && !slices.Contains([]string{"", "null", "true", "false"}, p.value) {
		return []string{p.value}
	}
	return found
}
