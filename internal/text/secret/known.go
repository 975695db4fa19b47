package secret

import (
	"cmp"
	"slices"
	"strings"
)

// shortestKnown keeps short values, which could be any word, from being masked everywhere.
const shortestKnown = 8

// Known holds the secrets that a server was given, to find them again in what it says.
type Known []string

// Collect takes the secrets from NAME=VALUE variables or headers, and from the words of a command line or URL.
func Collect(variables, words []string) Known {
	var known Known
	add := func(value string) {
		if len(value) >= shortestKnown && !strings.HasPrefix(value, "/") {
			known = append(known, value)
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if Name(name) {
			add(value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme such as Bearer
		} else {
			add(hiddenPart(value, Text(value)))
		}
	}
	for i, masked := range Args(words) {
		add(hiddenPart(words[i], masked))
	}
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return known
}

// hiddenPart returns the text that the first mask stands for.
func hiddenPart(text, masked string) string {
	before, after, found := strings.Cut(masked, Mask)
	if !found || !strings.HasPrefix(text, before) {
		return ""
	}
	after, _, _ = strings.Cut(after, Mask)
	rest := text[len(before):]
	if after == "" {
		return rest
	}
	hidden, _, _ := strings.Cut(rest, after)
	return hidden
}

// Mask replaces each known secret in text, and whatever else looks like one.
func (k Known) Mask(text string) string {
	for _, value := range k {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return Text(text)
}
