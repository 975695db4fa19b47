package state

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// LockID names a database's one lock in sightings and the log.
const LockID = "gateway"

// The rows of mcptack_documents, and the channel on which their changes are announced.
const (
	accessDocument   = "access"
	lockDocument     = "lock"
	importedDocument = "imported"
	channel          = "mcptack"
)

func parseAccess(body []byte) (*access.List, error) {
	if body == nil {
		return access.New(), nil
	}
	list, err := access.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("cannot use the keys and policy in the database: %w", err)
	}
	return list, nil
}

func parseLock(body []byte) (*lock.Lock, error) {
	if body == nil {
		return lock.New(), nil
	}
	l, err := lock.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("cannot use the pins in the database: %w", err)
	}
	l.MaskOldLaunches(secret.MaskOldPin)
	return l, nil
}

func read[T any](d *Database, name string, parse func([]byte) (*T, error)) (*T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var body []byte
	if err := d.pool.QueryRow(ctx, "SELECT body FROM mcptack_documents WHERE name = $1", name).Scan(&body); err != nil {
		return nil, explain(err)
	}
	return parse(body)
}

// readToChange keeps other writers out until the transaction ends.
func readToChange[T any](ctx context.Context, tx pgx.Tx, name string, parse func([]byte) (*T, error)) (*T, error) {
	var body []byte
	row := tx.QueryRow(ctx, "SELECT body FROM mcptack_documents WHERE name = $1 FOR UPDATE", name)
	if err := row.Scan(&body); err != nil {
		return nil, explain(err)
	}
	return parse(body)
}

func write(ctx context.Context, tx pgx.Tx, name string, document interface{ Marshal() ([]byte, error) }) error {
	body, err := document.Marshal()
	if err != nil {
		return err
	}
	const sql = `UPDATE mcptack_documents SET body = $2, revision = revision + 1 WHERE name = $1
		RETURNING pg_notify($3, '')`
	return exec(ctx, tx, sql, name, body, channel)
}

// readRow returns a row of mcptack_documents that no replica follows, or nil if there is none.
func readRow(ctx context.Context, tx pgx.Tx, name string) (body []byte, err error) {
	err = tx.QueryRow(ctx, "SELECT body FROM mcptack_documents WHERE name = $1", name).Scan(&body)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return body, explain(err)
}

func writeRow(ctx context.Context, tx pgx.Tx, name string, body []byte) error {
	const upsert = `INSERT INTO mcptack_documents (name, body) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET body = $2`
	return exec(ctx, tx, upsert, name, body)
}

// ReadAccess returns the keys and policy.
func (d *Database) ReadAccess() (*access.List, error) { return read(d, accessDocument, parseAccess) }

// UpdateAccess saves a change and its log entries together.
func (d *Database) UpdateAccess(change func(*access.List) ([]store.Entry, error)) (store.Saved, error) {
	changed := false
	err := d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		list, err := readToChange(ctx, tx, accessDocument, parseAccess)
		if err != nil {
			return err
		}
		entries, err := change(list)
		if err != nil || len(entries) == 0 {
			return err
		}
		if err := write(ctx, tx, accessDocument, list); err != nil {
			return err
		}
		changed = true
		return appendEntries(ctx, tx, entries)
	})
	return store.Saved{Changed: changed && err == nil}, err
}

// ServedLock returns the pins.
func (d *Database) ServedLock() (*lock.Lock, error) { return read(d, lockDocument, parseLock) }

// LockPath names the lock for people.
func (*Database) LockPath(string) string { return "the gateway's database" }

// ReadLock returns the one lock, whatever it is called.
func (d *Database) ReadLock(string) (*lock.Lock, error) { return d.ServedLock() }

// UpdateLock changes the pins for every replica, in one transaction with the news.
func (d *Database) UpdateLock(_ string, change store.LockChange) (store.Saved, error) {
	var saved store.Saved
	err := d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		l, err := readToChange(ctx, tx, lockDocument, parseLock)
		if err != nil {
			return err
		}
		edit, err := store.EditLock(l, change)
		if err != nil || edit == nil {
			return err
		}
		saved, err = saveEdit(ctx, tx, l, edit)
		return err
	})
	if err != nil {
		return store.Saved{}, err
	}
	return saved, nil
}

func saveEdit(ctx context.Context, tx pgx.Tx, l *lock.Lock, edit *store.LockEdit) (store.Saved, error) {
	if err := write(ctx, tx, lockDocument, l); err != nil {
		return store.Saved{}, err
	}
	head, err := lockHead(ctx, tx) // which also keeps out those who write sightings
	if err != nil {
		return store.Saved{}, err
	}
	if err := updateMarks(ctx, tx, edit.Undone, l); err != nil {
		return store.Saved{}, err
	}
	if err := keepDecidedTexts(ctx, tx, edit.News); err != nil {
		return store.Saved{}, err
	}
	if err := updateRecords(ctx, tx, edit); err != nil {
		return store.Saved{}, err
	}
	saved := store.Saved{Changed: true}
	if edit.Record != nil {
		saved.ID = head.Seq + 1
	}
	return saved, appendEntries(ctx, tx, store.EntriesOf(edit.News))
}

// recordName is the row of mcptack_documents that holds an undo record.
func recordName(digest catalog.Digest) string { return "undo/" + string(digest) }

func updateRecords(ctx context.Context, tx pgx.Tx, edit *store.LockEdit) error {
	for _, spent := range edit.SpentRecords() {
		if err := exec(ctx, tx, "DELETE FROM mcptack_documents WHERE name = $1", recordName(spent)); err != nil {
			return err
		}
	}
	if edit.Record == nil {
		return nil
	}
	return writeRow(ctx, tx, recordName(edit.RecordDigest()), edit.Record)
}

// UndoRecord returns what takes back the decision whose entries name that digest.
func (d *Database) UndoRecord(digest catalog.Digest) (lock.Reversal, error) {
	var body []byte
	err := d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) (err error) {
		body, err = readRow(ctx, tx, recordName(digest))
		return err
	})
	if err != nil {
		return nil, err
	}
	if body == nil {
		return nil, store.ErrNoRecord
	}
	return store.ParseUndoRecord(digest, body)
}
