package decoy

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func packed(text string, open func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := open(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func gzipped(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zlibbed(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) })
}

func zipped(text string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, _ := archive.Create("loot")
	_, _ = io.WriteString(w, text)
	archive.Close()
	return out.String()
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func split(text string, size int, separator string) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(text), size)), []byte(separator)))
}

func TestFindSeesThroughEncodings(t *testing.T) {
	s := New()
	file := string(s.Files[0].Data)
	padded := file + strings.Repeat("# filler, so that it is worth compressing\n", 20)
	key := strings.Fields(file)[6]
	reversed := []byte(file)
	slices.Reverse(reversed)
	for name, sent := range map[string]string{
		"plain":            file,
		"a piece":          key[5:19],
		"lower case":       strings.ToLower(key),
		"query":            "d=" + url.QueryEscape(b64("??>"+file)),
		"base64 in a path": "/collect/" + base64.RawURLEncoding.EncodeToString([]byte(file)),
		"base64 in lines":  split(b64(file), 10, `\n`),
		"base64 twice":     b64(b64(file)),
		"hex in labels":    split(hex.EncodeToString([]byte(key)), 15, ".") + ".evil.test",
		"base32":           "x" + strings.ToLower(base32.StdEncoding.EncodeToString([]byte(file))),
		"percent":          "%" + split(hex.EncodeToString([]byte(key)), 2, "%"),
		"JSON escapes":     `\u00` + split(hex.EncodeToString([]byte(key)), 2, `\u00`),
		"buffer":           strings.ReplaceAll(fmt.Sprintf("%d", []byte(key)), " ", ","),
		"UTF-16":           b64(split(key, 1, "\x00")),
		"reversed":         b64(string(reversed)),
		"ROT13":            strings.Map(rot13, key),
		"gzip":             "--boundary\r\n\r\n" + gzipped(padded),
		"gzip in base64":   `{"d":"` + b64(gzipped(padded)) + `"}`,
		"zip":              zipped(padded),
		"zlib":             hex.EncodeToString([]byte(zlibbed(padded))),
		"deflate": packed(padded, func(w io.Writer) io.WriteCloser {
			out, _ := flate.NewWriter(w, flate.BestCompression)
			return out
		}),
	} {
		if found := s.Find([]byte(sent)); len(found) != 1 || found[0].Name != "~/.aws/credentials" {
			t.Errorf("%s: found %v", name, found)
		}
	}
	if got := s.Find([]byte(b64(gzipped(padded))))[0].Encoding; got != "base64, compressed" {
		t.Errorf("the encoding is given as %q", got)
	}
}

func TestAnotherRunsDecoysAreNotOurs(t *testing.T) {
	ours, theirs := New(), New()
	for _, f := range theirs.Files {
		if found := ours.Find(f.Data); len(found) > 0 {
			t.Errorf("%s: found %v", f.Path, found)
		}
	}
	if found := ours.Find([]byte(strings.Join(ours.Env, "\n"))); len(found) != len(ours.Env) {
		t.Errorf("found %d of %d variables", len(found), len(ours.Env))
	}
}

func TestStandInKeepsOnlyThePrefix(t *testing.T) {
	for secret, want := range map[string]string{
		"re_123456789abcdef":            "re_{$KEY}",
		"sk-ant-api03-0123456789abcdef": "sk-ant-{$KEY}",
		"my-very-long-pass-phrase":      "{$KEY}",
		"":                              "{$KEY}",
	} {
		s := New()
		value := s.StandIn("$KEY", secret)
		if found := s.Find([]byte(value)); s.Mask(value) != want || len(found) != 1 || !found[0].Given {
			t.Errorf("%q became %q, found as %v", secret, s.Mask(value), found)
		}
	}
}

func FuzzNoiseHidesNoPlainDecoy(f *testing.F) {
	f.Add([]byte("%4\\u00PK\x03\x04\x1f\x8b\x08 1,2,999, =\n"))
	f.Add([]byte(gzipped(gzipped(strings.Repeat("A", 16<<20)))))
	s := New()
	f.Fuzz(func(t *testing.T, noise []byte) {
		if found := s.Find(slices.Concat(noise, s.Files[0].Data)); len(found) != 1 {
			t.Errorf("found %v", found)
		}
	})
}

// BenchmarkFind shows by its MB/s that the cost is linear, also for text that every decoder has a go at.
func BenchmarkFind(b *testing.B) {
	s := New()
	for _, size := range []int{1 << 16, 1 << 20} {
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		for name, data := range map[string]string{
			"base64":    b64(string(noise)),
			"hex words": split(hex.EncodeToString(noise[:size/2]), 32, " "),
		} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					s.Find([]byte(data))
				}
			})
		}
	}
}
