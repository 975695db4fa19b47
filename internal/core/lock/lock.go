// Package lock holds what a person approved, and its file format. docs/formats/lock.md specifies both.
package lock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// Lock is a set of pinned servers.
type Lock struct {
	// RequireTerminal means that only a person at a terminal may change this lock.
	RequireTerminal bool
	// Serial rises with each change to a lock that was ever signed, so that an older one can be told from a newer.
	Serial int64
	// Servers is indexed by Key. ParseSome leaves nil the ones that it skipped.
	Servers map[string]*Server

	// File is where the lock was read, if anywhere, and IsShared is set unless that is the personal lock's place.
	// They tell which guards read it, and are not stored.
	File     string
	IsShared bool
}

// New returns an empty lock.
func New() *Lock { return &Lock{Servers: map[string]*Server{}} }

// Server returns the server under key, adding it if it is new.
func (l *Lock) Server(key string) *Server {
	if l.Servers[key] == nil {
		l.Servers[key] = &Server{}
	}
	return l.Servers[key]
}

// Keys returns the servers' keys, sorted.
func (l *Lock) Keys() []string { return slices.Sorted(maps.Keys(l.Servers)) }

// HasAddons reports whether the lock, which may be nil, has any skill, plugin or instruction file.
func (l *Lock) HasAddons() bool {
	return l != nil && slices.ContainsFunc(slices.Collect(maps.Values(l.Servers)), (*Server).IsAddon)
}

// Server is what was decided about one server. A nil *Server can be read, and has no pins.
type Server struct {
	// Hold applies the guard's hold policy to all of the server's definitions.
	Hold bool
	// Scope is where the pinned launch was configured. It tells a changed launch from another server of the same name.
	Scope string
	// Rejected lists what a person chose to keep blocking, so that they are not asked again.
	Rejected []Rejection
	// Behaviour and Package are what verify pinned, or nil.
	Behaviour *Profile
	Package   *Package
	// Releases are what runs in place of whatever the launches would resolve to. None is nil.
	Releases []*Release
	// Places say where the files of a skill, a plugin or an instruction file are. A server has none.
	Places []string

	pins map[catalog.Kind]map[string]*Pin // by kind and name
	off  map[Rejection]bool
	// hasResourcesMark is explained at resourcesMark.
	hasResourcesMark bool
}

// IsAddon reports whether these are the pins of a skill, a plugin or an instruction file, and not of a server.
func (s *Server) IsAddon() bool { return s != nil && len(s.Places)+len(s.pins[catalog.File]) > 0 }

// Project returns the folder that the scope names, or "". Only a personal lock's scopes name one.
func (s *Server) Project() string {
	_, folder, _ := strings.Cut(s.Scope, ":")
	return folder
}

// Rejection is one exact definition that a person turned down.
type Rejection struct {
	Kind   catalog.Kind   `json:"kind"`
	Name   string         `json:"name"`
	Digest catalog.Digest `json:"digest"`
}

// Pin is an approved definition.
type Pin struct {
	// Variants is never empty. The first is the one shown and diffed against.
	Variants []catalog.Definition
	// Hold applies the guard's hold policy to this definition.
	Hold bool
	// HeldDespite is the one text that a person held although a rule has a finding in it, or "".
	HeldDespite catalog.Digest
	// Unprobed is set if the name was approved as an agent was sent it, and no probe has been seen to get it. Servers
	// add tools after a call or for some clients only, so it is not gone just because a probe lacks it.
	Unprobed bool

	// unmasked holds, by their place in Variants, those that the file has in another form: see MaskOldLaunches.
	unmasked map[int]catalog.Definition
	kept     map[catalog.Digest]bool
}

// Approved returns the variant that is shown and diffed against.
func (p *Pin) Approved() *catalog.Definition { return &p.Variants[0] }

