package review

import (
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/lock"
	"github.com/mcptack/mcptack/internal/report"
	"github.com/mcptack/mcptack/internal/signing"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/term"
)

// Sign signs a lock with the key that home names, and says what it signed. Person is nil if nobody is there.
func Sign(home store.Home, path string, person *term.Person, out io.Writer) error {
	key, err := home.Keys.Key(func(ssh.PublicKey) bool { return true })
	if err != nil {
		return err
	}
	var servers, pins int
	signed, err := home.SignLock(path, key, func(l *lock.Lock) error {
		if l.RequireTerminal && person == nil {
			return fmt.Errorf("cannot sign the lock %s: %w", path, term.ErrNoTerminal)
		}
		for _, server := range l.Servers {
			servers, pins = servers+1, pins+len(server.Catalog().All())
		}
		return nil
	})
	if err != nil {
		return err
	}
	fingerprint := signing.Fingerprint(key.Public)
	if !signed {
		fmt.Fprintf(out, "%s is signed by %s already.\n", report.Line(path), fingerprint)
		return nil
	}
	fmt.Fprintf(out, "Signed %s (%s of %s) with %s.\nThe signature is in %s. Keep the two files together.\n",
		report.Line(path), report.Count(pins, "pin"), report.Count(servers, "server"), fingerprint, report.Line(store.SignaturePath(path)))
	return home.AppendLog(store.Entry{Event: store.EventSigned, Lock: home.LockID(path), By: Me(), Text: fingerprint})
}
