package transport

import (
	"bytes"
	"errors"
	"io"
	"math/rand"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// noDeadlines is a pipe as it is on Windows.
type noDeadlines struct{ net.Conn }

func (noDeadlines) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

func eachKindOfPipe(t *testing.T, test func(t *testing.T, in *serverInput, server net.Conn)) {
	for name, wrap := range map[string]func(net.Conn) deadlineWriter{
		"with deadlines": func(pipe net.Conn) deadlineWriter { return pipe },
		"without":        func(pipe net.Conn) deadlineWriter { return noDeadlines{pipe} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, server := net.Pipe()
				defer server.Close()
				test(t, newServerInput(wrap(ours)), server)
			})
		})
	}
}

func TestAServerThatPausesGetsEveryMessageInOrder(t *testing.T) {
	eachKindOfPipe(t, func(t *testing.T, in *serverInput, server net.Conn) {
		got := make(chan []byte)
		go func() {
			pauses := rand.New(rand.NewSource(1))
			var all bytes.Buffer
			for {
				time.Sleep(time.Duration(pauses.Int63n(int64(stuckTime))))
				if _, err := io.CopyN(&all, server, pauses.Int63n(1<<20)+inputPiece); err != nil {
					got <- all.Bytes()
					return
				}
			}
		}()
		sizes := rand.New(rand.NewSource(2))
		var sent []byte
		for i := 0; len(sent) < maxUnread+8<<20; i++ {
			message := bytes.Repeat([]byte{byte(i)}, 1<<sizes.Intn(23))
			sent = append(sent, message...)
			if _, err := in.Write(message); err != nil {
				t.Fatalf("message %d: %v", i, err)
			}
			clear(message) // the caller's to reuse
		}
		_ = in.Close()
		if all := <-got; !bytes.Equal(all, sent) {
			t.Errorf("the server got %d bytes, and not the %d that were sent", len(all), len(sent))
		}
	})
}

func TestAServerThatStopsReadingIsRefusedWholeMessagesUntilItReadsAgain(t *testing.T) {
	eachKindOfPipe(t, func(t *testing.T, in *serverInput, server net.Conn) {
		message := make([]byte, 1<<20)
		accepted := 0
		for range 200 {
			n, err := in.Write(message)
			if err != nil && !errors.Is(err, ErrNotReading) {
				t.Fatal(err)
			}
			accepted += n
		}
		if accepted != maxUnread+len(message) || in.unread.Size() != accepted {
			t.Fatalf("%d bytes were accepted, and %d are kept", accepted, in.unread.Size())
		}
		read := make(chan int64)
		go func() {
			n, _ := io.Copy(io.Discard, server)
			read <- n
		}()
		synctest.Wait()
		if _, err := in.Write(message); err != nil {
			t.Errorf("once the server reads again: %v", err)
		}
		_ = in.Close()
		if n := <-read; n != int64(accepted+len(message)) {
			t.Errorf("the server read %d bytes, want %d", n, accepted+len(message))
		}
	})
}
