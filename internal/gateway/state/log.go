package state

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/store"
)

// A page of the log is read at a time, so that no reader holds a connection for long, or much memory.
const (
	logPageLines = 1000
	logPageBytes = 4 << 20
)

const lockHeadSQL = "SELECT seq, hash FROM mcptack_log_head FOR UPDATE"

// lockHead returns the end of the chain, and keeps other writers out until the transaction ends.
func lockHead(ctx context.Context, tx pgx.Tx) (head store.Link, err error) {
	err = tx.QueryRow(ctx, lockHeadSQL).Scan(&head.Seq, &head.Hash)
	return head, explain(err)
}

func appendEntries(ctx context.Context, tx pgx.Tx, entries []store.Entry) error {
	head, err := lockHead(ctx, tx)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	if err := queueEntries(&batch, head, entries); err != nil {
		return err
	}
	return explain(tx.SendBatch(ctx, &batch).Close())
}

// queueEntries chains entries on to head, which the transaction must hold.
func queueEntries(batch *pgx.Batch, head store.Link, entries []store.Entry) error {
	first := head.Seq
	times := make([]time.Time, len(entries))
	eventful := make([]bool, len(entries))
	lines := make([]string, len(entries))
	var line []byte
	for i, entry := range entries {
		entry.Lock = LockID
		if entry.Time.IsZero() {
			entry.Time = time.Now()
		}
		var err error
		if line, err = head.Append(line[:0], entry); err != nil {
			return err
		}
		if entry.IsDecision() {
			queueDecidedMarks(batch, entry)
		}
		entry.Seq = head.Seq
		times[i] = entry.Time.Truncate(time.Millisecond)
		eventful[i] = isEventful(entry)
		lines[i] = string(line[:len(line)-1])
	}
	const insert = `INSERT INTO mcptack_log (seq, time, eventful, line) SELECT $1 + n, time, eventful, line
		FROM unnest($2::timestamptz[], $3::boolean[], $4::text[]) WITH ORDINALITY AS new (time, eventful, line, n)`
	batch.Queue(insert, first, times, eventful, lines)
	batch.Queue("UPDATE mcptack_log_head SET seq = $1, hash = $2", head.Seq, string(head.Hash))
	return nil
}

func isEventful(entry store.Entry) bool { return store.LogQuery{Eventful: true}.Matches(entry) }

// AppendLog adds entries to the chain, all or none.
func (d *Database) AppendLog(entries ...store.Entry) error {
	return d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		return appendEntries(ctx, tx, entries)
	})
}

type logLine struct {
	Seq      int64
	Time     time.Time
	Eventful bool
	Line     []byte
}

// lines yields what a query may ask for. Entries are committed in the order of their numbers, so paging skips none.
func (d *Database) lines(query store.LogQuery) iter.Seq2[logLine, error] {
	return func(yield func(logLine, error) bool) {
		for {
			page, err := d.page(query)
			if err != nil {
				yield(logLine{}, explain(err))
				return
			}
			size := 0
			for _, line := range page {
				query.After = line.Seq
				size += len(line.Line)
				if !yield(line, nil) {
					return
				}
			}
			// Waiting for an empty page would never end on a busy gateway.
			hadRoom := len(page) < logPageLines && size+store.MaxLogLine <= logPageBytes
			if hadRoom {
				return
			}
		}
	}
}

// page returns the first lines that a query may ask for. One that is too long for an entry is returned empty.
func (d *Database) page(query store.LogQuery) ([]logLine, error) {
	sql := `SELECT seq, time, eventful, CASE WHEN octet_length(line) < $4 THEN line ELSE '' END AS line
		FROM mcptack_log WHERE seq > $1 AND time >= $2`
	if query.Eventful || query.Decisions {
		sql += " AND eventful"
	}
	sql = `SELECT seq, time, eventful, line || E'\n'
		FROM (SELECT *, sum(octet_length(line)) OVER (ORDER BY seq) AS size
			FROM (` + sql + ` ORDER BY seq LIMIT $3) AS lines) AS sized
		WHERE size <= $5 ORDER BY seq`
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	// Its error comes again from the rows.
	rows, _ := d.pool.Query(ctx, sql, query.After, query.Since, logPageLines, store.MaxLogLine, logPageBytes)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[logLine])
}

// ReadLog yields the entries that a query asks for, oldest first.
func (d *Database) ReadLog(query store.LogQuery) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for line, err := range d.lines(query) {
			var entry store.Entry
			if err == nil {
				if entry, err = store.ParseEntry(line.Line); err != nil {
					err = fmt.Errorf("row %d of mcptack_log: %w", line.Seq, err)
				}
			}
			if err == nil && query.Decisions && !entry.IsDecision() {
				continue
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// VerifyLog checks the whole chain, and that the columns by which it is searched hide nothing.
func (d *Database) VerifyLog() (proof store.LogProof, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var head store.Link
	if err := d.pool.QueryRow(ctx, "SELECT seq, hash FROM mcptack_log_head").Scan(&head.Seq, &head.Hash); err != nil {
		return proof, explain(err)
	}
	for line, err := range d.lines(store.LogQuery{}) {
		if err != nil {
			return proof, err
		}
		if holds, err := proof.Follow(line.Line); !holds {
			return proof, err
		}
		missesHead := proof.Last == head.Seq && proof.Hash != head.Hash
		if proof.Last != line.Seq || missesHead || !line.agrees() {
			proof.Break = &store.LogBreak{Seq: proof.Last, Fault: store.FaultEdited}
			return proof, nil
		}
	}
	if proof.First > 1 {
		proof.Break = &store.LogBreak{Seq: 1, Fault: store.FaultMissing}
	} else if proof.Last < head.Seq {
		proof.Break = &store.LogBreak{Seq: proof.Last + 1, Fault: store.FaultMissing}
	}
	return proof, nil
}

// agrees reports whether the row's other columns say what its line does.
func (l logLine) agrees() bool {
	entry, err := store.ParseEntry(l.Line)
	return err == nil && l.Eventful == isEventful(entry) && l.Time.Equal(entry.Time)
}
