// Package jsonrpc reads JSON-RPC 2.0 messages strictly and without copying them, and builds the few we send.
//
// The peer's parser may differ from ours, so anything that two parsers could read differently is refused.
package jsonrpc

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// MaxMessage is the limit on one message, in bytes.
const MaxMessage = 64 << 20

var (
	// ErrNotJSONRPC marks stray output, such as a log line.
	ErrNotJSONRPC = errors.New("not a JSON-RPC message")
	// ErrMalformed marks what starts as a message and is not valid JSON.
	ErrMalformed = errors.New("the message is not valid JSON")
	// ErrAmbiguous marks a message with a repeated, case-variant or contradictory key.
	ErrAmbiguous = errors.New("the message is ambiguous: it has a repeated or conflicting key")
)

// ID is a request id in canonical JSON, so ids are equal only in both type and value. It is "" when absent.
type ID string

// NullID stands in the answer to a request whose id could not be read.
const NullID ID = "null"

// ParseID returns the id that a raw value holds, or "" if it is not a string or a number.
func ParseID(raw jsontext.Value) ID {
	switch raw.Kind() {
	case '"':
		return StringID(jsontree.Unquote(raw))
	case '0':
		return ID(jsontree.CanonicalNumber(string(raw)))
	}
	return ""
}

// StringID returns the id that is the string s.
func StringID(s string) ID { return ID(jsontree.Quote(s)) }

// Retyped returns the string for an id that is a whole number, and the reverse. Some servers echo ids so.
// It is "" for any other id.
func (id ID) Retyped() ID {
	digits := strings.TrimSuffix(strings.TrimPrefix(string(id), `"`), `"`)
	number, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil, digits != strconv.FormatInt(number, 10):
		return ""
	case digits == string(id):
		return StringID(digits)
	}
	return ID(digits)
}

// Answered returns the id of the pending request that an answer with this id is for. If there is none, it returns id.
func Answered[Request any](pending map[ID]Request, id ID) ID {
	if _, isExact := pending[id]; isExact {
		return id
	}
	retyped := id.Retyped()
	if _, isPending := pending[retyped]; isPending && retyped != "" {
		return retyped
	}
	return id
}

// Message is one parsed message. Its slices alias the bytes that it was parsed from.
type Message struct {
	Raw    []byte // the whole line, to pass on as it is
	ID     ID
	Method string // "" in a response
	// Body holds the members of params, result or error, whichever the message has.
	Body    Fields
	IsError bool

	idEnd, idLength int // where the id stands in Raw
}

// IsRequest reports whether the message expects an answer.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != "" }

// IsResponse reports whether the message is a result or an error.
func (m *Message) IsResponse() bool { return m.Method == "" }

// Clone returns a message that owns its bytes.
func (m *Message) Clone() Message {
	clone, _ := Parse(bytes.Clone(m.Raw))
	return clone
}

// WithID returns the line of a request or response under another id. All its other bytes stay as they are.
func (m *Message) WithID(id ID) []byte {
	if id == m.ID {
		return m.Raw
	}
	start := m.idEnd - m.idLength
	return slices.Concat(m.Raw[:start], []byte(id), m.Raw[m.idEnd:])
}

// IsBatch reports whether line starts like an array of messages.
func IsBatch(line []byte) bool { return jsontext.Value(line).Kind() == '[' }

// The keys of the envelope, as bits in the order of envelopeKeys.
const (
	hasVersion = 1 << iota
	hasID
	hasMethod
	hasParams
	hasResult
	hasError
)

var envelopeKeys = [...]string{"jsonrpc", "id", "method", "params", "result", "error"}

// Parse reads one message in a single pass. On an error, the ID and Method are still set if they were read.
//
// Line breaks inside the message are overwritten with spaces: a peer that splits lines at a bare
// carriage return would otherwise find a second message in it.
func Parse(line []byte) (Message, error) {
	p := envelopeParser{Scanner: jsontree.Scan(line), message: Message{Raw: line}}
	valid := p.Fields(p.field) == nil && p.End() == nil
	if !valid && p.seen&(hasMethod|hasResult|hasError) != 0 {
		// The envelope may go on after the fault, and whoever waits on its id must be told.
		var rest Skimmer
		rest.Feed(line)
		p.message.ID = cmp.Or(p.message.ID, rest.ID)
		p.isVersion2 = p.isVersion2 || rest.isVersion2
	}
	roles := p.present & (hasMethod | hasResult | hasError)
	unreadableID := p.present&hasID != 0 && p.message.ID == ""
	switch {
	case !p.isVersion2:
		return p.message, ErrNotJSONRPC
	case !valid:
		return p.message, ErrMalformed
	case p.ambiguous, bits.OnesCount(uint(roles)) > 1:
		return p.message, ErrAmbiguous
	case roles == hasMethod && (p.message.Method == "" || unreadableID):
		return p.message, ErrNotJSONRPC
	case roles == 0 && p.seen&hasResult == 0: // "result": null alone is an answer
		return p.message, ErrNotJSONRPC
	}
	p.message.IsError = roles == hasError
	flatten(bytes.TrimRight(line, "\r\n"))
	return p.message, nil
}

// flatten overwrites each line break with a space.
func flatten(message []byte) {
	for _, lineBreak := range []byte{'\r', '\n'} {
		for rest := message; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i] = ' '
			rest = rest[i:]
		}
	}
}

type envelopeParser struct {
	jsontree.Scanner
	message    Message
	seen       int // keys that appeared
	present    int // keys that were not null: some peers write "error": null beside a result
	isVersion2 bool
	ambiguous  bool
}

func (p *envelopeParser) field(key jsontext.Value) error {
	bit := p.classify(jsontree.Unquote(key))
	kind := p.PeekKind()
	if kind != 'n' {
		p.present |= bit
	}
	if bit&(hasParams|hasResult|hasError) != 0 && kind == '{' {
		p.ambiguous = p.ambiguous || p.message.Body != nil
		var err error
		p.message.Body, err = readFields(&p.Scanner)
		return err
	}
	raw, err := p.Raw()
	switch {
	case err != nil:
		return err
	case bit == hasVersion:
		p.isVersion2 = string(raw) == `"2.0"`
	case bit == hasID:
		p.message.ID = ParseID(raw)
		p.message.idEnd, p.message.idLength = p.Offset(), len(raw)
	case bit == hasMethod && kind == '"':
		p.message.Method = jsontree.Unquote(raw)
	}
	return nil
}

// classify returns the bit of an envelope key that appears for the first time, else 0.
func (p *envelopeParser) classify(key string) int {
	for i, known := range envelopeKeys {
		if !strings.EqualFold(key, known) {
			continue
		}
		if key != known || p.seen&(1<<i) != 0 {
			p.ambiguous = true
			return 0
		}
		p.seen |= 1 << i
		return 1 << i
	}
	return 0
}
