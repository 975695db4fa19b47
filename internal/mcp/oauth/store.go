package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

const formatVersion = 1

// Store keeps logins. Each has a file in Dir, which holds either the login or the word that the keyring does.
// So a server without a login never causes a visit to the keyring, which can be slow and can prompt.
type Store struct {
	Dir     string
	Keyring Keyring // nil keeps everything in files
}

// NewStore returns the store of a home folder.
func NewStore(home string) Store {
	return Store{Dir: filepath.Join(home, "logins"), Keyring: SystemKeyring()}
}

// record is the content of a login's file.
type record struct {
	Version int `json:"version"`
	// Revision is new with every write, which tells running guards to read the keyring again.
	Revision string `json:"revision"`
	// Account names the keyring entry, if there is one.
	Account string `json:"keyring,omitzero"`
	Login   *Login `json:"login,omitzero"`
}

// entry is the place of one server's login.
type entry struct {
	Store
	path string
}

func (s Store) entry(server *url.URL) entry {
	// The query counts: it may choose a tenant.
	sum := sha256.Sum256([]byte(canonical(server) + "?" + server.RawQuery))
	return entry{s, filepath.Join(s.Dir, hex.EncodeToString(sum[:16])+".json")}
}

// lock keeps other processes from changing the login. A refresh token can be used only once,
// and an authorization server that sees it twice may end the login for everyone.
func (e entry) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(e.Dir, store.PrivateDir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	lock := flock.New(e.path+".lock", flock.SetPermissions(store.PrivateFile))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

var errNewerFormat = errors.New("was written by a newer mcptack; upgrade this one")

// read returns the zero record if there is no login.
func (e entry) read() (record, error) {
	data, err := textfile.Read(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	r, err := parseRecord(data)
	if err != nil {
		return record{}, fmt.Errorf("the stored login %s %w", e.path, err)
	}
	return r, nil
}

func parseRecord(data []byte) (record, error) {
	var r record
	err := json.Unmarshal(data, &r)
	switch {
	case r.Version > formatVersion:
		return record{}, errNewerFormat
	case err != nil, r.Version != formatVersion, r.Revision == "", (r.Login == nil) == (r.Account == ""):
		return record{}, errors.New("is damaged; run mcptack login again")
	}
	return r, nil
}

// open returns the login that a record holds or points to, or nil.
func (e entry) open(r record) (*Login, error) {
	if r.Account == "" {
		return r.Login, nil
	}
	secret, err := "", errors.New("it is turned off")
	if e.Keyring != nil {
		secret, err = e.Keyring.Get(r.Account)
	}
	if errors.Is(err, ErrNotInKeyring) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the login is in the system keyring, which cannot be read (%w); "+
			"unlock it, or log in again with %s=off", err, KeyringVariable)
	}
	var login Login
	if json.Unmarshal([]byte(secret), &login) != nil {
		return nil, errors.New("the login in the system keyring is damaged; run mcptack login again")
	}
	return &login, nil
}

// save replaces the login. The caller holds the lock.
func (e entry) save(login *Login, tryKeyring bool) (record, error) {
	old, err := e.read()
	if errors.Is(err, errNewerFormat) {
		return record{}, err
	}
	r := record{Version: formatVersion, Revision: rand.Text(), Login: login}
	if tryKeyring && e.Keyring != nil {
		account := old.Account
		if account == "" {
			account = rand.Text() // not the file's name, which another home folder would share
		}
		if secret, err := json.Marshal(login); err == nil && e.Keyring.Set(account, string(secret)) == nil {
			r.Account, r.Login = account, nil
		}
	}
	data, err := jsontree.MarshalIndent(r)
	if err != nil {
		return record{}, err
	}
	_ = os.Chmod(e.path, store.PrivateFile) // a file that is replaced keeps its mode
	if err := store.WriteFile(e.path, data, store.PrivateFile); err != nil {
		return record{}, fmt.Errorf("cannot store the login: %w", err)
	}
	if old.Account != "" && r.Account == "" && e.Keyring != nil {
		_ = e.Keyring.Delete(old.Account) // superseded, and this keyring has just failed us
	}
	return r, nil
}

// remove forgets the login. The caller holds the lock.
func (e entry) remove(r record) error {
	if r.Account != "" {
		err := errors.New("it is turned off")
		if e.Keyring != nil {
			err = e.Keyring.Delete(r.Account)
		}
		if err != nil && !errors.Is(err, ErrNotInKeyring) {
			return fmt.Errorf("cannot remove the login from the system keyring: %w", err)
		}
	}
	return os.Remove(e.path)
}
