package hook

import (
	"testing"

	"github.com/mcptack/mcptack/internal/core/guard"
)

func TestDecide(t *testing.T) {
	// Each case gives the outcome with no flag, with --strict, and with --on-change warn, strict or not.
	cases := []struct {
		name                string
		facts               facts
		plain, strict, warn outcome
	}{
		{"not MCP", facts{status: guard.Unchecked}, pass, pass, pass},
		{"not MCP, damaged lock", facts{uncheckable: true, status: guard.Unchecked}, pass, pass, pass},
		{
			"damaged lock, all servers guarded",
			facts{mcp: true, uncheckable: true, allGuarded: true, status: guard.Unchecked},
			pass, pass, pass,
		},
		{
			"damaged lock, only this server guarded",
			facts{mcp: true, uncheckable: true, guarded: true, status: guard.Unchecked},
			refuseUncheckable, refuseUncheckable, pass,
		},
		{
			"damaged lock",
			facts{mcp: true, uncheckable: true, status: guard.Unchecked},
			refuseUncheckable, refuseUncheckable, passAndLog,
		},
		{
			"damaged sighting",
			facts{mcp: true, uncheckable: true, status: guard.Pinned},
			refuseUncheckable, refuseUncheckable, pass,
		},
		{"pinned", facts{mcp: true, status: guard.Pinned}, pass, pass, pass},
		{"equivalent", facts{mcp: true, status: guard.Equivalent}, pass, pass, pass},
		{"changed, guarded", facts{mcp: true, guarded: true, status: guard.Changed}, pass, pass, pass},
		{"not pinned, guarded", facts{mcp: true, guarded: true, status: guard.Unchecked}, pass, pass, pass},
		{"not pinned", facts{mcp: true, status: guard.Unchecked}, passAndLog, refuseNotPinned, passAndLog},
		{
			"on none of the guarded servers",
			facts{mcp: true, allGuarded: true, status: guard.Unchecked},
			passAndLog, refuseNotPinned, passAndLog,
		},
		{"changed", facts{mcp: true, status: guard.Changed}, refuseChanged, refuseChanged, passAndLog},
		{"added", facts{mcp: true, status: guard.Added}, refuseChanged, refuseChanged, passAndLog},
		{"never seen", facts{mcp: true, status: guard.Unknown}, refuseChanged, refuseChanged, passAndLog},
		{"a sign-in", facts{mcp: true, signIn: true, status: guard.Unknown}, pass, pass, pass},
		{"switched off", facts{mcp: true, status: guard.Off}, refuseAsDecided, refuseAsDecided, refuseAsDecided},
		{"switched off, guarded", facts{mcp: true, guarded: true, status: guard.Off}, pass, pass, pass},
		{
			"launch kept blocked, damaged sighting",
			facts{mcp: true, uncheckable: true, status: guard.LaunchBlocked},
			refuseAsDecided, refuseAsDecided, refuseAsDecided,
		},
		{"ambiguous", facts{mcp: true, status: guard.Ambiguous}, refuseChanged, refuseChanged, passAndLog},
	}
	for _, c := range cases {
		with := func(strict, warn bool) outcome {
			f := c.facts
			f.strict, f.warn = strict, warn
			return decide(f)
		}
		got := [4]outcome{with(false, false), with(true, false), with(false, true), with(true, true)}
		if want := [4]outcome{c.plain, c.strict, c.warn, c.warn}; got != want {
			t.Errorf("%s: got %v, want %v", c.name, got, want)
		}
	}
}
