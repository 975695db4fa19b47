package review

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Sign signs a lock with the key that home names, and says what it signed. Person is nil if nobody is there.
func Sign(home store.Home, path string, person *term.Person, out io.Writer) error {
	key, err := home.Keys.Key(func(ssh.PublicKey) bool { return true })
	if err != nil {
		return err
	}
	var servers, addons, pins int
	saved, err := home.SignLock(path, key, Me(), func(l *lock.Lock) error {
		if l.RequireTerminal && person == nil {
			return fmt.Errorf("cannot sign the lock %s: %w", path, term.ErrNoTerminal)
		}
		if before := home.LastSigned(path, key); before != nil && !agreesToEdits(person, before, l) {
			return fmt.Errorf("the lock %s was not signed", path)
		}
		for _, server := range l.Servers {
			if server.IsAddon() {
				addons++
			} else {
				servers++
			}
			pins += len(server.Catalog().All())
		}
		return nil
	})
	if err != nil {
		return err
	}
	fingerprint := signing.Fingerprint(key.Public)
	if !saved.Changed {
		fmt.Fprintf(out, "%s is signed by %s already.\n", escape.Line(path), fingerprint)
		return nil
	}
	subjects := report.Count(servers, "server")
	if addons > 0 {
		subjects += ", and of " + report.CountAddons(addons)
	}
	fmt.Fprintf(out, "Signed %s (%s of %s) with %s.\n", escape.Line(path), report.Count(pins, "pin"), subjects,
		fingerprint)
	fmt.Fprintf(out, "The signature is in %s. Keep the two files together.\n", escape.Line(store.SignaturePath(path)))
	if saved.Unlogged != nil {
		return fmt.Errorf("the lock is signed, but that is not in the log: %w", saved.Unlogged)
	}
	return nil
}

// agreesToEdits shows how a lock differs from what was signed last,
// so that nobody is talked into signing an edit unseen.
func agreesToEdits(person *term.Person, before []byte, l *lock.Lock) bool {
	after, err := l.Marshal()
	if err != nil {
		return false
	}
	if bytes.Equal(before, after) {
		return true
	}
	if person == nil {
		return false
	}
	fmt.Fprintln(person.Out, "The lock was edited since you last signed it:")
	for line := range strings.Lines(udiff.Unified("signed", "now", string(before), string(after))) {
		fmt.Fprintln(person.Out, "  "+escape.Line(strings.TrimSuffix(line, "\n")))
	}
	return person.Confirm("Sign these edits?")
}
