package secret

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// shortestKnown keeps short values, which could be any word, from being masked everywhere.
const shortestKnown = 8

// A generated secret may start with a slash too, so a path must start in a folder with an ordinary name, or exist.
var (
	absolutePath = lazy.Regexp(`^/(?:\.?[a-z][a-z0-9._-]*|[A-Z][a-z]+)/|^/[a-z._-]+$`)
	otherPath    = lazy.Regexp(`^(?:(?:~|\.\.?)/[\w.-]+(?:/|$)|[A-Za-z]:\\[\w .-]+(?:\\|$))`)
)

// Known holds the secrets that a server was given, to find them again in what it says.
type Known []string

// Collect takes the secrets from NAME=VALUE variables or headers, and from the words of a command line or URL.
func Collect(variables, words []string) Known {
	var found []string
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if Name(name) && !isLabel(name, value) {
			found = append(found, credentialsIn(name, strings.TrimSpace(value))...)
		}
		found = append(found, hiddenParts(value, Text(value))...)
	}
	for i, masked := range Args(words) {
		found = append(found, hiddenParts(words[i], masked)...)
	}
	for _, value := range found {
		if decoded, err := url.PathUnescape(value); err == nil {
			found = append(found, decoded) // as a password in a URL is used
		}
	}
	return Known(nil).With(slices.DeleteFunc(found, isPath)...)
}

func isPath(value string) bool {
	if absolutePath().MatchString(value) || otherPath().MatchString(value) {
		return true
	}
	if !strings.HasPrefix(value, "/") {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

// With returns these secrets and some more. The longest come first, since one may hold another.
func (k Known) With(more ...string) Known {
	all := slices.DeleteFunc(slices.Concat(k, more), func(value string) bool { return len(value) < shortestKnown })
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

// credentialsIn returns the value of a secret variable or header, and each part of it that is a secret by itself.
func credentialsIn(name, value string) []string {
	last := value[strings.LastIndexByte(value, ' ')+1:]
	switch strings.ToLower(strings.TrimSuffix(value, last)) {
	case "bearer ", "token ":
		return []string{last}
	case "basic ":
		pair, _ := base64.StdEncoding.DecodeString(last) // without a password, the token is still known
		_, password, _ := strings.Cut(string(pair), ":")
		return []string{last, password}
	}
	found := []string{value, last}
	if !slices.Contains(SplitName(name), "cookie") {
		return found
	}
	for cookie := range strings.SplitSeq(value, ";") {
		if _, content, named := strings.Cut(cookie, "="); named {
			found = append(found, content)
		}
	}
	return found
}

// hiddenParts returns the text that each mask stands for.
func hiddenParts(text, masked string) []string {
	kept := strings.Split(masked, Mask)
	rest, aligned := strings.CutPrefix(text, kept[0])
	if len(kept) == 1 || !aligned {
		return nil
	}
	var parts []string
	for _, between := range kept[1 : len(kept)-1] {
		var hidden string
		hidden, rest, _ = strings.Cut(rest, between)
		parts = append(parts, hidden)
	}
	return append(parts, strings.TrimSuffix(rest, kept[len(kept)-1]))
}

// Mask replaces each known secret in text, however it is spelled, and whatever else looks like one.
func (k Known) Mask(text string) string {
	for _, value := range k {
		text = spellingsOf(value).mask(text)
	}
	return textBesideStore(text)
}

var (
	// storeFolder matches the folders in which the release store keeps a package, a copy of it, and its data. Their
	// names end in hashes, and stand in every stack trace of a frozen server.
	storeFolder = lazy.Regexp(`\b(?:releases|data)[/\\]+[a-z0-9_-]{1,32}-[0-9a-f]{16}\b` +
		`(?:[/\\]+(?:run|try)-[0-9a-f]{24}-[0-9a-f]{8}-\d{13}\b)?`)
	folderStandIn = lazy.Regexp(`store-folder\.\d+\.here`)
)

// textBesideStore is Text for all but the release store's folders. Plain words stand in for those meanwhile, so that
// what surrounds them is still read as one path or URL.
func textBesideStore(text string) string {
	folders := map[string]string{}
	text = storeFolder().ReplaceAllStringFunc(text, func(folder string) string {
		standIn := fmt.Sprintf("store-folder.%d.here", len(folders))
		folders[standIn] = folder
		return standIn
	})
	return folderStandIn().ReplaceAllStringFunc(Text(text), func(standIn string) string {
		return cmp.Or(folders[standIn], standIn)
	})
}
