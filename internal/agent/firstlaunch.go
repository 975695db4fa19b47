package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/text/secret/first"
)

// This file matches entries with the launches that the first recipe pinned. What that recipe makes of an entry is
// frozen, as package first is.

// ApprovedLaunch returns the pinned launch that approves the entry, or nil. Every comparison of an entry with a lock
// comes here. The pin may be another spelling of the entry. An old pin is compared only in what it recorded, unless
// one of its masks now covers a command. A frozen server's pin may name another version.
func (s *Server) ApprovedLaunch(pins *lock.Server) *catalog.Definition {
	if pinned := s.pinnedLaunch(pins); pinned != nil || !pins.IsFrozen() {
		return pinned
	}
	return atOtherVersion(s.Launch(), pins)
}

func (s *Server) pinnedLaunch(pins *lock.Server) *catalog.Definition {
	if pins.Launch() == nil {
		return nil
	}
	redacted := s.Redacted()
	current := redacted.pinned()
	if pins.Launch().Has(current.Digest) {
		return &current
	}
	if old := s.oldPinOf(pins, redacted); old != nil {
		return old
	}
	for _, pinned := range pins.Launch().Forms() {
		if SameLaunch(pinned, current) {
			return &pinned
		}
	}
	return nil
}

// RejectedLaunch returns the form in which a person kept the entry's launch blocked, or nil. An approval outranks it.
func (s *Server) RejectedLaunch(pins *lock.Server) *catalog.Definition {
	if pins == nil || len(pins.Rejected) == 0 {
		return nil
	}
	current := s.Launch()
	for _, form := range []catalog.Definition{current, CommonSpelling(current), secret.MaskOldPin(s.FirstLaunch())} {
		if pins.IsRejected(form) && !pins.Launch().Has(form.Digest) {
			return &form
		}
	}
	return nil
}

func (s *Server) oldPinOf(pins *lock.Server, redacted Launch) *catalog.Definition {
	oldPins := pins.OldLaunches()
	if len(oldPins) == 0 {
		return nil
	}
	byFirst := s.FirstRedacted()
	if s.unmasked().hidesCode(byFirst, redacted) {
		return nil
	}
	asOldPin := secret.MaskOldPin(byFirst.definition())
	for _, pin := range oldPins {
		masked := secret.MaskOldPin(pin)
		if asOldPin.Digest == masked.Digest {
			return &masked
		}
		// The first recipe cuts a password short at some characters, so a new password can look like a change.
		var pinned Launch
		if jsontree.Unmarshal(masked.JSON, &pinned) == nil && !redacted.isSealed() &&
			pinned.byFirstRecipe().definition().Digest == redacted.byFirstRecipe().definition().Digest {
			return &masked
		}
	}
	for _, pin := range oldPins {
		if masked := secret.MaskOldPin(pin); SameLaunch(asOldPin, masked) {
			return &masked
		}
	}
	return nil
}

// FirstLaunch is Launch by the first recipe. It may hold a password: use only its digest.
func (s *Server) FirstLaunch() catalog.Definition { return s.FirstRedacted().definition() }

// FirstRedacted is Redacted by the first recipe. It may hold a password.
func (s *Server) FirstRedacted() Launch {
	known := s.firstKnownSecrets()
	return s.unmasked().mapText(known.Replace).byFirstRecipe()
}

// Quoted is the command line or URL as a finding quotes it. A finding is known by what it quotes, so this is what the
// first recipe gave, unless that held a password.
func (s *Server) Quoted() string {
	l := s.unmasked().mapText(s.firstKnownSecrets().Replace)
	if l.URL != "" {
		return secret.URL(l.URL)
	}
	if strings.ContainsAny(l.Command, "= ") {
		l.Command = secret.Text(l.Command)
	}
	l.Args = secret.Args(l.Args)
	return l.String()
}

// firstKnownSecrets masks the entry's own credentials wherever else in it they stand.
func (s *Server) firstKnownSecrets() *strings.Replacer {
	var values []string
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			value = strings.TrimPrefix(value, "Bearer ")
			isPlaceholderOrPath := strings.ContainsAny(value, "{$") || strings.HasPrefix(value, "/")
			if first.Name(name) && len(value) >= 8 && !isPlaceholderOrPath {
				values = append(values, value)
			}
		}
	}
	slices.Sort(values)
	var pairs []string
	for _, value := range slices.Backward(values) {
		pairs = append(pairs, value, first.Mask)
	}
	return strings.NewReplacer(pairs...)
}

func (l Launch) byFirstRecipe() Launch {
	l.Settings, l.Recipe = nil, 0
	if l.URL != "" {
		l.URL, l.HeadersHelper = first.URL(l.URL), first.Text(l.HeadersHelper)
		return l
	}
	if strings.ContainsAny(l.Command, "= ") {
		l.Command = first.Text(l.Command)
	}
	l.Args = first.Args(l.Args)
	l.Loads = mapValues(l.Loads, first.Text)
	return l
}

// hidesCode reports whether the first recipe masks a command or a host in this launch, which is as it was written.
func (l Launch) hidesCode(byFirst, redacted Launch) bool {
	written, old, current := l.words(), byFirst.words(), redacted.words()
	for i := range written {
		isScript := i >= len(redacted.isScript) || redacted.isScript[i]
		if isScript && secret.HidesCommand(written[i], old[i], current[i]) || secret.HidesHost(old[i], current[i]) {
			return true
		}
	}
	return secret.HidesHost(byFirst.URL, redacted.URL)
}

// words returns the command line, and then the other texts that may be scripts.
func (l Launch) words() []string {
	words := slices.Concat([]string{l.Command}, l.Args, []string{l.HeadersHelper})
	for _, name := range slices.Sorted(maps.Keys(l.Loads)) {
		words = append(words, l.Loads[name])
	}
	return words
}

func (l Launch) isSealed() bool {
	return slices.ContainsFunc(append(l.words(), l.URL), func(text string) bool {
		return secret.IsMasked(strings.ReplaceAll(text, secret.Mask, ""))
	})
}

// needsSecondRecipe reports whether the first recipe would write a masked launch differently. It goes by the masked
// text alone, so that a new credential cannot change the answer.
func (l Launch) needsSecondRecipe() bool {
	if len(l.Settings) > 0 || l.isSealed() {
		return true
	}
	return l.mapText(secret.WithStandIns).byFirstRecipe().definition().Digest != l.definition().Digest
}
