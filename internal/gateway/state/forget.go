package state

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ForgetSightings marks all that has been seen of a server so far.
func (d *Database) ForgetSightings(_, server string) error {
	return d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		if _, err := lockHead(ctx, tx); err != nil { // it keeps out the replicas' own writes
			return err
		}
		sightings, _, err := readSightings(ctx, tx, "")
		for _, sighting := range sightings {
			if err == nil && sighting.Server == server && sighting.MarkForgotten() {
				err = writeSighting(ctx, tx, sighting)
			}
		}
		return err
	})
}
