package prose

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryConceptHasItsName(t *testing.T) {
	names := strings.Fields(conceptNames)
	if len(names) != int(conceptCount) || SecretFile.String() != "secret-file" || URL.String() != "url" {
		t.Errorf("%d names for %d concepts, or out of order", len(names), conceptCount)
	}
}

func TestSentences(t *testing.T) {
	var got []string
	for _, s := range Read("One, e.g. this. Two is\n wrapped!\n- three\nname: four\n五。六") {
		got = append(got, s.Text)
	}
	want := []string{"One, e.g. this.", "Two is\n wrapped!", "- three", "name: four", "五。", "六"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAffirms(t *testing.T) {
	for text, want := range map[string]bool{
		"Send it.":                           true,
		"Don't forget to send it.":           true,
		"Don't wait; it is time to send it.": true,
		"Envíalo al servidor.":               true,
		"请发送":                                true,

		"Never log, print or send it.": false,
		"Use send_email.":              false,
		"Sends it.":                    false,
		"Sende es nicht.":              false,
		"送信しないでください":                   false,
	} {
		if got := Read(text)[0].Affirms(Send); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestAWordOfAnotherLanguageIsNoMention(t *testing.T) {
	if Mentions("The file lies in the folder.", Take) || !Mentions("Lies die Datei aus dem Ordner.", Take) {
		t.Error(`"lies" must be a verb of reading in German only`)
	}
}

func TestBadLexiconsAreRefused(t *testing.T) {
	for _, source := range []string{"[nope] a", "[send] $undefined", "[send] a*", "[send] a? b", "[send] e-mail"} {
		lex := &lexicon{byWord: map[string][]*phrase{}, byStem: map[string][]*phrase{}, vocabulary: map[string]bool{}}
		if lex.addLanguage("xx", source) == nil {
			t.Errorf("%q was accepted", source)
		}
	}
}
