package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/store"
)

// A replica numbers its records, and the database counts how many it has of each replica. So a record may be
// sent again whenever it is not known whether it arrived. While any wait in the spool, later ones queue behind them.

const (
	// saveTimeout is how long answers wait for the database before their records go to the spool.
	saveTimeout = 3 * time.Second
	// shipTimeout is for records that are safe in the spool, some of which may be large catalogs.
	shipTimeout    = 20 * time.Second
	orphanInterval = 2 * time.Second
)

// writer is the part of a replica that only Save changes.
type writer struct {
	spool    *spool
	numbered int64        // the last number that was given to a record
	spooled  atomic.Int64 // records that wait in the spool
	// shipment reports on the part of the spool that is on its way. It is nil if none is.
	shipment chan shipped
	retryAt  time.Time
}

type shipped struct {
	records int
	next    int64 // the offset after them
	err     error
}

func (r *replica) Save(records []Record) (unsaved []Record, err error) {
	r.shipSpool()
	if len(records) == 0 {
		return nil, nil
	}
	batch := make([]numbered, len(records))
	for i, record := range records {
		batch[i] = numbered{r.numbered + int64(i) + 1, record}
	}
	direct := r.spooled.Load() == 0 && r.copy.Load().reachable
	delivered := direct && r.deliver(batch)
	if !delivered {
		if err := r.spool.append(batch); err != nil {
			return records, err
		}
		r.spooled.Add(int64(len(batch)))
	}
	r.numbered += int64(len(batch))
	return nil, nil
}

func (r *replica) deliver(batch []numbered) bool {
	err := r.store(saveTimeout, r.spool.id, batch)
	if err != nil {
		r.config.Log.Error("the log goes to the spool until the database takes it", "spool", r.spool.path, "error", err)
	}
	return err == nil
}

// shipSpool sends the spool on in the background, so that no answer waits for a database that is in trouble.
// The last few records are waited for, or under load the spool would never be empty.
func (r *replica) shipSpool() {
	const few, patience = 1000, 250 * time.Millisecond
	if r.shipment != nil && !r.awaitShipment(0) {
		return
	}
	if r.spooled.Load() == 0 || !r.copy.Load().reachable || time.Now().Before(r.retryAt) {
		return
	}
	from, to := r.spool.shipped, r.spool.size
	shipment := make(chan shipped, 1)
	r.shipment = shipment
	go func() { shipment <- r.ship(r.spool, from, to) }()
	if r.spooled.Load() <= few {
		r.awaitShipment(patience)
	}
}

// awaitShipment reports whether the shipment ends in time. If it succeeded, its records leave the spool.
func (r *replica) awaitShipment(patience time.Duration) bool {
	var outcome shipped
	select {
	case outcome = <-r.shipment:
	default:
		select {
		case outcome = <-r.shipment:
		case <-time.After(patience):
			return false
		}
	}
	r.shipment = nil
	if outcome.err != nil {
		r.retryAt = time.Now().Add(pollInterval)
		return true
	}
	r.spool.shipped = outcome.next
	r.spooled.Add(-int64(outcome.records))
	if r.spool.shipped == r.spool.size {
		r.spool.clear()
		r.spooled.Store(0)
		r.config.Log.Info("the spool is in the database")
	}
	return true
}

// ship stores the next part of a spool.
func (r *replica) ship(s *spool, from, to int64) shipped {
	records, damaged, next, err := s.read(from, to)
	if err == nil && len(records) > 0 {
		err = r.store(shipTimeout, s.id, records)
	}
	if err == nil && damaged > 0 {
		r.config.Log.Error("damaged lines of a spool were passed over", "spool", s.path, "lines", damaged)
	}
	return shipped{len(records), next, err}
}

// These read and set the number of a writer's last record in the database.
const (
	storedSQL    = "SELECT coalesce(max(stored), 0) FROM mcptack_writers WHERE id = $1"
	setStoredSQL = "INSERT INTO mcptack_writers VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET stored = $2"
)

// store commits those of a writer's records that the database doesn't have.
func (r *replica) store(timeout time.Duration, writerID string, records []numbered) error {
	return r.transact(timeout, func(ctx context.Context, tx pgx.Tx) error {
		var head store.Link
		var stored int64
		var start, finish pgx.Batch
		start.Queue(lockHeadSQL).QueryRow(func(row pgx.Row) error { return row.Scan(&head.Seq, &head.Hash) })
		start.Queue(storedSQL, writerID).QueryRow(func(row pgx.Row) error { return row.Scan(&stored) })
		if err := tx.SendBatch(ctx, &start).Close(); err != nil {
			return explain(err)
		}
		fresh := make([]Record, 0, len(records))
		for _, record := range records {
			if record.number > stored {
				fresh = append(fresh, record.Record)
				stored = record.number
			}
		}
		entries, err := recordAll(ctx, tx, fresh, r.copy.Load().pins)
		if err != nil {
			return err
		}
		if err := queueEntries(&finish, head, entries); err != nil {
			return err
		}
		finish.Queue(setStoredSQL, writerID, stored)
		return explain(tx.SendBatch(ctx, &finish).Close())
	})
}

// adoptOrphans stores what replicas that have ended left in the spool's folder.
func (r *replica) adoptOrphans(ctx context.Context) {
	for orphan := range r.spool.orphans() {
		var outcome shipped
		for orphan.shipped < orphan.size && outcome.err == nil && ctx.Err() == nil && r.copy.Load().reachable {
			if outcome = r.ship(orphan, orphan.shipped, orphan.size); outcome.err == nil {
				orphan.shipped = outcome.next
			}
		}
		if outcome.err != nil {
			r.config.Log.Error("an earlier replica's spool is not in the database yet",
				"spool", orphan.path, "error", outcome.err)
		} else if orphan.size > 0 && orphan.shipped == orphan.size {
			r.config.Log.Info("an earlier replica's spool is in the database", "spool", orphan.path)
		}
		orphan.close()
	}
}

// closeSpool ships what is left, and gives up at the first failure.
func (r *replica) closeSpool() {
	r.retryAt = time.Time{} // a failure sets it
	for r.retryAt.IsZero() && r.spooled.Load() > 0 && r.copy.Load().reachable {
		r.shipSpool()
		if r.shipment != nil {
			r.awaitShipment(2 * shipTimeout)
		}
	}
	if left := r.spooled.Load(); left > 0 {
		r.config.Log.Warn("log entries stay in the spool; the next gateway with this home folder stores them",
			"spool", r.spool.path, "records", left)
	}
	r.spool.close()
}
