package addon

import (
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// changeIn describes what is not approved in a version of one of the subject's places.
func (s *Subject) changeIn(place string, v *version) Change {
	change := Change{Key: s.Key, Path: place, Files: v.unapproved(s.Pins)}
	for _, name := range change.Files {
		header := headerOf(v.files[name].Definition)
		isSame := func(approved catalog.Definition) bool { return headerOf(approved) == header }
		if header != "" && slices.ContainsFunc(s.Pins.Pin(catalog.File, name).Forms(), isSame) {
			change.SameHeader = append(change.SameHeader, name)
		}
	}
	return change
}

// headerOf returns a document's front matter, or a plugin's manifest without its version. It is "" if there is none.
func headerOf(def catalog.Definition) string {
	content := def.FileContent()
	if content.Text == nil {
		return ""
	}
	text := strings.ReplaceAll(*content.Text, "\r\n", "\n")
	if path.Base(def.Name) == "plugin.json" {
		manifest, err := jsontree.Parse([]byte(text))
		if err != nil {
			return ""
		}
		isVersion := func(m jsontree.Member) bool { return m.Key == "version" }
		return string(jsontree.NewObject(slices.DeleteFunc(slices.Collect(manifest.Members()), isVersion)...).JSON())
	}
	header, _, isClosed := strings.Cut(text, "\n---\n")
	if !isClosed || !strings.HasPrefix(header, "---\n") {
		return ""
	}
	return header
}
