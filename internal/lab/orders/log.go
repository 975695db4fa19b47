package orders

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Entry is one message in a server's log.
type Entry struct {
	Time time.Time `json:"time"`
	PID  int       `json:"pid"`
	// Direction is "in" or "out".
	Direction string `json:"direction"`
	// Revision is how often the server had changed when it handled the message.
	Revision int            `json:"revision"`
	Method   string         `json:"method,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Message  jsontext.Value `json:"message"`
}

// Received reports whether the entry is an incoming message with that method.
func (e Entry) Received(method string) bool { return e.Direction == "in" && e.Method == method }

// record appends an entry in one write, which keeps several processes' lines whole.
func (s *Server) record(e Entry) error {
	e.Time = time.Now().UTC()
	e.PID = os.Getpid()
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return appendTo(filepath.Join(s.Dir, LogFile), append(line, '\n'), 0)
}

// Log returns every finished entry so far.
func (s *Server) Log() ([]Entry, error) {
	data, err := os.ReadFile(filepath.Join(s.Dir, LogFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}
