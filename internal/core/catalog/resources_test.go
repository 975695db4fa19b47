package catalog_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

func TestASavedCatalogWithSkillsAndAppsIsReadAndWrittenByteForByte(t *testing.T) {
	frozen, err := os.ReadFile("testdata/resources-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	saved, err := catalog.ParseSaved(frozen)
	if err != nil || saved.Servers["w"].FindForApps(catalog.Tool, "poll") == nil {
		t.Fatalf("read %v, %v", saved, err)
	}
	if written, err := saved.Servers.Marshal(); err != nil || !bytes.Equal(written, frozen) {
		t.Errorf("got %v:\n%s", err, written)
	}
}

func TestANamespaceKnowsEverySpellingOfItsURIs(t *testing.T) {
	skill, err := catalog.Parse(catalog.Skill, []byte(`{"uri":"git://acme/refunds/SKILL.md"}`))
	if err != nil {
		t.Fatal(err)
	}
	namespace := catalog.Namespace{}
	namespace.Add(skill)
	for uri, want := range map[string]bool{
		"git://acme/refunds":                   true,
		"git://acme/refunds/new/file.md":       true,
		"GIT://ACME/Refunds/SKILL.md?x=1#top":  true,
		"git://acme/other/../refunds/SKILL.md": true,
		"git://acme/other/%2e%2e/refunds/a":    true,
		`git:/acme//refunds\a`:                 true,
		" \tU\ni://page":                       true,
		"skill:x":                              true,
		"git://acme/refunds-old/SKILL.md":      false,
		"git://acme":                           false,
		"file:///ui://page":                    false,
		"":                                     false,
	} {
		if namespace.Has(uri) != want {
			t.Errorf("Has(%q) is %v", uri, !want)
		}
	}
}
