package lock_test

import (
	"testing"

	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestAKeySplitsIntoItsNameAndScope(t *testing.T) {
	for _, want := range []struct {
		key         lock.Key
		name, scope string
	}{
		{"memory", "memory", ""},
		{"my-memory", "my-memory", ""},
		{"memory@project", "memory", "project"},
		{"memory@project-2", "memory", "project"},
		{"@acme/notes", "@acme/notes", ""},
		{"@acme/notes@user", "@acme/notes", "user"},
		{"notes@1.2@local-3", "notes@1.2", "local"},
		{"", "", ""},
	} {
		if name, scope := want.key.Name(), want.key.Scope(); name != want.name || scope != want.scope {
			t.Errorf("%q has the name %q and the scope %q, want %q and %q",
				want.key, name, scope, want.name, want.scope)
		}
	}
}

func TestOnlyTheSecondKeyOfAScopeGetsANumber(t *testing.T) {
	scoped := lock.ScopedKey("@acme/notes", "user")
	for n, want := range map[int]lock.Key{1: "@acme/notes@user", 2: "@acme/notes@user-2"} {
		if got := scoped.Numbered(n); got != want {
			t.Errorf("key %d is %q, want %q", n, got, want)
		}
	}
}

func TestAKeyIsCalledByItselfAndByItsName(t *testing.T) {
	const key = lock.Key("@acme/notes@user")
	for name, want := range map[string]bool{
		"@acme/notes@user": true, "@acme/notes": true, "": false, "@acme": false, "@acme/notes@project": false,
	} {
		if got := key.IsCalled(name); got != want {
			t.Errorf("IsCalled(%q) = %t, want %t", name, got, want)
		}
	}
}
