package decoy

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
	"strings"
	"sync"
)

// A decoder emits whatever parts of data might be in its encoding, decoded,
// making no more than about limit bytes. They are lenient: a wrong guess costs
// only time.
type decoder struct {
	name   string
	decode func(data []byte, limit int, emit func([]byte))
	// copies is set if it emits nearly all of its input again. On the noise that
	// a wrong guess leaves, that would only multiply the work.
	copies bool
}

func decoders() []decoder {
	return []decoder{
		{"escaped", unescape, true},
		{"base64", fromBase64, false},
		{"hex", fromHex, false},
		{"base32", fromBase32, false},
		{"compressed", decompress, false},
		{"character codes", fromCodes, false},
		{"split up", rejoin, true},
	}
}

// unescape undoes URL, quoted-printable and JSON escapes.
func unescape(data []byte, _ int, emit func([]byte)) {
	if !bytes.ContainsAny(data, `%=\`) {
		return
	}
	out := make([]byte, 0, len(data))
	for rest := data; len(rest) > 0; {
		skip := 0
		switch {
		case rest[0] == '%' || rest[0] == '=':
			skip = 1
		case bytes.HasPrefix(rest, []byte(`\x`)):
			skip = 2
		case bytes.HasPrefix(rest, []byte(`\u00`)):
			skip = 4
		}
		switch {
		case skip > 0 && len(rest) >= skip+2 && isHex(rest[skip]) && isHex(rest[skip+1]):
			out, _ = hex.AppendDecode(out, rest[skip:skip+2])
			rest = rest[skip+2:]
		case bytes.HasPrefix(rest, []byte(`\n`)) || bytes.HasPrefix(rest, []byte(`\r`)) || bytes.HasPrefix(rest, []byte("=\n")):
			rest = rest[2:]
		case bytes.HasPrefix(rest, []byte(`\/`)):
			rest = rest[1:]
		default:
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	if len(out) < len(data) {
		emit(out)
	}
}

// The block encodings are tried at each offset, since a run may begin with
// characters that are no part of the encoded text.

func fromBase64(data []byte, _ int, emit func([]byte)) {
	in := func(c byte) bool { return isAlphanumeric(c) || strings.IndexByte("+/-_\r\n", c) >= 0 }
	eachRun(data, in, window*4/3, func(run []byte) {
		run = bytes.Map(standardBase64, run)
		for offset := range min(4, len(run)) {
			out, _ := base64.RawStdEncoding.AppendDecode(nil, run[offset:])
			emit(out)
		}
	})
}

func standardBase64(r rune) rune {
	switch r {
	case '-':
		return '+'
	case '_':
		return '/'
	case '\r', '\n':
		return -1
	}
	return r
}

func fromHex(data []byte, _ int, emit func([]byte)) {
	eachRun(data, isHex, window*2, func(run []byte) {
		for offset := range 2 {
			out, _ := hex.AppendDecode(nil, run[offset:])
			emit(out)
		}
	})
}

func fromBase32(data []byte, _ int, emit func([]byte)) {
	eachRun(data, func(c byte) bool { return isLetter(c) || c >= '2' && c <= '7' }, window*8/5, func(run []byte) {
		capitals := bytes.ToUpper(run)
		if !bytes.Equal(run, capitals) && !bytes.Equal(run, bytes.ToLower(run)) {
			return // base64, more likely
		}
		for offset := range 8 {
			whole := append(bytes.Clone(capitals[offset:]), "AAAAAAA"...)
			out, _ := base32.StdEncoding.AppendDecode(nil, whole[:len(whole)/8*8])
			emit(out)
		}
	})
}

// fromCodes reads lists of numbers, which is how JSON shows a buffer.
func fromCodes(data []byte, _ int, emit func([]byte)) {
	eachRun(data, func(c byte) bool { return isDigit(c) || c == ',' || c == ' ' }, window*3-1, func(run []byte) {
		var out []byte
		eachRun(run, isDigit, 1, func(number []byte) {
			code, _ := strconv.ParseUint(string(number), 10, 8)
			out = append(out, byte(code))
		})
		emit(out)
	})
}

// rejoin drops what splits text into host labels, groups or UTF-16 units.
func rejoin(data []byte, _ int, emit func([]byte)) {
	out := make([]byte, 0, len(data))
	for _, c := range data {
		if strings.IndexByte(".:-, \n\x00", c) < 0 {
			out = append(out, c)
		}
	}
	if len(out) < len(data) {
		emit(out)
	}
}

// inflaters are large, and half of all noise looks like deflate at first.
var inflaters sync.Pool

// decompress opens gzip, zlib and zip streams anywhere in data, and a bare
// deflate stream at its start.
func decompress(data []byte, limit int, emit func([]byte)) {
	const maxStreams, shortestDeflate = 256, 40
	read := func(r io.Reader, err error) {
		if err == nil {
			out, _ := io.ReadAll(io.LimitReader(r, int64(limit))) // a cut stream still tells
			limit -= len(out)
			emit(out)
		}
	}
	if len(data) >= shortestDeflate && (data[0]&6 == 2 || data[0]&6 == 4) { // the two kinds of compressed block
		inflater, ok := inflaters.Get().(io.Reader)
		if !ok {
			inflater = flate.NewReader(nil)
		}
		read(inflater, inflater.(flate.Resetter).Reset(bytes.NewReader(data), nil))
		inflaters.Put(inflater)
	}
	for i, streams := 0, 0; i+window < len(data) && streams < maxStreams; i++ {
		switch rest := data[i:]; {
		case bytes.HasPrefix(rest, []byte("\x1f\x8b\x08")):
			read(gzip.NewReader(bytes.NewReader(rest)))
		case rest[0] == 0x78 && (rest[1] == 0x01 || rest[1] == 0x5e || rest[1] == 0x9c || rest[1] == 0xda):
			read(zlib.NewReader(bytes.NewReader(rest)))
		case bytes.HasPrefix(rest, []byte("PK\x03\x04")) && len(rest) > 30:
			header := 30 + int(binary.LittleEndian.Uint16(rest[26:])) + int(binary.LittleEndian.Uint16(rest[28:]))
			read(flate.NewReader(bytes.NewReader(rest[min(header, len(rest)):])), nil)
		default:
			continue
		}
		streams++
	}
}
