package proxy

import (
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// sessionConfig is shared by all the guard's relays.
func (g Guard) sessionConfig(pins *store.PinReader, to Destination) guard.Config {
	secrets := NewSecrets(g.Endpoint, g.Endpoint.Secrets, pins.Pins)
	go secrets.current() // collect them while the server starts
	gate := &launchGate{read: pins.Pins, isBlocked: g.IsLaunchBlocked}
	return guard.Config{
		Server:  g.Server,
		Policy:  g.Policy,
		Fresh:   g.Fresh,
		Pins:    gate.pins,
		Now:     time.Now,
		Advice:  g.Advice,
		Records: g.Home.WatchSightings(g.Home.LockID(g.Lock), g.Server),
		Trace:   g.Home.Tracer(g.Server),
		Recorder: &Recorder{
			Server:  g.Server,
			To:      to,
			Saved:   &SavedSightings{},
			Pins:    pins.Pins,
			Mask:    secrets.Mask,
			Secrets: secrets,
			Now:     time.Now,
		},
	}
}
