package guard_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
)

func TestDecide(t *testing.T) {
	with := func(members string) string { return strings.Replace(uptime, `"name"`, members+`,"name"`, 1) }
	schema := func(members string) string { return strings.Replace(uptime, `"type"`, members+`,"type"`, 1) }
	const pin, live, nothing = "the pin", "the live one", "nothing"
	for _, c := range []struct {
		name, live          string
		status              guard.Status
		shown               string
		runsBlock, runsHold bool
	}{
		{"pinned", uptime, guard.Pinned, live, true, true},
		{"equivalent", with(`"annotations":{"readOnlyHint":false}`), guard.Equivalent, pin, true, true},
		{"wording", rewritten, guard.Changed, pin, false, true},
		{"compatible", schema(`"properties":{"unit":{"type":"string"}}`), guard.Changed, pin, false, true},
		{"a safer hint", with(`"annotations":{"destructiveHint":false}`), guard.Changed, pin, false, true},
		{"breaking", schema(`"required":["unit"]`), guard.Changed, pin, false, false},
		{
			"a safer hint and an unknown one", with(`"annotations":{"readOnlyHint":true,"x":1}`),
			guard.Changed, pin, false, false,
		},
		{"_meta", with(`"_meta":{"a":1}`), guard.Changed, pin, false, false},
		{"ambiguous", with(`"description":"Uptime."`), guard.Ambiguous, pin, false, false},
		{"added", strings.Replace(uptime, "uptime", "other", 1), guard.Added, nothing, false, false},
		{"removed", "", guard.Removed, nothing, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			pins, name := pinsOf(t, uptime), "uptime"
			var def *catalog.Definition
			if c.live != "" {
				def = toolOf(t, c.live)
				name = def.Name
			}
			approved := pins.Pin(catalog.Tool, "uptime").Approved()
			shown := map[string]*catalog.Definition{pin: approved, live: def}[c.shown]
			want := guard.Verdict{Status: c.status, Show: shown, Runs: c.runsBlock}
			if got := guard.Decide(pins, guard.Block, catalog.Tool, name, def); got != want {
				t.Errorf("block: got %+v, want %+v", got, want)
			}
			got := guard.Decide(pins, guard.Hold, catalog.Tool, name, def)
			if got.Show != shown || got.Runs != c.runsHold {
				t.Errorf("hold: got %+v", got)
			}
			got = guard.Decide(pins, guard.Warn, catalog.Tool, name, def)
			if got.Show != def || !got.Runs || got.Status != c.status {
				t.Errorf("warn: got %+v", got)
			}
			if got := guard.Decide(nil, guard.Hold, catalog.Tool, name, def); got.Show != nil || got.Runs {
				t.Errorf("with no pins: got %+v", got)
			}
		})
	}
}

func TestDecideFollowsWhatAPersonChose(t *testing.T) {
	live := toolOf(t, rewritten)
	v := guard.Decide(pinsOf(t, uptime, rewritten), guard.Block, catalog.Tool, "uptime", live)
	if v.Show != live || !v.Runs {
		t.Errorf("a second variant: %+v", v)
	}
	pins := pinsOf(t, uptime)
	pins.Pin(catalog.Tool, "uptime").Hold = true
	v = guard.Decide(pins, guard.Block, catalog.Tool, "uptime", live)
	if v.Status != guard.Held || v.Show == live || !v.Runs {
		t.Errorf("held: %+v", v)
	}
	pins.Reject(*live)
	if v := guard.Decide(pins, guard.Hold, catalog.Tool, "uptime", live); v.Runs {
		t.Errorf("held, but this text was rejected: %+v", v)
	}
}
