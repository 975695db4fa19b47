package state

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Import is a way of taking a lock file into the database.
type Import int

const (
	// Replace makes the database's pins those of the file.
	Replace Import = iota
	// Merge applies what has changed in the file since the last import. Other decisions stand.
	Merge
	// MergeIfNew is Merge, but fails with ErrOldLock for a file that was imported and has been superseded.
	MergeIfNew
)

// ErrOldLock marks a lock file that would undo later approvals.
var ErrOldLock = errors.New("a later version of this lock has been imported")

// Import takes in a lock file, logs it, and returns the servers whose pins that changed.
func (d *Database) Import(file *lock.Lock, how Import, by string) (changed []string, err error) {
	text, err := file.Marshal()
	if err != nil {
		return nil, err
	}
	file.DropPasswords()
	err = d.transact(commandTimeout, func(ctx context.Context, tx pgx.Tx) error {
		current, err := readToChange(ctx, tx, lockDocument, parseLock)
		if err != nil {
			return err
		}
		base, err := readToChange(ctx, tx, importedDocument, parseLock)
		if err != nil {
			return err
		}
		if how == Replace {
			base = current
		}
		const noteImport = "INSERT INTO mcptack_imports (digest) VALUES ($1) ON CONFLICT DO NOTHING"
		inserted, err := tx.Exec(ctx, noteImport, string(catalog.Sum(text)))
		if err != nil {
			return explain(err)
		}
		importedBefore := inserted.RowsAffected() == 0
		if how == MergeIfNew && importedBefore && len(differing(base, file)) > 0 {
			return ErrOldLock
		}
		edit, err := store.EditLock(current, func(current *lock.Lock) (news []store.News, _ error) {
			changed = importServers(current, base, file, how)
			for _, key := range changed {
				news = append(news, store.News{Entry: importEntry(key, file, by)})
			}
			return news, nil
		})
		if err != nil {
			return err
		}
		if err := write(ctx, tx, importedDocument, file); err != nil || edit == nil {
			return err
		}
		_, err = saveEdit(ctx, tx, current, edit)
		return err
	})
	return changed, err
}

// importServers applies what differs between the last import and this one, and returns the keys that this changes.
func importServers(current, base, file *lock.Lock, how Import) (changed []string) {
	for _, key := range differing(base, file) {
		before := pack(current.Servers[key])
		forgottenHere := current.Servers[key] == nil && base.Servers[key] != nil
		if how == Replace || file.Servers[key] == nil {
			current.Servers[key] = file.Servers[key]
		} else if !forgottenHere {
			merge(current.Server(key), base.Servers[key], file.Servers[key])
		}
		if !bytes.Equal(before, pack(current.Servers[key])) {
			changed = append(changed, key)
		}
	}
	maps.DeleteFunc(current.Servers, func(_ string, pins *lock.Server) bool { return pins == nil })
	return changed
}

func importEntry(key string, file *lock.Lock, by string) store.Entry {
	if file.Servers[key] == nil {
		const text = "its pins were withdrawn by an imported lock."
		return store.Entry{Event: store.EventNote, Server: key, By: by, Text: text}
	}
	return store.Entry{Event: store.EventPinned, Server: key, By: by}
}

func pack(pins *lock.Server) []byte {
	if pins == nil {
		return nil
	}
	packed, _ := pins.MarshalEntry() // what was parsed can be written
	return packed
}

// differing returns the keys of the servers that two locks disagree on.
func differing(a, b *lock.Lock) []string {
	agree := func(key string) bool { return bytes.Equal(pack(a.Servers[key]), pack(b.Servers[key])) }
	return slices.DeleteFunc(union(a.Keys(), b.Keys()), agree)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// merge does to current what turned base, which may be nil, into file.
func merge(current, base, file *lock.Server) {
	if base == nil {
		base = &lock.Server{}
	}
	if base.Hold != file.Hold {
		current.Hold = file.Hold
	}
	if !reflect.DeepEqual(base.Releases, file.Releases) {
		current.Releases = file.Releases
	}
	if file.RecordsResources() {
		current.RecordResources()
	}
	current.Scope, current.Behaviour, current.Package = file.Scope, file.Behaviour, file.Package
	for _, kind := range catalog.Kinds {
		for _, name := range union(base.Names(kind), file.Names(kind)) {
			pin := file.Pin(kind, name)
			offHereOnly := current.IsOff(kind, name) && !base.IsOff(kind, name)
			if reflect.DeepEqual(pin, base.Pin(kind, name)) || offHereOnly {
				continue
			}
			current.Unpin(kind, name)
			if pin != nil {
				current.CopyPin(pin)
			}
		}
	}
	for _, off := range base.Off() {
		if !file.IsOff(off.Kind, off.Name) {
			current.SwitchOn(off.Kind, off.Name)
		}
	}
	for _, off := range file.Off() {
		if !base.IsOff(off.Kind, off.Name) {
			current.SwitchOff(off.Kind, off.Name)
		}
	}
	for _, rejected := range file.Rejected {
		if !slices.Contains(base.Rejected, rejected) {
			current.Reject(catalog.Definition{Kind: rejected.Kind, Name: rejected.Name, Digest: rejected.Digest})
		}
	}
}
