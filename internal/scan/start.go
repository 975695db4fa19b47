package scan

import "github.com/mcptack/mcptack/internal/approve/source"

// ToStart returns the servers that a live scan lists, and notes in the set why it leaves the others.
//
// A checkout's servers are code that nobody has reviewed yet, so they need consent. With a lock to compare with, only
// that lock or --start-changed gives it, as in check: the scan may run on a pull request.
func (o *Options) ToStart(consent source.Consent) []*source.Target {
	if o.Lock == nil {
		return o.Set.AllowedOrFailed(consent)
	}
	allowed, refused := o.Set.MayStart(source.Consent{Lock: o.Lock, All: consent.All})
	for _, t := range refused {
		o.Set.Skip(t, "not started, since its launch is new or changed; --start-changed starts it")
	}
	return allowed
}
