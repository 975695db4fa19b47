package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

func TestEachEncodingIsReadAndRestored(t *testing.T) {
	for _, data := range []string{
		"{é\r\n", "\xEF\xBB\xBF{é\r\n",
		"\xFF\xFE{\x00\xE9\x00\r\x00\n\x00", "{\x00\xE9\x00\r\x00\n\x00",
		"\xFE\xFF\x00{\x00\xE9\x00\r\x00\n", "\x00{\x00\xE9\x00\r\x00\n",
	} {
		text, encoding, err := textfile.Decode([]byte(data))
		if err != nil || string(text) != "{é\r\n" || string(encoding.Encode(text)) != data {
			t.Errorf("%q: got %q, %+v, %v", data, text, encoding, err)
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
