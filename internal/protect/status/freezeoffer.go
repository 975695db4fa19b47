package status

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
)

// FreezeOffer is about servers that one command would freeze. It needs no attention.
type FreezeOffer struct {
	Lock    string   `json:"lock"`
	Servers []string `json:"servers"`
	Command string   `json:"command"`

	first *coverage.Entry
}

// offerFreezing makes one offer for each lock and each folder that its command must run in.
func (s *survey) offerFreezing() {
	for _, server := range s.Servers {
		if !server.CanFreeze {
			continue
		}
		e := server.entry
		isFor := func(o *FreezeOffer) bool { return o.first.Lock == e.Lock && o.first.Elsewhere() == e.Elsewhere() }
		if !slices.ContainsFunc(s.FreezeOffers, isFor) {
			s.FreezeOffers = append(s.FreezeOffers, &FreezeOffer{Lock: e.Lock.File, first: e})
		}
		offer := s.FreezeOffers[slices.IndexFunc(s.FreezeOffers, isFor)]
		if !slices.Contains(offer.Servers, e.Key) {
			offer.Servers = append(offer.Servers, e.Key)
		}
	}
	for _, offer := range s.FreezeOffers {
		offer.Command = s.adviserFor(offer.first.Lock, offer.first).freeze(offer.Servers)
	}
}

// remarksOnFreezing are about the servers that are not frozen. They are said once, and not for each entry.
func (r *Result) remarksOnFreezing() (remarks []review.Remark) {
	for _, offer := range r.FreezeOffers {
		text := "Not frozen, so new code starts unseen: " + strings.Join(offer.Servers, ", ") +
			". To keep running what you approve, " + run(offer.Command) + "."
		remarks = append(remarks, remark(review.Normal, text))
	}
	var reasons []string
	keys := map[string][]string{}
	for _, s := range r.Servers {
		if s.Unfreezable == "" || !s.Pinned || s.State == Disabled {
			continue
		}
		if keys[s.Unfreezable] == nil {
			reasons = append(reasons, s.Unfreezable)
		}
		if !slices.Contains(keys[s.Unfreezable], s.Key) {
			keys[s.Unfreezable] = append(keys[s.Unfreezable], s.Key)
		}
	}
	var groups []string
	for _, reason := range reasons {
		groups = append(groups, strings.Join(keys[reason], ", ")+" ("+reason+")")
	}
	if len(groups) > 0 {
		remarks = append(remarks, remark(review.Plain, "Cannot be frozen: "+strings.Join(groups, "; ")+"."))
	}
	return remarks
}
