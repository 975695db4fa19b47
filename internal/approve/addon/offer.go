package addon

import (
	"fmt"
	"os"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// An update that was held back never reaches its place. It is offered instead: it is kept as if it had been set aside,
// and so it waits, is put in place and is taken back like any other version.

// Offer takes the folders, by key, that hold the newest versions of some add-ons. It withdraws every other offer, and
// changes no place.
func (k Keeper) Offer(folders map[string]string) (Outcome, error) {
	return k.run(fmt.Sprint("offer", folders), func(r *round, s *Subject, p Place) (*version, error) {
		return r.offer(s, p, folders[s.Key])
	})
}

func (r *round) offer(s *Subject, p Place, folder string) (*version, error) {
	a, err := readAside(asideFolder(r.Home, p))
	if err != nil || folder == "" && !a.IsOffer {
		return nil, nil //nolint:nilerr // Settle and Detect tell of a damaged record
	}
	l, err := r.look(s, p)
	if err != nil || len(l.now.unapproved(s.Pins)) > 0 || l.aside.State == moving {
		return nil, nil //nolint:nilerr // what is in the place comes first
	}
	newest := newVersion()
	if folder != "" {
		if newest, err = (Place{Path: folder}).read(l.likely); err != nil {
			return nil, err
		}
		r.looked = append(r.looked, folder) // which is only ever replaced whole
	}
	a = l.aside
	if a.IsOffer && newest.digest() == l.incoming.digest() {
		return newest, nil
	}
	if a.IsOffer {
		earlier := a.copyOf("") // it can be fetched again
		if err := a.save(over); err != nil {
			return nil, err
		}
		_ = os.RemoveAll(earlier)
	}
	if len(newest.unapproved(s.Pins)) == 0 {
		return a.incoming(l.now), nil
	}
	if err := a.take(newest); err != nil {
		return nil, err
	}
	a.IsOffer, r.hasWritten = true, true
	return newest, a.hold(l.now)
}

// ReadFrom returns what the subject's files would be if its place held what a folder does.
func (s *Subject) ReadFrom(folder string) (catalog.Catalog, error) {
	v, err := Place{Path: folder}.read(func(name string) []catalog.Definition {
		return s.Pins.Pin(catalog.File, name).Forms()
	})
	if err != nil {
		return nil, err
	}
	return v.catalog(), nil
}
