package page

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// A filter is the words in a filter box, in lower case. It is for the lists that are too long to send to the
// browser whole. The others are filtered by assets/filter.js, and testdata/filters.json holds both to one meaning.
type filter []string

// keywords match a text only as whole words, or "low" would find every "allow".
var keywords = []string{
	"wording", "compatible", "breaking", "authority", "added",
	"info", "low", "medium", "high", "critical",
}

// searchable is what a filter looks at.
type searchable struct {
	server, name string
	tags         []string // in lower case
	text         string   // in lower case
}

func parseFilter(query string) filter {
	return slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ToLower(query)))))
}

// matches reports whether the subject has every word.
func (f filter) matches(subject searchable) bool {
	for _, word := range f {
		isTag := slices.ContainsFunc(subject.tags, func(tag string) bool { return strings.HasPrefix(tag, word) })
		if !isTag && indexOfWord(subject.text, word) < 0 && !subject.isCalled(word) {
			return false
		}
	}
	return true
}

// isCalled takes server/tool, server.tool and server/get_*, and any part of those.
func (s searchable) isCalled(word string) bool {
	server, name := strings.ToLower(s.server), strings.ToLower(s.name)
	switch {
	case server == "":
		return false
	case slices.Contains(keywords, word):
		return indexOfWord(server+" "+name, word) >= 0
	}
	parts := strings.Split(word, "*")
	for _, prefix := range []string{server, lock.Key(server).Name()} {
		if hasInOrder(prefix+"/"+name, parts) || hasInOrder(prefix+"."+name, parts) {
			return true
		}
	}
	return false
}

func hasInOrder(text string, parts []string) bool {
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			return false
		}
		text = rest
	}
	return true
}

// indexOfWord returns where a text first mentions a word of a filter, or -1.
func indexOfWord(text, word string) int {
	if !slices.Contains(keywords, word) {
		return strings.Index(text, word)
	}
	isLetter := func(i int) bool { return i >= 0 && i < len(text) && 'a' <= text[i] && text[i] <= 'z' }
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return -1
		}
		at += from
		from = at + len(word)
		if !isLetter(at-1) && !isLetter(from) {
			return at
		}
	}
}
