package store

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// signedLock is a lock that pins ops/uptime as "one", with a home that requires its signature and can make it.
type signedLock struct {
	*testkit.Env
	home Home
	path string
}

func newSignedLock(t *testing.T) *signedLock {
	env := testkit.New(t)
	key, signers := env.SSHKey("ada")
	home := Home{Dir: env.Path("~/.mcptack"), Signers: signers, Keys: &signing.Keyring{File: key}}
	s := &signedLock{env, home, env.Path("team.lock")}
	testkit.Check(t, s.approve(s.home, "one"))
	return s
}

func (s *signedLock) approve(home Home, description string) error {
	def, err := catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", description)))
	if err == nil {
		_, err = home.UpdateLock(s.path, func(l *lock.Lock) ([]News, error) {
			return []News{{Entry: Entry{Event: EventPinned, Name: description}}}, l.Server("ops").Approve(def)
		})
	}
	return err
}

func (s *signedLock) sign(home Home) bool {
	s.T.Helper()
	key, err := home.Keys.Key(func(ssh.PublicKey) bool { return true })
	testkit.Check(s.T, err)
	saved, err := home.SignLock(s.path, key, "ada", func(*lock.Lock) error { return nil })
	testkit.Check(s.T, err)
	return saved.Changed
}

// saved returns a function that puts the lock and its signature back as they are now.
func (s *signedLock) saved() (restore func()) {
	text, signature := s.Read(s.path), s.Read(s.path+".sig")
	return func() { s.Write(s.path, text); s.Write(s.path+".sig", signature) }
}

func (s *signedLock) reader() *PinReader { return &PinReader{Home: s.home, Lock: s.path, Key: "ops"} }

// want checks every way of reading the lock, and any readers that were following it.
func (s *signedLock) want(outcome string, following ...*PinReader) {
	s.T.Helper()
	judge := func(pins *lock.Server, err error) {
		s.T.Helper()
		switch {
		case err != nil && (pins != nil || !errors.Is(err, ErrNotTrusted) || !strings.Contains(err.Error(), outcome)):
			s.T.Fatalf("got %v, want %q", err, outcome)
		case err == nil && pins.Pin(catalog.Tool, "uptime").Approved().Description() != outcome:
			s.T.Fatalf("got the pin %s, want %q", pins.Pin(catalog.Tool, "uptime").Approved().JSON, outcome)
		}
	}
	for _, reader := range append(following, s.reader()) {
		judge(reader.Pins())
	}
	if l, err := s.home.ReadLock(s.path); err != nil {
		judge(nil, err)
	} else {
		judge(l.Servers["ops"], nil)
	}
}

// follow returns a reader that has stopped reading the lock again for each call.
func (s *signedLock) follow() *PinReader {
	reader := s.reader()
	testkit.Eventually(s.T, "the lock to settle", func() bool {
		first, _ := reader.Pins()
		second, _ := reader.Pins()
		return first != nil && first == second
	})
	return reader
}

func TestEveryEditedByteOfASignedLockIsNoticed(t *testing.T) {
	s := newSignedLock(t)
	s.want("one")
	text := s.Read(s.path)
	for i := range len(text) {
		edited := []byte(text)
		edited[i] ^= 1
		s.Write(s.path, string(edited))
		s.want("edited after it was signed")
	}
}

func TestARunningReaderNoticesTheSignatureAndSigners(t *testing.T) {
	s := newSignedLock(t)
	restore, reader := s.saved(), s.follow()
	testkit.Check(t, os.Remove(s.path+".sig"))
	s.want("its signature is missing", reader)
	s.Write(s.path+".sig", "nonsense")
	s.want("signature file is damaged", reader)
	restore()
	s.want("one", reader)

	reader = s.follow()
	_, others := s.SSHKey("bob")
	s.Write(s.home.Signers, s.Read(others))
	s.want("is not in the signers file", reader)
}

func TestTheCacheIsNoWayRoundASignature(t *testing.T) {
	s := newSignedLock(t)
	anyone := Home{Dir: s.home.Dir}
	testkit.Check(t, s.approve(anyone, "forged")) // writes an index whose stamp is right
	view, err := anyone.ViewLock(s.path, lock.Selection{})
	if err != nil || view.Servers["ops"].Pin(catalog.Tool, "uptime").Approved().Description() != "forged" {
		t.Fatalf("the forged lock was not saved: %v", err)
	}
	s.want("edited after it was signed")
}

func TestAnOlderSignedLockCannotReplaceANewer(t *testing.T) {
	s := newSignedLock(t)
	rollBack := s.saved()
	old := s.Write("old.lock", s.Read(s.path))
	s.Write("old.lock.sig", s.Read(s.path+".sig"))

	elsewhere := s.home
	elsewhere.Dir = s.Path("colleague")
	testkit.Check(t, s.approve(elsewhere, "two"))
	reader := s.follow()
	rollBack()
	s.want("it is older than", reader)

	testkit.Check(t, errors.Join(os.Remove(s.path), os.Symlink(old, s.path)))
	s.want("it is older than", reader)

	testkit.Check(t, os.RemoveAll(s.home.Dir))
	if _, err := reader.Pins(); !errors.Is(err, ErrNotTrusted) {
		t.Errorf("a running reader forgot the serial with the home folder: %v", err)
	}
}

