package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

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
	changed := false
	err := d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		l, err := readToChange(ctx, tx, lockDocument, parseLock)
		if err != nil {
			return err
		}
		before, _ := l.Marshal() // if it fails, so does write
		news, err := change(l)
		if err != nil {
			return err
		}
		if after, err := l.Marshal(); err != nil || bytes.Equal(before, after) {
			return err
		}
		if err := writeLock(ctx, tx, l); err != nil {
			return err
		}
		if err := keepDecidedTexts(ctx, tx, news); err != nil {
			return err
		}
		changed = true
		return appendEntries(ctx, tx, store.EntriesOf(news))
	})
	return store.Saved{Changed: changed && err == nil}, err
}

func writeLock(ctx context.Context, tx pgx.Tx, l *lock.Lock) error {
	if err := write(ctx, tx, lockDocument, l); err != nil {
		return err
	}
	return markApproved(ctx, tx, l)
}
