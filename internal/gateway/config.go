package gateway

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/url"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/gateway/oidc"
	"github.com/mcptack/mcptack/internal/store"
)

// Config is all that an operator says about a gateway.
type Config struct {
	// Source names the client configs whose servers are served.
	Source  source.Request
	Storage Storage

	Address Address
	// MetricsAddress, if set, takes /metrics away from Address. It serves plain HTTP.
	MetricsAddress string
	// PublicURL is where callers reach the gateway, if a proxy stands in front. It may be nil.
	PublicURL *url.URL
	Tokens    *oidc.Verifier // nil takes keys alone

	Policy guard.Policy
	Fresh  time.Duration
	// StartChanged serves a server whose launch differs from its pin.
	StartChanged bool
	Limits       Limits

	Log     *slog.Logger
	Stderr  io.Writer // is told what is wrong with the client configs
	Version string
}

// Storage says where a gateway's state is kept.
type Storage struct {
	Home func() (store.Home, error)
	// Lock is the lock's path. If it is "", that is the personal lock, or with a database no file at all.
	Lock string
	// Database is the URL of the database, or "" if the state is kept in the home folder.
	Database string
	// Grace is how long the last state is served while the database is unreachable.
	Grace time.Duration
}

// Limits bound what callers can make a gateway spend. The zero Limits let nobody in: Check says what must be set.
type Limits struct {
	Rate     float64 // requests a second for one user; 0 is any number
	Burst    int     // requests at once after a pause; 0 is twice the rate, and at least 10
	MaxBody  int64
	Sessions int // a quarter of them is one caller's limit, for sessions and for open requests
	// Processes counts those of local servers. One user may have a quarter.
	Processes int
	Idle      time.Duration // after which a local server's process is stopped
	// DrainDelay is how long a gateway that was told to stop still takes requests.
	DrainDelay time.Duration
	// Drain is how long requests may run after that.
	Drain time.Duration
}

// Check refuses limits that a gateway cannot run with.
func (l Limits) Check() error {
	rateInRange := l.Rate >= 0 && l.Rate <= 1e9 // false for NaN too
	burstWithoutRate := l.Burst > 0 && l.Rate == 0
	if !rateInRange || l.Burst < 0 || burstWithoutRate {
		return errors.New("--rate and --burst take numbers above 0, and --burst needs --rate")
	}
	if l.Sessions < 1 || l.Processes < 1 || l.Idle == 0 {
		return errors.New("--max-sessions, --max-processes and --idle must be above 0")
	}
	return nil
}

func (l Limits) burst() int { return cmp.Or(l.Burst, max(int(math.Ceil(2*l.Rate)), 10)) }

// share is one caller's part of a limit.
func share(limit int) int { return max(limit/4, min(limit, 4)) }
