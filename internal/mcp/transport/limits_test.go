package transport

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

func TestALongLineIsCopiedOnlyTwice(t *testing.T) {
	for _, size := range []int{readBuffer - 1, readBuffer, keptBuffer - 1, keptBuffer, keptBuffer + 1, 33 << 20} {
		line := strings.Repeat("0123456", size/7+1)[:size] + "\n"
		lines := NewLines(io.NopCloser(strings.NewReader(line+"next\n")), nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := lines.Read()
		runtime.ReadMemStats(&after)
		if err != nil || string(got) != line {
			t.Fatalf("a line of %d bytes: got %d, %v", size, len(got), err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(2*size+8*keptBuffer) {
			t.Errorf("a line of %d bytes took %d", size, allocated)
		}
		if next, _ := lines.Read(); string(next) != "next\n" {
			t.Errorf("after a line of %d bytes came %.20q", size, next)
		}
	}
}

// silentServer takes each connection, and never replies.
type silentServer struct{ open atomic.Int64 }

func (s *silentServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.open.Add(1)
	defer s.open.Add(-1)
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestARemoteServerThatTakesNothingCostsABoundedNumberOfConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &silentServer{}
		remote, err := Dial(Endpoint{URL: "http://server.invalid", Client: &http.Client{Transport: server}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer remote.Close()
		send := func(count int, format string) (accepted int) {
			for i := range count {
				id := jsonrpc.ID(strconv.Itoa(i))
				remote.mu.Lock()
				remote.asked.add(id, nil)
				remote.mu.Unlock()
				if err := remote.Write(fmt.Appendf(nil, format, id)); err == nil {
					accepted++
				} else if !errors.Is(err, ErrNotReading) {
					t.Fatal(err)
				}
			}
			return accepted
		}
		padding := strings.Repeat("x", 1<<20)
		requests := send(150, `{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"`+padding+`"}}`)
		answers := send(1000, `{"jsonrpc":"2.0","id":%s,"result":{}}`)
		synctest.Wait()
		if open := server.open.Load(); requests != 125 || answers != 256 || open != 125+256 {
			t.Errorf("%d requests and %d answers were accepted, on %d connections", requests, answers, open)
		}
	})
}

func TestOnlyTheLatestUnansweredQuestionsAreKept(t *testing.T) {
	const count = 5*keptQuestions + 1
	var asked questions
	for i := range count {
		asked.add(jsonrpc.ID(strconv.Itoa(i)), nil)
	}
	if kept := len(asked.newer) + len(asked.older); kept > 2*keptQuestions {
		t.Errorf("%d questions are kept", kept)
	}
	for i := count - keptQuestions; i < count; i++ {
		_, first := asked.take(jsonrpc.ID(strconv.Itoa(i)))
		_, second := asked.take(jsonrpc.ID(strconv.Itoa(i)))
		if !first || second {
			t.Fatalf("question %d: first answer taken = %v, second = %v", i, first, second)
		}
	}
}