func TestSigningAnOldLockAgainBringsItBack(t *testing.T) {
	s := newSignedLock(t)
	rollBack := s.saved()
	testkit.Check(t, s.approve(s.home, "two"))
	rollBack()
	if !s.sign(s.home) || s.sign(s.home) {
		t.Error("want the first signing to sign, and the second to change nothing")
	}
	s.want("one")
}

func TestACRLFCheckoutVerifies(t *testing.T) {
	s := newSignedLock(t)
	for _, file := range []string{s.path, s.path + ".sig", s.home.Signers} {
		s.Write(file, strings.ReplaceAll(s.Read(file), "\n", "\r\n"))
	}
	s.want("one")
}

func TestACrashBetweenLockAndSignatureLosesNothing(t *testing.T) {
	for _, lockReplaced := range []bool{false, true} {
		s := newSignedLock(t)
		back := s.saved()
		elsewhere := s.home
		elsewhere.Dir = s.Path("crashed")
		testkit.Check(t, s.approve(elsewhere, "two"))
		text, signature := s.Read(s.path), s.Read(s.path+".sig")

		back()
		s.Write(s.path+".sig.new", signature)
		if lockReplaced {
			s.Write(s.path, text)
			s.want("two")
		} else {
			s.want("one")
		}
		testkit.Check(t, s.approve(s.home, "three"))
		s.want("three")
		if s.Read(s.path+".sig.new") != "" {
			t.Error("the pending signature was left behind")
		}
	}
}

func TestReadersSeeNoGapWhileALockIsSigned(t *testing.T) {
	s := newSignedLock(t)
	var done atomic.Bool
	var readers sync.WaitGroup
	readers.Go(func() {
		for reader := s.reader(); !done.Load(); {
			if _, err := reader.Pins(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for i := range 30 {
		if err := s.approve(s.home, strings.Repeat("x", i)); err != nil {
			t.Error(err)
		}
	}
	done.Store(true)
	readers.Wait()
}

func TestAChangeNeverSignsWhatWasSlippedIn(t *testing.T) {
	s := newSignedLock(t)
	noSigners := Home{Dir: s.home.Dir, Keys: s.home.Keys}
	testkit.Check(t, s.approve(noSigners, "two")) // its own signature is enough to go on from
	s.want("two")

	edited := strings.Replace(s.Read(s.path), "two", "owt", 1)
	s.Write(s.path, edited)
	for _, home := range []Home{s.home, noSigners} {
		if err := s.approve(home, "three"); !errors.Is(err, ErrNotTrusted) || s.Read(s.path) != edited {
			t.Errorf("an edited lock was changed: %v", err)
		}
	}

	otherKey, _ := s.SSHKey("bob")
	s.sign(Home{Dir: s.home.Dir, Keys: &signing.Keyring{File: otherKey}})
	if err := s.approve(noSigners, "three"); err == nil || !strings.Contains(err.Error(), "another key") {
		t.Errorf("a stranger's signature was taken over: %v", err)
	}
}

func TestALockThatMustBeSignedIsNotSavedUnsigned(t *testing.T) {
	s := newSignedLock(t)
	keyless := s.home
	keyless.Keys = nil
	if err := s.approve(keyless, "two"); err == nil {
		t.Error("it was saved with no key")
	}
	s.want("one")
}

func TestTheMachinesSignersCannotBeWidened(t *testing.T) {
	s := newSignedLock(t)
	adminKey, adminSigners := s.SSHKey("admin")
	owned := true
	machineSigners, onlyAdminWrites = func() string { return adminSigners }, func(string) bool { return owned }
	t.Cleanup(func() { machineSigners, onlyAdminWrites = signing.MachineSigners, signing.OnlyAdminWrites })
	s.want("is not in the signers file " + adminSigners)

	s.home.Signers, s.home.Keys = "", &signing.Keyring{File: adminKey}
	s.want("is not in the signers file " + adminSigners)
	s.sign(s.home)
	s.want("one")

	owned = false
	s.want("must belong to root")
}

func TestTheFrozenRecordOfASerial(t *testing.T) {
	s := newSignedLock(t)
	frozen, err := os.ReadFile("testdata/serial-v1.json")
	testkit.Check(t, err)
	s.Write(s.home.serialPath(s.path), string(frozen))
	s.want("after 32503680000")

	s.Write(s.home.serialPath(s.path), "{")
	s.want("cannot be read")
	s.sign(s.home)
	s.want("one")
}
