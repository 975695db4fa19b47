package decode

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"io"
	"sync"
)

// zipHeaderSize is the fixed part of the header before each file of a zip archive.
const zipHeaderSize = 30

// Decompress returns up to limit bytes of the gzip stream, zlib stream or zipped file at the start of data.
// It also reports whether data starts with the signature of one, even if nothing could be read.
func Decompress(data []byte, limit int) (out []byte, found bool) {
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b\x08")):
		out, _ = Gzip(data, limit)
		return out, true
	case isZlib(data):
		return Deflate(data[2:], limit), true
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) && len(data) > zipHeaderSize:
		nameSize := int(binary.LittleEndian.Uint16(data[26:]))
		extraSize := int(binary.LittleEndian.Uint16(data[28:]))
		start := min(zipHeaderSize+nameSize+extraSize, len(data))
		return Deflate(data[start:], limit), true
	}
	return nil, false
}

// isZlib looks for the header that zlib writes. The second byte tells the level of compression.
func isZlib(data []byte) bool {
	return len(data) >= 2 && data[0] == 0x78 && bytes.IndexByte([]byte{0x01, 0x5e, 0x9c, 0xda}, data[1]) >= 0
}

// Gzip returns up to limit bytes of a gzip stream, and reports whether data has the header of one.
func Gzip(data []byte, limit int) ([]byte, bool) {
	r := gunzippers.Get().(*gzip.Reader)
	defer gunzippers.Put(r)
	if err := r.Reset(bytes.NewReader(data)); err != nil {
		return nil, false
	}
	return readUpTo(r, limit), true
}

// Readers are reused because they are large, a text may hold many streams, and half of all noise looks like deflate.
var (
	inflaters  = sync.Pool{New: func() any { return flate.NewReader(nil) }}
	gunzippers = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// Deflate returns up to limit bytes of a bare deflate stream, which has no signature.
func Deflate(data []byte, limit int) []byte {
	inflater := inflaters.Get().(io.Reader)
	defer inflaters.Put(inflater)
	if err := inflater.(flate.Resetter).Reset(bytes.NewReader(data), nil); err != nil {
		return nil
	}
	return readUpTo(inflater, limit)
}

func readUpTo(r io.Reader, limit int) []byte {
	out, _ := io.ReadAll(io.LimitReader(r, int64(limit))) // a damaged end loses only the end
	return out
}
