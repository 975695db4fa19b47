package jsonrpc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Skimmer finds the id of a message that is too large to hold or too broken to parse,
// so that whoever waits for it can be told. Its result is never a reason to forward anything.
type Skimmer struct {
	ID        ID   // the first valid id at the top level, or ""
	HasMethod bool // the message is a request or a notification

	isVersion2 bool
	depth      int
	inString   bool
	escaped    bool   // the byte before was the backslash of an escape
	key        string // the latest top-level key, with its quotes
	token      []byte // the top-level key or scalar being read
}

const maxSkimmedToken = 1024

// Feed takes the next bytes of the message.
func (s *Skimmer) Feed(chunk []byte) {
	for _, c := range chunk {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped = c == '\\'
			s.inString = c != '"'
		case c == '"':
			s.inString = true
		case bytes.IndexByte([]byte("{}[]:,"), c) >= 0:
			s.punctuation(c)
			continue
		}
		if s.depth == 1 && len(s.token) < maxSkimmedToken {
			s.token = append(s.token, c)
		}
	}
}

func (s *Skimmer) punctuation(c byte) {
	if s.depth == 1 {
		token := jsontext.Value(bytes.TrimSpace(s.token))
		switch {
		case c == ':':
			s.key = string(token)
			s.HasMethod = s.HasMethod || s.key == `"method"`
		case s.key == `"jsonrpc"` && string(token) == `"2.0"`:
			s.isVersion2 = true
		case s.key == `"id"` && s.ID == "" && token.IsValid():
			s.ID = ParseID(token)
		}
		s.token = s.token[:0]
	}
	switch c {
	case '{', '[':
		s.depth++
	case '}', ']':
		s.depth--
	}
}
