package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Installers is how many package managers, or sandboxes, run at once.
const Installers = 4

// A Candidate is a release that no lock approves yet, and that is listed in place of a target's launch.
type Candidate struct {
	Release *lock.Release
	// MayRunScripts is set once whoever approves it has been told of its install scripts, and has not refused.
	MayRunScripts bool
}

// Request takes the target's launch apart. If it cannot be frozen, the error is a release.Unfreezable.
func (s *Set) Request(t *Target) (*release.Request, error) {
	if t.Unfreezable != "" {
		return nil, release.Unfreezable(t.Unfreezable)
	}
	return s.read(t)
}

func (s *Set) read(t *Target) (*release.Request, error) {
	switch {
	case t.typed == nil && len(t.Entries) == 0:
		return nil, release.Unfreezable("it is a saved catalog")
	case t.typed == nil && t.entry().URL != "": // whether or not its placeholders can be filled in
		return release.Read(transport.Endpoint{URL: t.entry().URL})
	}
	endpoint, err := s.Endpoint(t)
	if err != nil {
		return nil, err
	}
	return release.Read(endpoint)
}

// Frozen returns the approved release that runs in place of the target's launch, and that launch. Both are nil for a
// target that starts as its entry says, or not at all.
func (s *Set) Frozen(t *Target) (*release.Request, *lock.Release) {
	request, err := s.read(t)
	if err != nil {
		return nil, nil
	}
	pins, _ := s.releasesFor(t) // Copy reports that
	approved := request.Approved(pins)
	if approved == nil {
		return nil, nil
	}
	return request, approved
}

// releasesFor returns the pins that say what runs for the target, or nil. A command that was given no lock goes by the
// one that the entry's guard reads, or else by the personal one.
func (s *Set) releasesFor(t *Target) (*lock.Server, error) {
	if l := cmp.Or(s.Releases, s.lock); l != nil {
		return s.PinsOf(t, l), nil
	}
	own, err := readLock(s.Access.Home, s.Access.Signers, s.LockFile)
	if s.LockFile != "" || len(t.Entries) == 0 || t.entry().Guard == nil {
		return s.PinsOf(t, own), err
	}
	entry := t.entry()
	// If a checkout's launch may start because the personal lock approves it, the checkout must not choose its code.
	if !entry.Scope.IsOwn() && own != nil && s.isApproved(t, own) {
		return s.PinsOf(t, own), nil
	}
	file, folder := entry.GuardFiles()
	signers := cmp.Or(s.Access.Signers, entry.GuardPath(s.Machine, entry.Guard.Signers))
	guards, err := readLock(cmp.Or(folder, s.Access.Home), signers, file)
	return s.PinsOf(t, guards), err
}

// readLock takes "" for the usual folder and for the personal lock. A lock that is not there is nil, and no error.
func readLock(folder, signers, file string) (*lock.Lock, error) {
	home, err := store.FindHome(folder)
	if err != nil && file == "" {
		return nil, nil //nolint:nilerr // with no home folder there is no personal lock
	}
	home.Signers = signers
	l, err := home.ReadLock(cmp.Or(file, home.PersonalLock()))
	if errors.Is(err, store.ErrNoLock) {
		return nil, nil
	}
	return l, err
}

// Store returns the store that the set's releases are kept in.
func (s *Set) Store() (release.Store, error) {
	home, err := store.FindHome(s.Access.Home)
	return release.StoreIn(home), err
}

// Copy returns the release that runs for the target, fetching it if the store lacks it. The caller closes it. It is
// nil for a target that starts as its entry says.
func (s *Set) Copy(ctx context.Context, t *Target) (*release.Copy, error) {
	request, wanted, err := s.releaseToStart(t)
	if wanted == nil {
		return nil, err
	}
	releases, err := s.Store()
	if err != nil {
		return nil, err
	}
	fill := releases.Install
	if t.Candidate != nil && !t.Candidate.MayRunScripts {
		fill = releases.Fetch
	}
	copied, err := fill(ctx, request, wanted)
	if err != nil {
		return nil, Masked(request, fmt.Errorf("%s: %w", release.Label(wanted), err))
	}
	return copied, nil
}

