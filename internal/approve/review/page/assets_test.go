package page

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestTheAssetsKeepToTheWidthOfTheGo(t *testing.T) {
	files, err := assets.ReadDir("assets")
	testkit.Check(t, err)
	for _, file := range files {
		data, err := assets.ReadFile("assets/" + file.Name())
		testkit.Check(t, err)
		for i, line := range strings.Split(strings.ReplaceAll(string(data), "\t", "    "), "\n") {
			if width := utf8.RuneCountInString(strings.TrimSuffix(line, "\r")); width > 120 {
				t.Errorf("%s:%d has %d columns", file.Name(), i+1, width)
			}
		}
	}
}
