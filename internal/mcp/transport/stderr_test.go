package transport_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

const floodLines = 10_000

// flood writes 10 MB, and returns it.
func flood(stderr io.Writer) string {
	var all strings.Builder
	for i := range floodLines {
		fmt.Fprintf(io.MultiWriter(stderr, &all), "%0999d\n", i)
	}
	return all.String()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestAStderrThatIsReadLosesNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var read testkit.Buffer
		full := false
		stderr := transport.NewStderr(writerFunc(func(data []byte) (int, error) {
			full = !full
			if full { // as a descriptor does that another process has made non-blocking
				n, _ := read.Write(data[:len(data)/2])
				return n, syscall.EAGAIN
			}
			return read.Write(data)
		}))
		var written strings.Builder
		for range 3 {
			fmt.Fprintln(io.MultiWriter(stderr, &written), strings.Repeat("x", 100_000))
		}
		stderr.Flush()
		if read.String() != written.String() {
			t.Errorf("%d bytes were read of %d", len(read.String()), written.Len())
		}
	})
}

func TestAFloodWaitsForAReaderWhoKeepsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var read testkit.Buffer
		stderr := transport.NewStderr(writerFunc(func(data []byte) (int, error) {
			time.Sleep(time.Millisecond)
			return read.Write(data)
		}))
		written := flood(stderr)
		stderr.Flush()
		if read.String() != written {
			t.Errorf("%d bytes were read of %d", len(read.String()), len(written))
		}
	})
}

func TestLinesThatAreDroppedFromStderrAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		stderr := transport.NewStderr(writer)
		written := flood(stderr)

		var read testkit.Buffer
		go func() { _, _ = io.Copy(&read, reader) }()
		synctest.Wait()
		fmt.Fprintln(stderr, "later")
		stderr.Flush()
		_ = writer.Close()
		synctest.Wait()

		kept, rest, _ := strings.Cut(read.String(), "mcptack: ")
		dropped := floodLines - strings.Count(kept, "\n")
		want := fmt.Sprintf("standard error was not being read, so lines were dropped: %d\nlater\n", dropped)
		if !strings.HasPrefix(written, kept) || len(kept) > 5<<20 || rest != want {
			t.Errorf("%d bytes were kept, and then came %.200q; want %q", len(kept), rest, want)
		}
	})
}

func TestASlowReaderIsToldWhatTheEndCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var read testkit.Buffer
		stderr := transport.NewStderr(writerFunc(func(data []byte) (int, error) {
			time.Sleep(70 * time.Millisecond)
			return read.Write(data)
		}))
		flood(stderr)
		stderr.Flush()
		kept, rest, _ := strings.Cut(read.String(), "mcptack: ")
		if want := fmt.Sprintf("dropped: %d\n", floodLines-len(strings.Fields(kept))); !strings.HasSuffix(rest, want) {
			t.Errorf("the last line is %q, want %q", rest, want)
		}
	})
}

func TestAStderrThatIsClosedIsNotTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tried bytes.Buffer
		stderr := transport.NewStderr(writerFunc(func(data []byte) (int, error) {
			tried.Write(data)
			return 0, io.ErrClosedPipe
		}))
		flood(stderr)
		stderr.Flush()
		synctest.Wait()
		if tried.Len() > 4096 {
			t.Errorf("%d bytes were tried", tried.Len())
		}
	})
}
