package lock

import (
	"fmt"
	"strings"
)

// A Key names a server in a lock. It is the server's own name, or NAME@SCOPE when another server has that name,
// or NAME@SCOPE-2 and so on when that is taken too.
//
// A name may hold "@" itself, as "@acme/notes" does. So the scope starts at the last "@", and never at the first
// character.
type Key string

// ScopedKey returns NAME@SCOPE.
func ScopedKey(name, scope string) Key { return Key(name + "@" + scope) }

// Numbered returns the key for the nth server that has a scoped key's name and scope. The first has no number.
func (k Key) Numbered(n int) Key {
	if n <= 1 {
		return k
	}
	return Key(fmt.Sprintf("%s-%d", k, n))
}

// Name returns the key without its scope.
func (k Key) Name() string {
	name, _ := k.split()
	return name
}

// Scope returns the key's scope without its number, or "" if it has none.
func (k Key) Scope() string {
	_, suffix := k.split()
	scope, _, _ := strings.Cut(suffix, "-")
	return scope
}

// IsAddon reports whether the key is of the form that skills, plugins and instruction files have. Server.IsAddon is
// exact: a server may have any name, and Claude Code calls a plugin's server plugin:PLUGIN:SERVER.
func (k Key) IsAddon() bool {
	prefix, name, found := strings.Cut(string(k), ":")
	return found && (prefix == "skill" || prefix == "file" || prefix == "plugin" && !strings.Contains(name, ":"))
}

// IsCalled reports whether name stands for the key: as the whole key, or as the key without its scope.
func (k Key) IsCalled(name string) bool { return name == string(k) || name == k.Name() }

func (k Key) split() (name, suffix string) {
	at := strings.LastIndexByte(string(k), '@')
	if at <= 0 {
		return string(k), ""
	}
	return string(k[:at]), string(k[at+1:])
}
