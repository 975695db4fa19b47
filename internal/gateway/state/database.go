package state

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcptack/mcptack/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	// commandTimeout bounds one step of an administrator's command.
	commandTimeout = 30 * time.Second
	connectTimeout = 5 * time.Second
	// migrationLock is the advisory lock that replicas starting together take turns on: "mcptack" in ASCII.
	migrationLock = 0x6d63707461636b
	// begin ends the transaction of a replica that froze or was cut off, since the others wait for its locks.
	begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"
)

// Database is a gateway's state in PostgreSQL. It is a Store, and what changes, decide and log work on.
type Database struct {
	pool *pgxpool.Pool
}

// ConnectForPins is Connect for a command that serves, reviews or changes the pins in the database.
// It refuses on a machine where locks must be signed, since those pins are not.
func ConnectForPins(home store.Home, url string) (*Database, error) {
	if home.RequiresSignature() {
		return nil, fmt.Errorf("%s allows only signed locks, and pins in a database are not signed: "+
			"use --lock without --database", home.SignersFiles()[0])
	}
	return Connect(url)
}

// Connect opens a database, and brings its tables up to date.
// Its errors don't repeat the URL, which may hold a password.
func Connect(url string) (*Database, error) {
	config, err := pgxpool.ParseConfig(url)
	looksLikeOne := strings.Contains(url, "://") || strings.Contains(url, "=")
	if err != nil || !looksLikeOne {
		return nil, errors.New("--database needs a PostgreSQL URL, such as postgres://user@host/name; " +
			"check its form, its parameters and the files that they name")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "mcptack"
	}
	config.MaxConns = max(config.MaxConns, 2) // UpdateLock reads while it holds a connection
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, explain(err)
	}
	d := &Database{pool}
	if err := d.migrate(); err != nil {
		pool.Close()
		return nil, err
	}
	return d, nil
}

// Close ends every connection.
func (d *Database) Close() { d.pool.Close() }

// explain puts a failure of the database on one line.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("the database refused: %s (SQLSTATE %s)", failure.Message, failure.Code)
	}
	lines := strings.Split(err.Error(), "\n")
	return fmt.Errorf("cannot reach the database: %s", strings.TrimSpace(lines[len(lines)-1]))
}

// transact runs work in a transaction. Errors of work are returned as they are.
func (d *Database) transact(timeout time.Duration, work func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	tx, err := d.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return explain(err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // it does nothing after a commit
	if err := work(ctx, tx); err != nil {
		return err
	}
	return explain(tx.Commit(ctx))
}

func exec(ctx context.Context, tx pgx.Tx, sql string, args ...any) error {
	_, err := tx.Exec(ctx, sql, args...)
	return explain(err)
}

// migrate runs the steps that the database has not had. With none to run, it needs no right to write.
func (d *Database) migrate() error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		if err := exec(ctx, tx, "SELECT pg_advisory_xact_lock($1)", int64(migrationLock)); err != nil {
			return err
		}
		version, err := schemaVersion(ctx, tx)
		if err != nil {
			return err
		}
		if version > len(steps) {
			return fmt.Errorf("the database was set up by a newer mcptack "+
				"(schema %d; this one knows %d); upgrade mcptack", version, len(steps))
		}
		for i := version; i < len(steps) && err == nil; i++ {
			sql, _ := migrations.ReadFile("migrations/" + steps[i].Name())
			err = exec(ctx, tx, fmt.Sprintf("%s\nINSERT INTO mcptack_migrations (version) VALUES (%d)", sql, i+1))
		}
		return err
	})
}

func schemaVersion(ctx context.Context, tx pgx.Tx) (version int, err error) {
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT to_regclass('mcptack_migrations') IS NOT NULL").Scan(&exists); err != nil {
		return 0, explain(err)
	}
	if !exists {
		return 0, exec(ctx, tx, "CREATE TABLE mcptack_migrations "+
			"(version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())")
	}
	err = tx.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM mcptack_migrations").Scan(&version)
	return version, explain(err)
}
