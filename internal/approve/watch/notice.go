package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// maxServers is how many a notice names.
const maxServers = 5

// Notice tells of changes, or else of updates. It quotes no description: whatever shows it may render markup, or feed
// a model.
type Notice struct {
	Title string
	// Lines has one for each server, and then what to do.
	Lines   []string
	Changes []NoticedChange
	Updates []NoticedUpdate
}

// NoticedChange is a change without its text.
type NoticedChange struct {
	Server string       `json:"server"`
	Kind   catalog.Kind `json:"kind"`
	Name   string       `json:"name"`
	Change drift.Type   `json:"change"`
	Class  drift.Class  `json:"class,omitzero"`
}

// NewNotice sums up items, which are sorted by server.
func NewNotice(items []*review.Item) Notice {
	var changes []NoticedChange
	for _, item := range items {
		changes = append(changes, NoticedChange{
			Server: plainName(item.Server),
			Kind:   item.Kind,
			Name:   plainName(item.Name),
			Change: item.Type,
			Class:  item.Class,
		})
	}
	return noticeOf(changes)
}

func noticeOf(changes []NoticedChange) Notice {
	const maxNamed = 3
	notice := Notice{Title: "mcptack: " + report.Count(len(changes), "change") + " to review", Changes: changes}
	var servers []string
	phrases := map[string][]string{}
	for _, change := range changes {
		if phrases[change.Server] == nil {
			servers = append(servers, change.Server)
		}
		phrases[change.Server] = append(phrases[change.Server], change.phrase())
	}
	for _, server := range servers[:min(len(servers), maxServers)] {
		all := phrases[server]
		if len(all) > maxNamed {
			all = append(all[:maxNamed], report.Number(len(all)-maxNamed)+" more")
		}
		notice.Lines = append(notice.Lines, server+": "+strings.Join(all, ", "))
	}
	if len(servers) > maxServers {
		notice.Lines = append(notice.Lines, "and "+report.Count(len(servers)-maxServers, "more server"))
	}
	notice.Lines = append(notice.Lines, "Run mcptack decide in your terminal.")
	return notice
}

func (c NoticedChange) phrase() string {
	switch {
	case c.Kind == catalog.Launch && c.Change == drift.Added:
		return "a new server"
	case c.Kind == catalog.File:
		return "its files changed"
	case c.Kind.Single():
		return "its " + string(c.Kind) + " changed"
	case c.Change == drift.Added:
		return "new " + report.KindName(c.Kind) + " " + c.Name
	}
	return fmt.Sprintf("%s changed (%s)", c.Name, c.Class)
}

// plainName leaves nothing that could be markup, an escape, a link or a mention.
func plainName(name string) string {
	const longest = 64
	plain := []rune(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '·'
	}, name))
	if len(plain) > longest {
		return string(plain[:longest]) + "…"
	}
	return string(plain)
}

// Channel is somewhere that notices go.
type Channel interface {
	// ID tells it from other channels, and is not stored as it stands.
	ID() string
	Send(ctx context.Context, notice Notice) error
}

// ledger remembers which changes of one lock were sent where, as an empty file for each,
// so that of any number of guards and watchers exactly one tells of a change.
type ledger struct{ dir string }

func ledgerOf(home store.Home, lockID string) ledger {
	return ledger{home.NoticeDir(lockID)}
}

func markPrefix(item *review.Item) string { return store.NoticePrefix(item.Server, item.New) }

// tell sends the items that the channel has not had yet. After a failure they are due again.
func (l ledger) tell(ctx context.Context, channel Channel, items []*review.Item) error {
	var news []*review.Item
	var marks []string
	for _, item := range items {
		_ = os.MkdirAll(l.dir, store.PrivateDir) // if marks cannot be made, telling twice beats never
		mark := filepath.Join(l.dir, markPrefix(item)+"."+store.ShortHash(channel.ID()))
		file, err := os.OpenFile(mark, os.O_CREATE|os.O_EXCL|os.O_WRONLY, store.PrivateFile)
		if err == nil {
			_ = file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			news = append(news, item)
			marks = append(marks, mark)
		}
	}
	if len(news) == 0 {
		return nil
	}
	err := channel.Send(ctx, NewNotice(news))
	if err != nil {
		for _, mark := range marks {
			_ = os.Remove(mark)
		}
	}
	return err
}

// marks lists those of some servers, or of all if none is named.
func (l ledger) marks(servers []string) []string {
	entries, _ := os.ReadDir(l.dir)
	var names []string
	for _, entry := range entries {
		owns := func(server string) bool { return strings.HasPrefix(entry.Name(), store.ShortHash(server)) }
		if len(servers) == 0 || slices.ContainsFunc(servers, owns) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// worthTelling spares a person at a desktop the changes that run under a hold. Other channels keep a record.
func worthTelling(channel Channel, items []*review.Item) []*review.Item {
	desktop, interrupts := channel.(Desktop)
	if !interrupts {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item *review.Item) bool { return item.IsQuiet(desktop.policy) })
}

// Announce tells each channel of what waits for review in a lock, or for some servers of it, and was not told before.
// Changes that no longer wait are forgotten, so that one that comes back is news again.
func Announce(ctx context.Context, home store.Home, lockID string, servers []string, channels ...Channel) []error {
	return announce(ctx, review.Machine{Home: home}.OnThisMachine(), lockID, servers, channels...)
}

func announce(ctx context.Context, state review.State, lockID string, servers []string, channels ...Channel) []error {
	home, _ := review.HomeOf(state)
	l := ledgerOf(home, lockID)
	marks := l.marks(servers) // first, or another process's newer mark would pass for an old one
	snapshot := review.Load(state, review.Scope{Locks: []string{lockID}, Servers: servers})
	items := slices.DeleteFunc(snapshot.Waiting(), func(item *review.Item) bool {
		return len(servers) > 0 && !slices.Contains(servers, item.Server)
	})
	waiting := map[string]bool{}
	for _, item := range items {
		waiting[markPrefix(item)] = true
	}
	for _, mark := range marks {
		if prefix, _, _ := strings.Cut(mark, "."); !waiting[prefix] && len(snapshot.Problems) == 0 {
			_ = os.Remove(filepath.Join(l.dir, mark))
		}
	}
	var failures []error
	for _, channel := range channels {
		if err := l.tell(ctx, channel, worthTelling(channel, items)); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}
