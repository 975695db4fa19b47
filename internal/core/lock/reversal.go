package lock

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A Form is a lock as its file has it at one moment, without what every save may change: the serial and the version.
// It holds no password that MaskOldLaunches has found, so a Reversal never keeps one or puts one back.
type Form struct {
	own     []byte
	servers map[string][]byte
}

// Form returns the lock's form, which later changes to the lock leave alone.
func (l *Lock) Form() (form Form, err error) {
	form.servers = map[string][]byte{}
	for key, server := range l.Servers {
		if form.servers[key], err = server.withoutPasswords().MarshalEntry(); err != nil {
			return Form{}, err
		}
	}
	bare := *l
	bare.Servers, bare.Serial = nil, 0
	form.own, err = bare.Marshal()
	return form, err
}

func (s *Server) withoutPasswords() *Server {
	if !s.HoldsPassword() {
		return s
	}
	masked, launch := *s, *s.Launch()
	launch.unmasked = nil
	masked.pins = maps.Clone(s.pins)
	masked.pins[catalog.Launch] = map[string]*Pin{string(catalog.Launch): &launch}
	return &masked
}

// fields returns nil for a server that the lock lacks, and the lock's own fields for "".
func (f Form) fields(server string) fields {
	text := f.servers[server]
	if server == "" {
		text = f.own
	}
	all, _ := fieldsOf(text) // Form wrote it
	return all
}

// A Reversal takes one change to a lock back, and leaves every other slot as it is by then. Its steps are sorted.
type Reversal []Step

// A Step is the part of a Reversal that is about one slot.
type Step struct {
	Slot
	// After is the digest of all that the change left in the slot, or "" if it left nothing.
	After catalog.Digest `json:"after,omitzero"`
	// Before holds the slot's earlier share of each field that changed, or null where it had none.
	// For a whole server, it is that server's entry, or nil if the change added the server.
	Before map[string]jsontext.Value `json:"before,omitzero"`
}

var null = jsontext.Value("null")

// ReversalOf returns what takes back the change from one form to another.
func ReversalOf(before, after Form) Reversal {
	reversal := stepsWithin("", before.fields(""), after.fields(""))
	for key := range keysOfBoth(before.servers, after.servers) {
		if bytes.Equal(before.servers[key], after.servers[key]) {
			continue
		}
		was, is := before.fields(key), after.fields(key)
		if was == nil || is == nil {
			reversal = append(reversal, Step{Slot{Server: key}, is.digest(), was})
		} else {
			reversal = append(reversal, stepsWithin(key, was, is)...)
		}
	}
	slices.SortFunc(reversal, func(a, b Step) int { return compareSlots(a.Slot, b.Slot) })
	return reversal
}

func stepsWithin(server string, before, after fields) (steps []Step) {
	was, is := before.split(server), after.split(server)
	for slot := range keysOfBoth(was, is) {
		changed := fields{}
		for field := range keysOfBoth(was[slot], is[slot]) {
			switch share := was[slot][field]; {
			case share == nil:
				changed[field] = null
			case !bytes.Equal(share, is[slot][field]):
				changed[field] = share
			}
		}
		if len(changed) > 0 {
			steps = append(steps, Step{slot, is[slot].digest(), changed})
		}
	}
	return steps
}

func keysOfBoth[Map ~map[Key]Value, Key comparable, Value any](a, b Map) Map {
	both := Map{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

// Slots returns the slots that the change was about.
func (r Reversal) Slots() []Slot {
	slots := make([]Slot, len(r))
	for i, step := range r {
		slots[i] = step.Slot
	}
	return slots
}

// byServer returns the steps about each server, and under "" those about the lock's own fields.
func (r Reversal) byServer() map[string][]Step {
	steps := map[string][]Step{}
	for _, step := range r {
		steps[step.Server] = append(steps[step.Server], step)
	}
	return steps
}

// Moved returns the slots that are no longer as the change left them, sorted.
func (r Reversal) Moved(now Form) (moved []Slot) {
	for server, steps := range r.byServer() {
		entry := now.fields(server)
		slots := entry.split(server)
		slots[Slot{Server: server}] = entry
		for _, step := range steps {
			serverIsGone := entry == nil && !step.IsServer()
			if serverIsGone || slots[step.Slot].digest() != step.After {
				moved = append(moved, step.Slot)
			}
		}
	}
	slices.SortFunc(moved, compareSlots)
	return moved
}

// Reverse puts back what the lock held, whether or not it has Moved. Call MaskOldLaunches again afterwards.
// After an error, the lock must not be saved.
func (l *Lock) Reverse(r Reversal) error {
	for key, steps := range r.byServer() {
		var err error
		switch first := steps[0]; {
		case key == "":
			err = l.reverseOwn(steps)
		case !first.IsServer():
			err = l.reverseWithin(key, steps)
		case first.Before == nil:
			delete(l.Servers, key)
		default:
			err = l.setServer(key, first.Before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Lock) reverseOwn(steps []Step) error {
	bare := *l
	bare.Servers = nil
	text, err := bare.Marshal()
	if err != nil {
		return err
	}
	own, err := withSteps(text, steps)
	if err != nil {
		return err
	}
	if text, err = jsontree.Marshal(own); err != nil {
		return err
	}
	reversed, err := Parse(text)
	if err != nil {
		return err
	}
	reversed.Servers, reversed.Serial = l.Servers, l.Serial
	*l = *reversed
	return nil
}

func (l *Lock) reverseWithin(key string, steps []Step) error {
	text, err := l.Server(key).MarshalEntry()
	if err != nil {
		return err
	}
	entry, err := withSteps(text, steps)
	if err != nil {
		return err
	}
	return l.setServer(key, entry)
}

// setServer reads an entry as strictly as Parse does.
func (l *Lock) setServer(key string, entry fields) error {
	var file *serverFile
	text, err := jsontree.Marshal(entry)
	if err := cmp.Or(err, jsontree.Unmarshal(text, &file, json.RejectUnknownMembers(true))); err != nil {
		return jsontree.Explain(text, err)
	}
	server, err := file.server()
	if err == nil {
		l.Servers[key] = server
	}
	return err
}

// withSteps returns the fields of an object once the steps, which are all about that object, are taken.
func withSteps(object []byte, steps []Step) (fields, error) {
	all, err := fieldsOf(object)
	if err != nil {
		return nil, err
	}
	touched := map[string]map[Slot]jsontext.Value{}
	for _, step := range steps {
		for field, share := range step.Before {
			if touched[field] == nil {
				touched[field] = sharesOf(step.Server, field, all[field])
			}
			touched[field][step.Slot] = share
			if bytes.Equal(share, null) {
				delete(touched[field], step.Slot)
			}
		}
	}
	for field, shares := range touched {
		if len(shares) == 0 {
			delete(all, field)
		} else if all[field], err = join(field, shares); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Forms returns the variants that a definition can match, which a launch's twin is not. A nil *Pin has none.
func (p *Pin) Forms() []catalog.Definition {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Variants), func(variant catalog.Definition) bool {
		return variant.Kind == catalog.Launch && recipeOf(variant) == twinRecipe
	})
}