// Install fills the store with a release that was approved for the target, and lets its install scripts run. It
// returns the store's sentences for the person.
func (s *Set) Install(ctx context.Context, t *Target, approved *lock.Release) (notes []string, err error) {
	copied, err := s.Copy(ctx, t.with(Candidate{Release: approved, MayRunScripts: true}))
	if copied == nil {
		return nil, err
	}
	copied.Close()
	return copied.Notes, nil
}

// ListCandidate lists a release with the target's own variables and prefix. The target stays as it is.
func (s *Set) ListCandidate(ctx context.Context, t *Target, c Candidate, how Probing) (catalog.Catalog, error) {
	trial := t.with(c)
	if err := s.TryProbe(ctx, []*Target{trial}, how)[trial]; err != nil {
		return nil, err
	}
	return trial.Catalog, nil
}

// with returns a copy of the target that starts a candidate, and has not been listed.
func (t *Target) with(c Candidate) *Target {
	trial := *t
	trial.Catalog, trial.Candidate = catalog.Catalog{}, &c
	return &trial
}

// Masked keeps a launch's secrets out of an error.
func Masked(request *release.Request, err error) error {
	return quote.Edit(err, request.Endpoint.Secrets().Mask)
}

// releaseToStart returns no release for a target that starts as its entry says, and an error for one that may not.
func (s *Set) releaseToStart(t *Target) (*release.Request, *lock.Release, error) {
	request, unfreezable := s.read(t)
	if t.Candidate != nil && unfreezable == nil {
		return request, t.Candidate.Release, nil
	}
	pins, lockErr := s.releasesFor(t)
	switch {
	case unfreezable == nil && lockErr != nil:
		return nil, nil, fmt.Errorf("%w: %w", guard.ErrLockUnusable, lockErr)
	case unfreezable == nil && request.Approved(pins) != nil:
		return request, request.Approved(pins), nil
	case len(t.Entries) > 0 && t.entry().DiffersInVersion(pins):
		return nil, nil, errors.New("it is frozen, but no release fits its launch with the placeholders filled in")
	}
	return nil, nil, nil
}

// Runnable is Endpoint for whatever starts the server: it has a frozen one's release in place of the launch. It may
// fetch that release, which is no part of the server's time to start. Call done once the server has ended.
func (s *Set) Runnable(ctx context.Context, t *Target) (endpoint transport.Endpoint, done func(), err error) {
	copied, err := s.Copy(ctx, t)
	if copied != nil {
		t.notes = copied.Notes
		return copied.Endpoint, copied.Close, nil
	}
	if err == nil {
		t.notes = s.HandBack(ctx, t)
		endpoint, err = s.Endpoint(t)
	}
	return endpoint, func() {}, err
}

// HandBack lets a launch that was frozen once find its data again. It returns sentences for the person.
func (s *Set) HandBack(ctx context.Context, t *Target) []string {
	request, unfreezable := s.read(t)
	releases, noHome := s.Store()
	if unfreezable != nil || noHome != nil {
		return nil
	}
	return releases.HandBack(ctx, request)
}

// NotesOf returns what the store has to say of a copy, which may be nil.
func NotesOf(key string, copied *release.Copy) (notes []report.Problem) {
	if copied == nil {
		return nil
	}
	for _, note := range copied.Notes {
		notes = append(notes, report.Problem{Server: key, Message: note})
	}
	return notes
}

// WhyUnfreezable returns the reason that an error of Request gives, or "" for any other error.
func WhyUnfreezable(err error) string {
	why, _ := errors.AsType[release.Unfreezable](err)
	return string(why)
}
