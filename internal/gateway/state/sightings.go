package state

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// sightingName is safe in a text column, whatever a client calls itself.
func sightingName(s store.Sighting) string {
	return store.FileName(s.Server) + "/" + store.FileName(s.Viewer)
}

// readSightings returns the one with that name, or all for "". Unreadable is about those that it had to leave out.
func readSightings(ctx context.Context, from querier, name string) (sightings []store.Sighting, unreadable, err error) {
	rows, _ := from.Query(ctx, "SELECT name, body FROM mcptack_sightings WHERE $1 IN (name, '') ORDER BY name", name)
	var body []byte
	_, err = pgx.ForEachRow(rows, []any{&name, &body}, func() error {
		sighting, err := store.ParseSighting(name+" in mcptack_sightings", body)
		unreadable = errors.Join(unreadable, err)
		if err == nil {
			sightings = append(sightings, sighting)
		}
		return nil
	})
	return sightings, unreadable, explain(err)
}

func writeSighting(ctx context.Context, tx pgx.Tx, s store.Sighting) error {
	body, err := s.Marshal()
	if err != nil {
		return nil //nolint:nilerr // trying again would not help, and would hold up the log; its news is still told
	}
	const upsert = "INSERT INTO mcptack_sightings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2"
	return exec(ctx, tx, upsert, sightingName(s), body)
}

// AllSightings returns those that it could read, even with an error.
func (d *Database) AllSightings() ([]store.Sighting, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	sightings, unreadable, err := readSightings(ctx, d.pool, "")
	return store.Redate(sightings), errors.Join(err, unreadable)
}

// Text returns a definition that a log entry refers to, or nil.
func (d *Database) Text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var body []byte
	row := d.pool.QueryRow(ctx, "SELECT body FROM mcptack_definitions WHERE digest = $1", string(digest))
	if row.Scan(&body) != nil {
		return nil
	}
	def, err := catalog.Parse(kind, body)
	if err != nil {
		return nil
	}
	return &def
}

// updateMarks brings the sightings up to date with pins that have just changed. Undone is as in store.LockEdit.
// The transaction holds the log's head.
func updateMarks(ctx context.Context, tx pgx.Tx, undone, l *lock.Lock) error {
	sightings, _, err := readSightings(ctx, tx, "")
	for _, sighting := range sightings {
		pins := l.Servers[sighting.Server]
		unmarked := undone != nil && sighting.UnmarkUndone(undone.Servers[sighting.Server], pins)
		marked := sighting.MarkApproved(pins)
		if err == nil && (marked || unmarked) {
			err = writeSighting(ctx, tx, sighting)
		}
	}
	return err
}
