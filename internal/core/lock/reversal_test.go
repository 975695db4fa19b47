package lock

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func someDefinition(r *rand.Rand) catalog.Definition {
	kind, text := oneOf(r, catalog.Kinds...), oneOf(r, "one", `two \ud800 <&>`, "[secret]")
	switch kind {
	case catalog.Instructions:
		text = `"` + text + `"`
	case catalog.Launch:
		text = fmt.Sprintf(`{"command":"%s"%s}`, text, oneOf(r, "", `,"recipe":2`))
	default:
		const form = `{"name":%[1]q,"uri":%[1]q,"uriTemplate":%[1]q,"description":"%s","big":12345678901234567890.50}`
		text = fmt.Sprintf(form, oneOf(r, "a", "b/c", "launch"), text)
	}
	return must(catalog.Parse(kind, []byte(text)))
}

// editAtRandom uses every way in which a lock can be changed.
func editAtRandom(r *rand.Rand, l *Lock) {
	key, def := oneOf(r, "ops", "notes@project"), someDefinition(r)
	server := l.Server(key)
	pin := server.Pin(def.Kind, def.Name)
	if pin == nil {
		pin = &Pin{}
	}
	oneOf(r,
		func() { _ = server.Approve(def) },
		func() { _ = server.Approve(def) },
		func() { _ = server.ApproveVariant(def) },
		func() { server.Reject(def) },
		func() { server.Reject(def) },
		func() { server.Unpin(def.Kind, def.Name) },
		func() { server.SwitchOff(def.Kind, def.Name) },
		func() { server.HoldDespiteFindings(def) },
		func() { pin.Hold = !pin.Hold },
		func() { server.Hold, server.Scope = !server.Hold, oneOf(r, "", "user") },
		func() { server.Package = oneOf(r, nil, &Package{Name: def.Name}) },
		func() { server.Behaviour = oneOf(r, nil, &Profile{Tools: map[string]Behaviour{def.Name: {}}}) },
		func() { delete(l.Servers, key) },
		func() { l.RequireTerminal = !l.RequireTerminal },
	)()
}

// change returns the reversal as it comes back from a file.
func change(l *Lock, edit func()) (reversal Reversal) {
	before := must(l.Form())
	edit()
	text := must(jsontree.Marshal(ReversalOf(before, must(l.Form()))))
	must(0, jsontree.Unmarshal(text, &reversal))
	return reversal
}

func TestChangesReversedInTurnGiveEachEarlierText(t *testing.T) {
	for seed := range uint64(40) {
		r, l := rand.New(rand.NewPCG(seed, 1)), New()
		var texts [][]byte
		var reversals []Reversal
		for range 25 {
			texts = append(texts, must(l.Marshal()))
			reversals = append(reversals, change(l, func() {
				for range 1 + r.IntN(3) {
					editAtRandom(r, l)
				}
			}))
			l = must(Parse(must(l.Marshal())))
		}
		for i, reversal := range slices.Backward(reversals) {
			if moved := reversal.Moved(must(l.Form())); len(moved) > 0 {
				t.Fatalf("seed %d, change %d: %v count as moved", seed, i, moved)
			}
			must(0, l.Reverse(reversal))
			if text := must(l.Marshal()); !bytes.Equal(text, texts[i]) {
				t.Fatalf("seed %d, change %d: got %s, want %s", seed, i, text, texts[i])
			}
		}
	}
}

func TestAReversalThatHasNotMovedTouchesOnlyItsOwnSlots(t *testing.T) {
	reversed := 0
	for seed := range uint64(250) {
		r, l := rand.New(rand.NewPCG(seed, 2)), New()
		for range 20 {
			editAtRandom(r, l)
		}
		first := must(l.Form())
		reversal := change(l, func() { editAtRandom(r, l) })
		for range 4 {
			editAtRandom(r, l)
		}
		if len(reversal) == 0 || len(reversal.Moved(must(l.Form()))) > 0 {
			continue
		}
		reversed++
		if got := change(l, func() { must(0, l.Reverse(reversal)) }).Slots(); !slices.Equal(got, reversal.Slots()) {
			t.Fatalf("seed %d: it changed %v, want %v", seed, got, reversal.Slots())
		}
		for _, slot := range ReversalOf(first, must(l.Form())).Slots() {
			if slices.Contains(reversal.Slots(), slot) {
				t.Fatalf("seed %d: %v is not as it was", seed, slot)
			}
		}
	}
	if reversed < 100 {
		t.Errorf("only %d reversals were tried", reversed)
	}
}

func TestAFieldOfALaterFormatHasItsSlots(t *testing.T) {
	before := Form{servers: map[string][]byte{"ops": []byte(`{"release":{"version":"1"}}`)}}
	const after = `{"noted":[{"kind":"tool","name":"a","why":"x"}],"release":{"version":"2"}}`
	reversal := ReversalOf(before, Form{servers: map[string][]byte{"ops": []byte(after)}})
	wanted := []Slot{{Server: "ops", Field: "release"}, {Server: "ops", Kind: catalog.Tool, Name: "a"}}
	if !slices.Equal(reversal.Slots(), wanted) {
		t.Fatalf("got the slots %v, want %v", reversal.Slots(), wanted)
	}
	got := must(jsontree.Marshal(must(withSteps([]byte(after), reversal))))
	if !bytes.Equal(got, before.servers["ops"]) {
		t.Errorf("reversed, the entry is %s", got)
	}
}

func TestAReversalKeepsNoPasswordOfAnOldLaunch(t *testing.T) {
	launch := func(argument string) catalog.Definition {
		return must(catalog.Parse(catalog.Launch, []byte(`{"command":"db","args":["`+argument+`"]}`)))
	}
	l := New()
	must(0, l.Server("db").Approve(launch("hunter2")))
	l.MaskOldLaunches(func(catalog.Definition) catalog.Definition { return launch("[secret]") })
	withPassword := must(l.Marshal())

	blocked := change(l, func() { l.Server("db").Reject(launch("other")) })
	must(0, l.Reverse(blocked))
	if !bytes.Equal(must(l.Marshal()), withPassword) {
		t.Error("a reversal that is not about the pin changed it, which an older program would take for a change")
	}
	l.MaskOldLaunches(func(catalog.Definition) catalog.Definition { return launch("[secret]") })
	for _, edit := range []func(){func() { _ = l.Server("db").Approve(launch("new")) }, func() { clear(l.Servers) }} {
		kept := string(must(jsontree.Marshal(change(l, edit))))
		if strings.Contains(kept, "hunter2") || !strings.Contains(kept, `"db"`) {
			t.Errorf("the reversal is %s", kept)
		}
	}
}
