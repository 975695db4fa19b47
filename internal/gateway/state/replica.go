package state

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
)

const (
	// pollInterval is how often a replica asks for changes unprompted. That is its catch-up for whatever was
	// announced while it wasn't listening, and how it knows that the database is there.
	pollInterval = 500 * time.Millisecond
	pollTimeout  = 5 * time.Second
	// catchUpPatience is the longest that a caller waits to learn of changes.
	catchUpPatience = time.Second
	// MinGrace leaves room for a poll between the end of one and the refusal of callers.
	MinGrace = 2 * pollInterval
)

// ReplicaConfig is what a gateway needs to run on a database.
type ReplicaConfig struct {
	Home store.Home // holds the spool
	Lock string     // a lock file to import whenever it changes, or ""
	// Grace is how long the last state is served while the database is unreachable.
	Grace time.Duration
	Log   *slog.Logger
}

// replica is one gateway's copy of the state in a database.
type replica struct {
	*Database
	config  ReplicaConfig
	copy    atomic.Pointer[snapshot]
	turn    chan struct{} // held while refreshing
	stop    context.CancelFunc
	workers sync.WaitGroup
	// imported is the lock file as this replica last took it in.
	imported string
	writer
}

// snapshot never changes once it is in use.
type snapshot struct {
	accessRevision, lockRevision int64

	access             *access.List
	lock               *lock.Lock
	accessErr, lockErr error

	asked     time.Time // when the last refresh began
	confirmed time.Time // when the last one that succeeded began
	reachable bool
}

// Follow returns the state for a gateway to run on. Closing it closes the database.
func (d *Database) Follow(config ReplicaConfig) (Live, error) {
	r := &replica{Database: d, config: config, turn: make(chan struct{}, 1)}
	r.copy.Store(&snapshot{accessRevision: -1, lockRevision: -1, reachable: true})
	lockFile := fileWatch{path: config.Lock}
	if config.Lock != "" && lockFile.changed() {
		if err := r.importLock(MergeIfNew); errors.Is(err, ErrOldLock) {
			config.Log.Warn("the lock file is ignored, since a later version has been imported; "+
				"to go back to it, run mcptack gateway import", "lock", config.Lock)
		} else if err != nil {
			return nil, err
		}
	}
	if err := r.refresh(); err != nil {
		return nil, err
	}
	if err := errors.Join(r.copy.Load().accessErr, r.copy.Load().lockErr); err != nil {
		return nil, err
	}
	var err error
	if r.spool, err = newSpool(config.Home.Path("gateway", "spool"), rand.Text()); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.workers.Go(func() { every(ctx, pollInterval, func() { r.sync(ctx) }) })
	r.workers.Go(func() { every(ctx, pollInterval, func() { r.listen(ctx) }) })
	r.workers.Go(func() { every(ctx, orphanInterval, func() { r.adoptOrphans(ctx) }) })
	if config.Lock != "" {
		r.workers.Go(func() { r.followLock(ctx, &lockFile) })
	}
	return r, nil
}

// every runs work at once, and again after each pause.
func every(ctx context.Context, pause time.Duration, work func()) {
	for {
		work()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (r *replica) current() (*snapshot, error) {
	s := r.copy.Load()
	if time.Since(s.confirmed) > r.config.Grace {
		return nil, ErrStale
	}
	return s, nil
}

func (r *replica) Access() (*access.List, error) {
	s, err := r.current()
	if err != nil {
		return nil, err
	}
	return s.access, s.accessErr
}

func (r *replica) Pins(server string) (*lock.Server, error) {
	s, err := r.current()
	if err != nil {
		return nil, err
	}
	return s.pins(server), s.lockErr
}

func (*replica) Sightings(string) guard.Records { return nil }

func (s *snapshot) pins(server string) *lock.Server {
	if s.lock == nil {
		return nil
	}
	return s.lock.Servers[server]
}

func (r *replica) Health() Health {
	s := r.copy.Load()
	return Health{Reachable: s.reachable, Age: time.Since(s.confirmed), Spooled: r.spooled.Load()}
}

func (r *replica) CatchUp(ctx context.Context) {
	if r.copy.Load().reachable {
		ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
		defer cancel()
		r.sync(ctx)
	}
}

// sync waits for a refresh that began after it was called. All who wait at one time share it.
func (r *replica) sync(ctx context.Context) {
	called := time.Now()
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return
	}
	if r.copy.Load().asked.After(called) {
		<-r.turn
		return
	}
	done := make(chan struct{})
	go func() {
		_ = r.refresh() // it is logged, and shows in Health
		<-r.turn
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (r *replica) refresh() error {
	ctx, cancel := context.WithTimeout(context.Background(), pollTimeout)
	defer cancel()
	next := *r.copy.Load()
	next.asked = time.Now()
	const changed = `SELECT name, revision, body FROM mcptack_documents
		WHERE name = $1 AND revision <> $2 OR name = $3 AND revision <> $4`
	rows, _ := r.pool.Query(ctx, changed, accessDocument, next.accessRevision, lockDocument, next.lockRevision)
	var name string
	var revision int64
	var body []byte
	_, err := pgx.ForEachRow(rows, []any{&name, &revision, &body}, func() error {
		if name == accessDocument {
			next.accessRevision = revision
			next.access, next.accessErr = parseAccess(body)
		} else {
			next.lockRevision = revision
			next.lock, next.lockErr = parseLock(body)
		}
		return nil
	})
	err = explain(err)
	switch {
	case err != nil && next.reachable:
		r.config.Log.Error("the database is unreachable; serving the last state",
			"for", r.config.Grace.String(), "error", err)
		r.pool.Reset()
	case err == nil && !next.reachable:
		r.config.Log.Info("the database is reachable again")
	}
	next.reachable = err == nil
	if next.reachable {
		next.confirmed = next.asked
	}
	r.copy.Store(&next)
	return err
}

// listen refreshes on each announcement, until its connection fails.
func (r *replica) listen(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, r.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "LISTEN "+channel)
	for err == nil {
		r.sync(ctx)
		_, err = conn.WaitForNotification(ctx)
	}
}

func (r *replica) importLock(how Import) error {
	file, err := r.config.Home.ReadLock(r.config.Lock)
	if err != nil {
		return err
	}
	// A file that was only touched must not be merged again: another replica may have imported a later one.
	text, err := file.Marshal()
	if err != nil || string(text) == r.imported {
		return err
	}
	changed, err := r.Import(file, how, "")
	if err == nil || errors.Is(err, ErrOldLock) {
		r.imported = string(text)
	}
	if len(changed) > 0 && err == nil {
		r.config.Log.Info("imported the lock file", "lock", r.config.Lock, "servers", changed)
	}
	return err
}

func (r *replica) followLock(ctx context.Context, file *fileWatch) {
	var failure error
	every(ctx, pollInterval/2, func() {
		if !file.changed() && failure == nil {
			return
		}
		err := r.importLock(Merge)
		if err != nil && failure == nil {
			r.config.Log.Error("the lock file is not imported; the pins in the database stand", "error", err)
		}
		failure = err
	})
}

func (r *replica) Close() {
	r.stop()
	r.workers.Wait()
	r.closeSpool()
	r.Database.Close()
}