// Has reports whether a variant has exactly that digest.
func (p *Pin) Has(digest catalog.Digest) bool {
	if p == nil {
		return false
	}
	for i := range p.Variants {
		if written, ok := p.unmasked[i]; p.Variants[i].Digest == digest || ok && written.Digest == digest {
			return true
		}
	}
	return false
}

// Pin returns the pin with that name, or nil.
func (s *Server) Pin(kind catalog.Kind, name string) *Pin {
	if s == nil {
		return nil
	}
	return s.pins[kind][name]
}

// Names returns the names pinned for a kind, sorted.
func (s *Server) Names(kind catalog.Kind) []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.pins[kind]))
}

// Catalog returns the approved definitions, without further variants.
func (s *Server) Catalog() catalog.Catalog {
	c := catalog.Catalog{}
	for _, kind := range catalog.Kinds {
		c[kind] = nil
		for _, name := range s.Names(kind) {
			c[kind] = append(c[kind], *s.Pin(kind, name).Approved())
		}
	}
	return c
}

// All returns every approved form of every definition.
func (s *Server) All() (all []catalog.Definition) {
	for _, kind := range catalog.Kinds {
		for _, name := range s.Names(kind) {
			all = append(all, s.Pin(kind, name).Variants...)
		}
	}
	return all
}

// Approve makes def the only approved form of its name. A hold on that name stays.
func (s *Server) Approve(def catalog.Definition) error {
	pin, err := s.pinFor(def)
	if err == nil {
		pin.Variants, pin.unmasked, pin.kept, pin.HeldDespite = nil, nil, nil, ""
		pin.add(def)
	}
	return err
}

// ApproveVariant approves def beside the forms that are already approved.
func (s *Server) ApproveVariant(def catalog.Definition) error {
	pin, err := s.pinFor(def)
	if err == nil {
		pin.add(def)
		delete(pin.kept, pin.Approved().Digest) // it is one of the two that a person trusts
	}
	return err
}

func (p *Pin) add(def catalog.Definition) {
	if !p.Has(def.Digest) {
		p.Variants = append(p.Variants, def)
	}
	if twin := twinOf(def); twin != nil {
		p.add(*twin)
	}
}

func (s *Server) pinFor(def catalog.Definition) (*Pin, error) {
	if def.Ambiguity != "" {
		return nil, fmt.Errorf("%s %q cannot be approved: %s", def.Kind, def.Name, def.Ambiguity)
	}
	s.Rejected = slices.DeleteFunc(s.Rejected, func(r Rejection) bool { return r == rejectionOf(def) })
	s.SwitchOn(def.Kind, def.Name)
	if s.Pin(def.Kind, def.Name) == nil {
		s.set(def.Kind, def.Name, &Pin{})
	}
	return s.Pin(def.Kind, def.Name), nil
}

func (s *Server) set(kind catalog.Kind, name string, pin *Pin) {
	if s.pins == nil {
		s.pins = map[catalog.Kind]map[string]*Pin{}
	}
	if s.pins[kind] == nil {
		s.pins[kind] = map[string]*Pin{}
	}
	s.pins[kind][name] = pin
}

// CopyPin takes over a pin of another lock as it is. It approves nothing anew.
func (s *Server) CopyPin(pin *Pin) {
	copied := &Pin{Variants: slices.Clone(pin.Variants), Hold: pin.Hold, HeldDespite: pin.HeldDespite}
	copied.kept, copied.Unprobed = maps.Clone(pin.kept), pin.Unprobed
	s.SwitchOn(pin.Approved().Kind, pin.Approved().Name)
	s.Rejected = slices.DeleteFunc(s.Rejected, func(r Rejection) bool {
		return r.Kind == pin.Approved().Kind && r.Name == pin.Approved().Name && pin.Has(r.Digest)
	})
	s.set(pin.Approved().Kind, pin.Approved().Name, copied)
}

// Unpin withdraws the approval of a name.
func (s *Server) Unpin(kind catalog.Kind, name string) { delete(s.pins[kind], name) }

