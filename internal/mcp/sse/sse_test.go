package sse

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func readAll(in io.Reader, limit int) (events []string, r *Reader, err error) {
	r = NewReader(in, limit)
	for {
		event, err := r.Next()
		if err != nil {
			return events, r, err
		}
		events = append(events, event.Type+"="+string(event.Data))
	}
}

func TestReader(t *testing.T) {
	tests := []struct {
		name, stream string
		want         []string
		lastID       string
		retry        time.Duration
		err          error
	}{
		{name: "plain", stream: "data: a\n\ndata:b\n\n", want: []string{"message=a", "message=b"}},
		{name: "crlf", stream: "event: endpoint\r\ndata: /x\r\n\r\n", want: []string{"endpoint=/x"}},
		{name: "cr", stream: "data: a\rdata: b\r\r", want: []string{"message=a\nb"}},
		{name: "bom", stream: "\ufeffdata: a\n\n", want: []string{"message=a"}},
		{name: "comments and unknown fields", stream: ": hi\n\nx: y\ndata:  a\n:\n\n", want: []string{"message= a"}},
		{name: "priming", stream: "id: 7\nretry: 500\ndata: \n\n", lastID: "7", retry: 500 * time.Millisecond},
		{name: "type does not carry over", stream: "event: x\n\ndata: a\n\n", want: []string{"message=a"}},
		{
			name:   "id carries over",
			stream: "id: 1\ndata: a\n\ndata: b\n\n",
			want:   []string{"message=a", "message=b"},
			lastID: "1",
		},
		{name: "bad id and retry", stream: "id: a\x00\nretry: -1\nretry: 99999999999999\n\n"},
		{
			name:   "cut event keeps the earlier id",
			stream: "id: 1\n\nid: 2\ndata: a\n",
			lastID: "1",
			err:    io.ErrUnexpectedEOF,
		},
		{name: "cut line", stream: "data: a", err: io.ErrUnexpectedEOF},
		{
			name:   "at the limit",
			stream: "data: " + strings.Repeat("a", 32) + "\n\n",
			want:   []string{"message=" + strings.Repeat("a", 32)},
		},
		{name: "long line", stream: strings.Repeat("a", 100), err: ErrTooLarge},
		{name: "many lines", stream: strings.Repeat("data: a\n", 100), err: ErrTooLarge},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.err == nil {
				tt.err = io.EOF
			}
			whole := strings.NewReader(tt.stream)
			byteByByte := iotest.OneByteReader(strings.NewReader(tt.stream))
			for _, in := range []io.Reader{whole, byteByByte} {
				got, r, err := readAll(in, 32)
				sameState := r.LastID == tt.lastID && r.Retry == tt.retry
				if !slices.Equal(got, tt.want) || !errors.Is(err, tt.err) || !sameState {
					t.Errorf("got %q, id %q, retry %v, error %v", got, r.LastID, r.Retry, err)
				}
			}
		})
	}
}

func TestEventEndedByCRIsNotHeldBack(t *testing.T) {
	in := io.MultiReader(strings.NewReader("data: a\r\r"), iotest.ErrReader(errors.New("read too far")))
	if event, err := NewReader(in, 32).Next(); err != nil || string(event.Data) != "a" {
		t.Errorf("got %q, %v", event.Data, err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("id: 1\r\ndata: a\rdata\n\n: x\nevent: y\ndata: b\n\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, _, _ := readAll(bytes.NewReader(data), 64)
		split, _, _ := readAll(iotest.OneByteReader(bytes.NewReader(data)), 64)
		if !slices.Equal(whole, split) {
			t.Fatalf("read whole: %q; byte by byte: %q", whole, split)
		}
		if len(data) == 0 {
			return
		}
		var stream bytes.Buffer
		if err := Write(&stream, data); err != nil {
			t.Fatal(err)
		}
		got, _, _ := readAll(&stream, len(data))
		want := "message=" + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
		if !slices.Equal(got, []string{want}) {
			t.Fatalf("wrote %q, read %q", data, got)
		}
	})
}
