package store

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// The trace answers "what does my agent ask this server for, and when?", which the server cannot: to it, the guard's
// own requests look like the agent's. It is written only if someone has made its file.

// maxTraceSize is where a trace that someone forgot stops growing.
const maxTraceSize = 1 << 20

// A TracedRequest is one line of the trace.
type TracedRequest struct {
	Time           time.Time
	Server, Method string
}

const traceLine = "%s %q %q\n"

func (h Home) tracePath() string { return h.Path("trace") }

// StartTrace has the guards that start from now on write the trace.
func (h Home) StartTrace() error { return WriteFile(h.tracePath(), nil, PrivateFile) }

// Tracer returns a function that adds a request to the trace as best it can, or nil if there is no trace.
func (h Home) Tracer(server string) func(method string) {
	if _, err := os.Stat(h.tracePath()); err != nil {
		return nil
	}
	return func(method string) {
		file, err := os.OpenFile(h.tracePath(), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() < maxTraceSize {
			method = method[:min(len(method), maxField)]
			fmt.Fprintf(file, traceLine, time.Now().UTC().Format(time.RFC3339Nano), server, method)
		}
	}
}

// ReadTrace returns the requests in the trace, oldest first.
func (h Home) ReadTrace() ([]TracedRequest, error) {
	data, err := os.ReadFile(h.tracePath())
	if err != nil {
		return nil, err
	}
	var requests []TracedRequest
	for line := range strings.Lines(string(data)) {
		var request TracedRequest
		var when string
		_, err := fmt.Sscanf(line, traceLine, &when, &request.Server, &request.Method)
		if err == nil {
			request.Time, err = time.Parse(time.RFC3339Nano, when)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", h.tracePath(), err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}
