package guard_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// This file reads the guard's output with the standard library alone. If it used the guard's own parser or digests,
// a fault in those would hide itself.

// node is a JSON value with every repeated key kept, so that it holds whatever any client could read from the text.
type node struct {
	token   json.Token // a scalar, or the opening delimiter of an array or object
	items   []node
	members []member
}

type member struct {
	key   string
	value node
}

func readJSON(t testing.TB, text string) node {
	t.Helper()
	if !json.Valid([]byte(text)) {
		t.Fatalf("this is not one JSON value: %q", text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return readNode(t, decoder)
}

func readNode(t testing.TB, decoder *json.Decoder) node {
	n := node{token: readToken(t, decoder)}
	switch n.token {
	case json.Delim('['):
		for decoder.More() {
			n.items = append(n.items, readNode(t, decoder))
		}
		readToken(t, decoder)
	case json.Delim('{'):
		for decoder.More() {
			key := readToken(t, decoder).(string)
			n.members = append(n.members, member{key, readNode(t, decoder)})
		}
		readToken(t, decoder)
	}
	return n
}

func readToken(t testing.TB, decoder *json.Decoder) json.Token {
	token, err := decoder.Token()
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// all returns every value that stands under key, in any case.
func (n node) all(key string) []node {
	var values []node
	for _, m := range n.members {
		if strings.EqualFold(m.key, key) {
			values = append(values, m.value)
		}
	}
	return values
}

// child returns the first value under key, or the zero node.
func (n node) child(key string) node {
	if values := n.all(key); len(values) > 0 {
		return values[0]
	}
	return node{}
}

// get returns the first value under key as String writes it, or "" if there is none.
func (n node) get(key string) string {
	if values := n.all(key); len(values) > 0 {
		return values[0].String()
	}
	return ""
}

// String writes the value with each object's members sorted. Two texts give the same string only if they differ in
// nothing but key order, white space and escapes.
func (n node) String() string {
	var parts []string
	switch n.token {
	case json.Delim('['):
		for _, item := range n.items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case json.Delim('{'):
		for _, m := range n.members {
			parts = append(parts, fmt.Sprintf("%q:%s", m.key, m.value))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	scalar, _ := json.Marshal(n.token) // a decoded scalar can be encoded
	return string(scalar)
}

// toolsShown returns every item that a client could take for a listed tool in a message.
func toolsShown(message node) []node {
	var tools []node
	for _, result := range message.all("result") {
		for _, list := range result.all("tools") {
			tools = append(tools, list.items...)
		}
	}
	return tools
}
