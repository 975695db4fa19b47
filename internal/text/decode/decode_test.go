package decode

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestBase64(t *testing.T) {
	for _, c := range []struct {
		text, want string
		valid      bool
	}{
		{"Pz8+Pz8/YQ==", "??>???a", true},
		{"Pz8-Pz8_YQ", "??>???a", true},
		{"Pz8+\r\nPz8_", "??>???", true},
		{"YWJjZ", "abc", false},
		{"YWJj!YWJj", "abc", false},
		{"", "", true},
	} {
		if got, valid := Base64([]byte(c.text)); string(got) != c.want || valid != c.valid {
			t.Errorf("%q: got %q, %v", c.text, got, valid)
		}
	}
}

func TestLenientDecoders(t *testing.T) {
	for _, c := range []struct {
		decode     func([]byte) []byte
		text, want string
	}{
		{Base32, "MFRGGZDFMY", "abcdef"},
		{Base32, "mfrggzdfmy", "abcdef"},
		{Base32, "MFRGGZDF1111", "abcde"},
		{Hex, "6a6B6", "jk"},
		{Hex, "6a6x6b", "j"},
		{Numbers{Base: 10}.Decode, "97, 98 999:99 x", "abc"},
		{Numbers{Base: 10, Clamp: true}.Decode, "97,999,x,98", "a\xffb"},
		{Numbers{Base: 16, Width: 2}.Decode, "61:a:062:63", "ac"},
		{Morse, "... --- ... / --.-   .", "sos q e"},
		{Morse, ". ........ .", "e e"},
	} {
		if got := c.decode([]byte(c.text)); string(got) != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestUnescape(t *testing.T) {
	for _, c := range []struct {
		escapes    []Escape
		text, want string
	}{
		{[]Escape{Percent}, "%41%e9 100% %+1 =41 %4", "A\xe9 100% %+1 =41 %4"},
		{[]Escape{Percent}, "%2541", "%41"},
		{[]Escape{QuotedPrintable, Literal("=\n", "")}, "=41=\n=42=", "AB="},
		{[]Escape{HexByte, Octal}, `\x41\102\277\18`, `AB\277\18`},
		{[]Escape{Unicode}, `\u00e9\u8a9e\ud800`, `é語\ud800`},
		{[]Escape{UnicodeByte, Unicode}, `\u00e9\u8a9e`, "\xe9語"},
		{[]Escape{Entity}, "&lt;&#65;&#x42; &nosuch; a&b", "<AB &nosuch; a&b"},
	} {
		if got := Unescape([]byte(c.text), c.escapes); string(got) != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestRuns(t *testing.T) {
	var got []string
	for offset, run := range NewAlphabet(Digits).Runs([]byte("123 45 x6789"), 3) {
		got = append(got, fmt.Sprintf("%d:%s", offset, run))
	}
	if want := []string{"0:123", "8:6789"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// compressed returns text in each format, by name.
func compressed(t testing.TB, text string) map[string][]byte {
	var gzipped, zlibbed, deflated, zipped bytes.Buffer
	write := func(w io.Writer, end io.Closer) {
		if _, err := io.WriteString(w, text); err != nil {
			t.Fatal(err)
		}
		end.Close()
	}
	deflater, _ := flate.NewWriter(&deflated, flate.DefaultCompression)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gzipped), zlib.NewWriter(&zlibbed), deflater} {
		write(w, w)
	}
	archive := zip.NewWriter(&zipped)
	file, _ := archive.Create("name")
	write(file, archive)
	return map[string][]byte{
		"gzip":    gzipped.Bytes(),
		"zlib":    zlibbed.Bytes(),
		"deflate": deflated.Bytes(),
		"zip":     zipped.Bytes(),
	}
}

func TestCompressedDataIsReadUpToTheLimit(t *testing.T) {
	text := strings.Repeat("a bomb ", 100_000)
	for name, data := range compressed(t, text) {
		for _, limit := range []int{0, 10, 2 * len(text)} {
			got, found := Decompress(data, limit)
			if found != (name != "deflate") {
				t.Errorf("%s: found is %v", name, found)
			}
			if !found {
				got = Deflate(data, limit)
			}
			if string(got) != text[:min(limit, len(text))] {
				t.Errorf("%s: got %d bytes with a limit of %d", name, len(got), limit)
			}
		}
	}
}

func TestACutStreamKeepsItsStart(t *testing.T) {
	text := strings.Repeat("some words ", 100_000)
	data := compressed(t, text)["gzip"]
	got, ok := Gzip(data[:len(data)/2], len(text))
	if !ok || len(got) == 0 || !strings.HasPrefix(text, string(got)) {
		t.Errorf("got %d bytes, %v", len(got), ok)
	}
	if _, ok := Gzip(data[:5], len(text)); ok {
		t.Error("half a header was taken for a stream")
	}
}

func FuzzOutputIsBounded(f *testing.F) {
	f.Add([]byte(`%41=42\x43\u0044\105&nGt;YWJj .- 1,2`))
	f.Add([]byte("PK\x03\x04" + strings.Repeat("\xff", 30)))
	for _, data := range compressed(f, strings.Repeat("a", 1<<16)) {
		f.Add(data)
	}
	escapes := []Escape{Percent, QuotedPrintable, HexByte, UnicodeByte, Unicode, Octal, Entity}
	f.Fuzz(func(t *testing.T, data []byte) {
		limit := 2 * len(data)
		fromBase64, _ := Base64(data)
		decompressed, _ := Decompress(data, limit)
		for i, out := range [][]byte{
			fromBase64, Base32(data), Hex(data), Numbers{Base: 10}.Decode(data), Morse(data),
			Unescape(data, escapes), decompressed, Deflate(data, limit),
		} {
			if len(out) > limit {
				t.Errorf("decoder %d made %d bytes of %d", i, len(out), len(data))
			}
		}
	})
}
