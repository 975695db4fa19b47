package gateway

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Server is one of the servers behind a gateway.
type Server struct {
	Name string // in its URL and in rules
	Key  string // in the lock

	endpoint transport.Endpoint
	entry    *agent.Server
	launch   catalog.Definition // as it stood in the lock when the gateway started
	// approvedBy is the last pins that were found to allow the launch, which is too dear to work out on each request.
	approvedBy   atomic.Pointer[lock.Server]
	startTimeout time.Duration
	secrets      secret.Known
	pages        guard.SharedPages
	stats        serverStats
	sightings    proxy.SavedSightings
	notes        proxy.NoteLimit

	gate source.Gate
	// fetchedFor is the last pins whose release was put into the store.
	fetchedFor atomic.Pointer[lock.Server]
}

// prepareServers returns those of a config. Any that cannot be served is noted among the set's problems.
func prepareServers(set *source.Set) []*Server {
	var servers []*Server
	taken := map[string]bool{}
	for _, target := range set.Unlisted() {
		endpoint, err := set.Endpoint(target)
		endpoint.Inherited = transport.Inherited{} // no agent starts the gateway's servers
		if err == nil && endpoint.URL != "" {
			endpoint.Client, err = sharedClient(endpoint)
		}
		if taken[target.Name] {
			err = errors.New("another server has the same name, and a name is a URL here; rename one")
		}
		taken[target.Name] = true
		if err != nil {
			set.Problems = append(set.Problems, problemOf(target, err))
			continue
		}
		servers = append(servers, &Server{
			Name:         target.Name,
			Key:          target.Key,
			endpoint:     endpoint,
			entry:        target.Entries[0],
			launch:       *target.Launch(),
			startTimeout: target.Entries[0].StartTimeout,
			secrets:      endpoint.Secrets(),
		})
	}
	return servers
}

// sharedClient carries all callers' traffic to one remote server.
func sharedClient(endpoint transport.Endpoint) (*http.Client, error) {
	if _, err := webclient.ParseURL(endpoint.URL); err != nil {
		return nil, err
	}
	return webclient.New(endpoint.CAFile)
}

func problemOf(target *source.Target, err error) report.Problem {
	return report.Problem{Server: target.Name, File: target.Entries[0].File, Message: err.Error()}
}

// Callers and their models read these, so they name none of the gateway's files.
var (
	errNoState = errors.New("the gateway cannot read its approvals and policy; " +
		"whoever runs it can see why in its log")
	errLaunchChanged = errors.New("the way that the server is launched has changed since it was approved; " +
		"whoever runs the gateway can review that with `mcptack decide`")
	errLaunchBlocked = errors.New("the way that the server is launched was reviewed, and kept blocked; " +
		"whoever runs the gateway can put its entry back, or change that decision with `mcptack decide --all`")
)

func isAboutLaunch(err error) bool {
	return errors.Is(err, errLaunchChanged) || errors.Is(err, errLaunchBlocked)
}

// pinsOf returns a server's pins, or the true reason why it cannot be served. What was approved for one launch
// never carries over to another.
func (g *gateway) pinsOf(server *Server) (*lock.Server, error) {
	pins, err := g.state.Pins(server.Key)
	if err != nil || server.approvedBy.Load() == pins {
		return pins, err
	}
	if source.IsKeptBlocked(server.entry, pins) {
		return nil, errLaunchBlocked
	}
	if !g.StartChanged && pins.Launch() != nil && server.entry.ApprovedLaunch(pins) == nil {
		return nil, errLaunchChanged
	}
	server.approvedBy.Store(pins)
	return pins, nil
}

// forCallers hides the details of an error of the state.
func forCallers(err error) error {
	if err == nil || isAboutLaunch(err) || errors.Is(err, state.ErrStale) {
		return err
	}
	return errNoState
}

// recordLaunches puts changed launches and new servers up for review. A server that was pinned from
// a command line or a saved catalog has no launch to compare.
func (g *gateway) recordLaunches() {
	for _, server := range g.servers {
		pins, _ := g.state.Pins(server.Key)
		if pins == nil {
			g.Log.Warn("a server has no pins, so callers are shown none of its tools; "+
				"pin it, or review it with mcptack decide", "server", server.Name)
		} else if pins.Launch() == nil {
			continue
		}
		g.recordLaunch(server)
	}
}

func (g *gateway) recordLaunch(server *Server) {
	g.journal.add(state.Record{
		Entry: store.Entry{Time: time.Now(), Server: server.Key, Viewer: store.ProbeViewer},
		Seen:  catalog.Catalog{catalog.Launch: {server.launch}},
	})
}
