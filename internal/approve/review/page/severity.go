package page

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

// severities gives texts the tags by which a filter finds them: the severities of the scanner's findings.
// Scanning takes long, so it is done only for a filter that asks, and once for each text.
type severities map[readingKey][]string

// maxScanned bounds the cache, since a server can fill the log with new texts.
const maxScanned = 100_000

func (f filter) namesSeverity() bool {
	return slices.ContainsFunc(f, func(word string) bool {
		var severity inspect.Severity
		return severity.UnmarshalText([]byte(word)) == nil
	})
}

// of reads the text only if it has not been scanned. Read returns nil for one that is no longer kept.
func (s *severities) of(kind catalog.Kind, digest catalog.Digest, read func() *catalog.Definition) []string {
	key := readingKey{kind, digest}
	if tags, known := (*s)[key]; known {
		return tags
	}
	if *s == nil || len(*s) >= maxScanned {
		*s = severities{}
	}
	def := read()
	if def == nil { // the lock may still have it
		return nil
	}
	var tags []string
	for _, hit := range inspect.Definition(*def, nil) {
		tags = append(tags, hit.Severity.String())
	}
	slices.Sort(tags)
	(*s)[key] = slices.Compact(tags)
	return (*s)[key]
}
