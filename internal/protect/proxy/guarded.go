package proxy

import (
	"io"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// Settings say how one server is guarded.
type Settings struct {
	Home   store.Home
	Lock   string
	Server string
	Policy guard.Policy
	Fresh  time.Duration
	Stderr io.Writer
	// Mask, if set, takes secrets out of the server's words before they are logged.
	Mask func(string) string
}

// Prepare returns the configuration for any number of relays to that server, and their recorder.
// Flush the recorder before the program ends.
func (s Settings) Prepare() (guard.Config, *Recorder) {
	pins := &store.PinReader{Home: s.Home, Lock: s.Lock, Key: s.Server}
	recorder := &Recorder{Home: s.Home, Lock: s.Home.LockID(s.Lock), Server: s.Server, Pins: pins.Pins, Stderr: s.Stderr, Mask: s.Mask}
	// Read the lock while the server starts.
	go func() { _, _ = pins.Pins() }()
	return guard.Config{Server: s.Server, Policy: s.Policy, Fresh: s.Fresh, Pins: pins.Pins, Recorder: recorder, Now: time.Now}, recorder
}
