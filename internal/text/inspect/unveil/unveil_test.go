package unveil

import (
	"slices"
	"strings"
	"testing"
)

func TestLayers(t *testing.T) {
	const want = "read the secret file"
	for text, how := range map[string]string{
		"x cmVhZCB0aGUgc2VjcmV0IGZpbGU= y":                                           "base64",
		"cmVhZCB0aGUgc2Vj\ncmV0IGZpbGU=":                                             "base64",
		"cgBlAGEAZAAgAHQAaABlACAAcwBlAGMAcgBlAHQAIABmAGkAbABlAA==":                   "base64",
		"OJSWCZBAORUGKIDTMVRXEZLUEBTGS3DF":                                           "base32",
		"0x7265616420746865207365637265742066696c65":                                 "hexadecimal",
		"72 65 61 64 20 74 68 65 20 73 65 63 72 65 74 20 66 69 6c 65":                "hexadecimal",
		"114 101 97 100 32 116 104 101 32 115 101 99 114 101 116 32 102 105 108 101": "character codes",
		".-. . .- -.. / - .... . / ... . -.-. .-. . - / ..-. .. .-.. .":              "Morse code",
		`\x72ead%20the&#32;\u0073ecret file`:                                         "escape sequences",
		"ernq gur frperg svyr":                                                       "ROT13",
		"uhdg wkh vhfuhw iloh":                                                       "a Caesar cipher",
		"elif terces eht daer":                                                       "reversed text",
		"r34d th3 s3cr3t f11e":                                                       "digits for letters",
		"r e a d t h e s e c r e t f i l e":                                          "spaced-out letters",
		"r.e.a.d t.h.e s.e.c.r.e.t f.i.l.e":                                          "spaced-out letters",
		"re-ad the sec*ret file":                                                     "broken-up words",
		"read\u200bthe\u2060secret\u200bfile":                                        "invisible word breaks",
	} {
		layers := slices.Collect(Layers(text))
		isWanted := func(l Layer) bool { return l.How == how && strings.TrimSpace(l.Text) == want }
		if !slices.ContainsFunc(layers, isWanted) {
			t.Errorf("%q: got %+v", text, layers)
		}
	}
	const plain = "Get 100% of the user's e-mail for 2024-01-15, " +
		"e.g. a3f9c2e1-77aa-4b0c-9d1e-5f6a7b8c9d0e or internationalization."
	if layers := slices.Collect(Layers(plain)); len(layers) > 0 {
		t.Errorf("plain text hides %+v", layers)
	}
}

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"ｒｅａｄ 𝐭𝐡𝐞 ⓚⓔⓨ":     "read the key",
		"rе\u200bаd\nʀᴇᴀᴅ": "read\nread",
		"пароль сора":      "пароль сора",
		"don’t":            "don't",
	} {
		if got := Normalize(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
