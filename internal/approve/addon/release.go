package addon

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A Held is a version that is set aside.
type Held struct {
	Lock, Key string
	Place     Place
	// Folder holds its files.
	Folder string

	version *version
}

// Has reports whether the version has exactly that file.
func (h Held) Has(def catalog.Definition) bool { return h.version.files[def.Name].Digest == def.Digest }

// asides returns the records that can be read, beside any error.
func asides(home store.Home) (all []*aside, err error) {
	folders, _ := os.ReadDir(home.Path("aside"))
	var failures []error
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		a, err := readAside(home.Path("aside", folder.Name()))
		failures = append(failures, err)
		if err == nil && a.Version > 0 {
			all = append(all, a)
		}
	}
	return all, errors.Join(failures...)
}

// AllHeld returns the versions that are set aside, of the places that are still there.
func AllHeld(home store.Home) (all []Held, err error) {
	records, err := asides(home)
	for _, a := range records {
		if a.isActive() {
			one := Held{Lock: a.Lock, Key: a.Key, Place: a.place(), Folder: a.copyOf(""), version: a.version}
			all = append(all, one)
		}
	}
	return all, err
}

func (a *aside) isActive() bool {
	_, err := os.Lstat(a.Path)
	return a.State == moving || a.State == held && (err == nil || len(a.Left) == 0)
}

// Follow is for after a decision. It settles the locks under which anything was ever set aside, and so leaves alone the
// files of a person who has no hook for them.
func Follow(m *agent.Machine, home store.Home, lockPath string) (Outcome, error) {
	records, _ := asides(home) // Settle tells of one that matters
	isOfLock := func(a *aside) bool { return a.Lock == home.LockID(lockPath) }
	records = slices.DeleteFunc(records, func(a *aside) bool { return !isOfLock(a) })
	if len(records) == 0 {
		return Outcome{}, nil
	}
	keeper := Keeper{Machine: m, Home: home, Lock: lockPath}
	return keeper.run("follow", func(r *round, s *Subject, p Place) (*version, error) {
		if slices.ContainsFunc(records, func(a *aside) bool { return a.Key == s.Key }) {
			return r.settle(s, p)
		}
		return nil, nil
	})
}

// Release puts the version in its place, approved or not. The subject is nil if no lock has it.
func (h Held) Release(home store.Home, s *Subject) error {
	var pins *lock.Server
	if s != nil {
		pins = s.Pins
	}
	return exclusively(home, func() error {
		l, err := lookAt(home, h.Place, pins)
		if err != nil || !l.aside.isActive() {
			return err
		}
		return l.aside.putInPlace(l.now, l.incoming, l.likely)
	})
}

// ForgetHolds removes the records that hold nothing, so that no later decision moves files. Copies stay.
func ForgetHolds(home store.Home) error {
	records, _ := asides(home) // AllHeld tells of one that is damaged
	var failures []error
	for _, a := range records {
		if !a.isActive() {
			failures = append(failures, os.Remove(filepath.Join(a.folder, recordName)))
		}
	}
	return errors.Join(failures...)
}
