package state

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/store"
)

// ForgetSightings marks all that has been seen of a server so far.
func (d *Database) ForgetSightings(_, server string) error {
	return d.editSightings(server, store.Sighting.MarkForgotten)
}

// RecallSightings undoes ForgetSightings.
func (d *Database) RecallSightings(_, server string) error {
	return d.editSightings(server, store.Sighting.UnmarkForgotten)
}

// editSightings saves those of a server's sightings for which edit reports a change.
func (d *Database) editSightings(server string, edit func(store.Sighting) bool) error {
	return d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		if _, err := lockHead(ctx, tx); err != nil { // it keeps out the replicas' own writes
			return err
		}
		sightings, _, err := readSightings(ctx, tx, "")
		for _, sighting := range sightings {
			if err == nil && sighting.Server == server && edit(sighting) {
				err = writeSighting(ctx, tx, sighting)
			}
		}
		return err
	})
}
