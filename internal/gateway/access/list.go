// Package access holds who may call a gateway and which tools they get.
// docs/formats/gateway-formats.md specifies its format.
package access

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Version is the version of the format.
const Version = 1

// List is a gateway's keys and rules. One that is being served must not be changed.
type List struct {
	Version int    `json:"version"`
	Keys    []Key  `json:"keys"`
	Rules   []Rule `json:"rules"`

	index  sync.Once
	byHash map[string]*Key
}

// New returns a list with no keys and no rules.
func New() *List { return &List{Version: Version} }

// Parse reads a list. A field that it doesn't know is an error, since a rule may depend on it.
func Parse(data []byte) (*List, error) {
	l := &List{}
	err := jsontree.Unmarshal(data, l, json.RejectUnknownMembers(true))
	if err != nil {
		var header struct {
			Version int `json:"version"`
		}
		_ = jsontree.Unmarshal(data, &header) // a newer format explains the error best
		l.Version = header.Version
	}
	switch {
	case l.Version > Version:
		return nil, errors.New("it was written by a newer mcptack; upgrade mcptack")
	case err != nil:
		return nil, jsontree.Explain(data, err)
	case l.Version < 1:
		return nil, errors.New(`it has no "version"`)
	}
	for i := range l.Keys {
		if err := l.Keys[i].check(); err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
	}
	for i, rule := range l.Rules {
		if err := rule.Check(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return l, nil
}

// Marshal writes the list.
func (l *List) Marshal() ([]byte, error) { return jsontree.MarshalIndent(l) }

// CheckName refuses a user's or team's name that could not be told from another in a log.
func CheckName(what, name string) error {
	const longest = 256
	if name == "" || len(name) > longest || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unreadable) {
		return fmt.Errorf("a %s's name needs 1 to %d bytes of visible text, with no space at either end", what, longest)
	}
	return nil
}

func unreadable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