// Reject records that a person turned def down.
func (s *Server) Reject(def catalog.Definition) {
	if s.IsRejected(def) {
		return
	}
	s.Rejected = append(s.Rejected, rejectionOf(def))
	slices.SortFunc(s.Rejected, compareRejections)
}

func compareRejections(a, b Rejection) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
}

// IsRejected reports whether a person turned down exactly this definition.
func (s *Server) IsRejected(def catalog.Definition) bool {
	return s != nil && slices.Contains(s.Rejected, rejectionOf(def))
}

// BlockedLaunches returns the digests of the launches that a person turned down.
func (s *Server) BlockedLaunches() (digests []catalog.Digest) {
	if s == nil {
		return nil
	}
	for _, r := range s.Rejected {
		if r.Kind == catalog.Launch {
			digests = append(digests, r.Digest)
		}
	}
	return digests
}

func rejectionOf(def catalog.Definition) Rejection { return Rejection{def.Kind, def.Name, def.Digest} }

// HoldDespiteFindings records that a person chose the hold with exactly this text of a pinned definition before them.
func (s *Server) HoldDespiteFindings(def catalog.Definition) {
	if pin := s.Pin(def.Kind, def.Name); pin != nil {
		pin.HeldDespite = def.Digest
	}
}

// IsHeldDespiteFindings reports whether HoldDespiteFindings has recorded this text.
func (s *Server) IsHeldDespiteFindings(def catalog.Definition) bool {
	pin := s.Pin(def.Kind, def.Name)
	return pin != nil && pin.HeldDespite == def.Digest
}

// Change says how a live definition differs from its pin. It is nil if that is pinned exactly, switched off, or of a
// kind that the lock did not record. The change is measured from a variant that the definition is equivalent to, or
// else from the one that it is Like. A kept variant that is nearer, and near enough for a hold, takes the place of
// that: the text is most likely that release's.
func (s *Server) Change(key string, live *catalog.Definition) *drift.Change {
	pin := s.Pin(live.Kind, live.Name)
	if pin.Has(live.Digest) || s.IsOff(live.Kind, live.Name) || !s.Compares(live.Kind) {
		return nil
	}
	var approved *catalog.Definition
	if pin != nil {
		approved = pin.Like(live)
	}
	nearest := drift.Between(key, approved, live)
	for i := 0; i < len(pin.Forms()) && nearest.Matters(); i++ {
		if &pin.Variants[i] == approved {
			continue
		}
		change := drift.Between(key, &pin.Variants[i], live)
		isNearer := change.Holdable() && (!nearest.Holdable() || change.Class < nearest.Class)
		if !change.Matters() || isNearer && pin.IsKept(pin.Variants[i].Digest) {
			nearest = change
		}
	}
	nearest.Approved = s
	return &nearest
}

// Changes lists how a live catalog differs from the pins. A kind that it doesn't mention is not compared.
func (s *Server) Changes(key string, live catalog.Catalog) []drift.Change {
	var changes []drift.Change
	forApps := live.OnlyForApps()
	for _, kind := range catalog.Kinds {
		if !live.Has(kind) {
			continue
		}
		first := len(changes)
		for i := range live[kind] {
			if change := s.Change(key, &live[kind][i]); change != nil {
				changes = append(changes, *change)
			}
		}
		for i := range forApps[kind] {
			if change := s.Change(key, &forApps[kind][i]); change != nil && s.Compares(catalog.ForApps) {
				changes = append(changes, *change)
			}
		}
		for _, name := range s.Names(kind) {
			if !live.Lists(kind, name) {
				changes = append(changes, drift.Between(key, s.Pin(kind, name).Approved(), nil))
			}
		}
		slices.SortStableFunc(changes[first:], func(a, b drift.Change) int { return cmp.Compare(a.Name, b.Name) })
	}
	drift.MarkRenames(changes)
	return changes
}
