package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

func TestEachEncodingIsReadAndRestored(t *testing.T) {
	for data, want := range map[string]string{
		"{é\r\n":                            "{é\r\n",
		"\xEF\xBB\xBF{é\r\n":                "{é\r\n",
		"\xFF\xFE{\x00\xE9\x00\r\x00\n\x00": "{é\r\n",
		"\xFE\xFF\x00{\x00\xE9\x00\r\x00\n": "{é\r\n",
		"\xFF\xFE\x3D\xD8\x00\xDE":          "\U0001F600",
		"\xFF\xFE\xFF\xFE{\x00":             "\uFEFF{",
		"{\xE9\xC3":                         "{\xE9\xC3", // invalid UTF-8 is left for the parser to judge
		"\xEF\xBB\xBF{\xE9\xC3":             "{\xE9\xC3",
		"\xEF\xBB\xBF":                      "",
		"\xFF\xFE":                          "",
		"":                                  "",
	} {
		text, encoding, err := textfile.Decode([]byte(data))
		if err != nil || string(text) != want || string(encoding.Encode(text)) != data {
			t.Errorf("%q: got %q, %+v, %v", data, text, encoding, err)
		}
	}
}

func TestAnEncodingThatIsNotReadIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"{\x00\xE9\x00\r\x00\n\x00":     "without a byte order mark",
		"\x00{\x00\xE9\x00\r\x00\n":     "without a byte order mark",
		"{\x00\x00\x00":                 "without a byte order mark",
		"\x00\x00\x00{":                 "without a byte order mark",
		"\xFF\xFE\x00\x00{\x00\x00\x00": "saved as UTF-32",
		"\x00\x00\xFE\xFF\x00\x00\x00{": "saved as UTF-32",
		"\xFF\xFE{\x00}":                "cut off",
		"\xFE\xFF\x00{\xD8\x3D":         "cut off", // half of a surrogate pair
	} {
		text, _, err := textfile.Decode([]byte(data))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v", data, text, err)
		}
	}
}

func TestAFilePastTheLimitIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, textfile.MaxSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
