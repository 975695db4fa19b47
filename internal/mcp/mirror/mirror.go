// Package mirror builds and checks the HTTP headers that repeat parts of a request's body, so that
// load balancers can route it. Revision 2026-07-28 requires them.
package mirror

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// The headers of Streamable HTTP, in Go's canonical spelling.
const (
	Session     = "Mcp-Session-Id"
	Version     = "Mcp-Protocol-Version"
	Method      = "Mcp-Method"
	Name        = "Mcp-Name"
	ParamPrefix = "Mcp-Param-"
)

const encodedPrefix, encodedSuffix = "=?base64?", "?="

// subject returns what Mcp-Name stands for in a request, if its method has one.
func subject(m *jsonrpc.Message) (value string, ok bool) {
	var key string
	switch m.Method {
	case protocol.CallTool, protocol.GetPrompt:
		key = "name"
	case "resources/read":
		key = "uri"
	case "tasks/get", "tasks/update", "tasks/cancel":
		key = "taskId"
	default:
		return "", false
	}
	return m.Body.String(key), m.Body.Get(key).Kind() == '"'
}

// Set adds the headers that mirror m, given the parameters that the called tool wants mirrored.
func Set(header http.Header, m *jsonrpc.Message, params []Param) {
	header.Set(Method, Encode(m.Method))
	if name, ok := subject(m); ok {
		header.Set(Name, Encode(name))
	}
	if len(params) == 0 {
		return
	}
	arguments := jsontree.Read(m.Body.Get("arguments"))
	for _, param := range params {
		if value, ok := param.valueIn(arguments); ok {
			header.Set(ParamPrefix+param.Name, Encode(value.Text()))
		}
	}
}

// HasParams reports whether a request repeats any of a call's arguments in its headers.
func HasParams(header http.Header) bool {
	for name := range header {
		if strings.HasPrefix(name, ParamPrefix) {
			return true
		}
	}
	return false
}

// Check reports a header that disagrees with m. If required is set, a missing one is an error too.
func Check(header http.Header, m *jsonrpc.Message, params []Param, required bool) error {
	if err := check(header, Method, jsontree.NewString(m.Method), required); err != nil {
		return err
	}
	if name, ok := subject(m); ok {
		if err := check(header, Name, jsontree.NewString(name), required); err != nil {
			return err
		}
	}
	if len(params) == 0 {
		return nil
	}
	arguments := jsontree.Read(m.Body.Get("arguments"))
	for _, param := range params {
		value, present := param.valueIn(arguments)
		if err := check(header, ParamPrefix+param.Name, value, required && present); err != nil {
			return err
		}
	}
	return nil
}

func check(header http.Header, name string, want jsontree.Value, required bool) error {
	values := header.Values(name)
	if len(values) == 0 && required {
		return fmt.Errorf("the %s header is missing", name)
	}
	for _, value := range values {
		text, ok := Decode(value)
		if !ok {
			return fmt.Errorf("the %s header is malformed", name)
		}
		if !matches(text, want) {
			return fmt.Errorf("the %s header does not match the body", name)
		}
	}
	return nil
}

func matches(text string, want jsontree.Value) bool {
	if want.Kind == jsontree.Number {
		return jsontree.Read([]byte(text)).Equal(want) // 42.0 is 42
	}
	return want.Exists() && text == want.Text()
}

// Encode returns value as a header can carry it: as it is if that is safe, else in marked Base64.
func Encode(value string) string {
	if isPlain(value) && !isEncoded(value) && strings.Trim(value, " ") == value && !strings.Contains(value, "\t") {
		return value
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(value)) + encodedSuffix
}

// Decode undoes Encode. It is not ok for bad Base64, or for characters that had to be encoded.
func Decode(value string) (string, bool) {
	if !isEncoded(value) || !isPlain(value) {
		return value, isPlain(value)
	}
	decoded, err := base64.StdEncoding.DecodeString(value[len(encodedPrefix) : len(value)-len(encodedSuffix)])
	return string(decoded), err == nil
}

func isEncoded(value string) bool {
	rest, ok := strings.CutPrefix(value, encodedPrefix)
	return ok && strings.HasSuffix(rest, encodedSuffix)
}

func isPlain(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return (r < ' ' && r != '\t') || r > '~' })
}

// IsToken reports whether s may be the name of a header.
func IsToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
