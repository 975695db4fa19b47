package gateway

import (
	"errors"
	"fmt"
	"net"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Service is a gateway that is ready to serve. Only Open makes one.
type Service struct {
	config Config
	home   store.Home
	// lockPath names the lock to the release store. For a database, it is a path with no file.
	lockPath string
	state    state.Live
	servers  []*Server

	callers net.Listener
	// operators serves /metrics. It is nil if callers does.
	operators                net.Listener
	callersURL, operatorsURL string
}

// Open takes the gateway's addresses, and reads its state and its servers. It starts none of them.
// It also removes credentials from this process's environment, so that no local server inherits another's.
func Open(config Config) (*Service, error) {
	s := &Service{config: config}
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) open() error {
	if err := s.listen(); err != nil {
		return err
	}
	served, err := s.followState()
	if err != nil {
		return err
	}
	if s.servers, err = s.findServers(served); err != nil {
		return err
	}
	hasDatabase := s.config.Storage.Database != ""
	withholdCredentials(s.servers, hasDatabase)
	return nil
}

// Close lets go of the state and the addresses.
func (s *Service) Close() {
	if s.state != nil {
		s.state.Close()
	}
	for _, listener := range []net.Listener{s.operators, s.callers} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

func (s *Service) listen() (err error) {
	s.callers, s.callersURL, err = s.config.Address.listen(s.config.Log)
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	if s.config.MetricsAddress == "" {
		return nil
	}
	metrics := Address{HostPort: s.config.MetricsAddress, PlainAnywhere: true}
	s.operators, s.operatorsURL, err = metrics.listen(s.config.Log)
	if err != nil {
		return fmt.Errorf("cannot listen for metrics: %w", err)
	}
	return nil
}

// followState opens the gateway's state, and returns its lock as it is now.
func (s *Service) followState() (*lock.Lock, error) {
	home, err := s.config.Storage.Home()
	if err != nil {
		return nil, err
	}
	s.home, s.lockPath = home, home.Path("database")
	if s.config.Storage.Database != "" {
		return s.followDatabase(home)
	}
	return s.followFiles(home)
}

func (s *Service) followFiles(home store.Home) (*lock.Lock, error) {
	files := state.Files{Home: home, Lock: s.config.Storage.Lock}
	if files.Lock == "" {
		files.Lock = home.PersonalLock()
	}
	s.lockPath = files.Lock
	served, err := files.ServedLock()
	if errors.Is(err, store.ErrNoLock) {
		return nil, fmt.Errorf("%w; make one with mcptack pin --config FILE --lock FILE", err)
	}
	if err != nil {
		return nil, err
	}
	s.state, err = files.Follow(s.config.Log)
	return served, err
}

func (s *Service) followDatabase(home store.Home) (*lock.Lock, error) {
	storage := s.config.Storage
	database, err := state.ConnectForPins(home, storage.Database)
	if err != nil {
		return nil, err
	}
	replica := state.ReplicaConfig{Home: home, Lock: storage.Lock, Grace: storage.Grace, Log: s.config.Log}
	if s.state, err = database.Follow(replica); err != nil {
		return nil, err
	}
	return database.ServedLock()
}

// findServers fails if any server cannot be served: a gateway that started without one would look healthy.
func (s *Service) findServers(served *lock.Lock) ([]*Server, error) {
	set, err := source.Find(s.config.Source, served)
	if err != nil {
		return nil, err
	}
	servers := prepareServers(set)
	if len(set.Problems) > 0 {
		report.WriteProblems(s.config.Stderr, "error", set.Problems)
		return nil, errors.New("nothing is served: mend the config, or leave a server out with --skip NAME")
	}
	for _, skipped := range set.Skipped {
		s.config.Log.Info("a server is not served", "server", skipped.Server, "why", skipped.Message)
	}
	if len(servers) == 0 {
		return nil, errors.New("the config has no server to serve")
	}
	return servers, nil
}

// logListening writes the line from which scripts learn the gateway's addresses.
func (s *Service) logListening() {
	facts := []any{"url", s.callersURL}
	if s.operators != nil {
		facts = append(facts, "metrics", s.operatorsURL+"/metrics")
	}
	var paths []string
	for _, server := range s.servers {
		paths = append(paths, PathPrefix+server.Name)
	}
	facts = append(facts, "servers", paths, "version", s.config.Version)
	s.config.Log.Info("listening", facts...)
}
