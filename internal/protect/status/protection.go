package status

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
)

// Protection returns the words of WriteText for the review page, whose locks are those of a home folder.
func (r *Result) Protection(home store.Home) review.Protection {
	p := review.Protection{Summary: r.summary(), Freezing: r.freezing}
	for _, s := range r.Servers {
		p.Entries = append(p.Entries, r.claimOf(s, home))
	}
	for _, u := range r.Unlisted {
		claim := review.Claim{Lock: home.LockID(u.Lock), Server: u.Key, Remarks: remarksOf(u.Notes), CanForget: u.Gone}
		p.Unlisted = append(p.Unlisted, claim)
	}
	for _, hook := range r.Hooks {
		label, why := hook.words(r.machine)
		claim := review.Claim{Agent: agent.Of(hook.Agent).Title, Label: label, Remarks: []review.Remark{why}}
		p.Hooks = append(p.Hooks, claim)
	}
	for _, problem := range r.Errors {
		p.Problems = append(p.Problems, remark(review.Bad, problem.Where()+problem.Message))
	}
	for _, l := range r.Locks {
		switch {
		case l.Problem != "":
			p.Problems = append(p.Problems, l.sentence(r.machine))
		case l.read.Exists:
			p.Locks = append(p.Locks, l.sentence(r.machine))
		}
	}
	for _, problem := range r.Skipped {
		p.Problems = append(p.Problems, remark(review.Warn, "skipped: "+problem.Where()+problem.Message))
	}
	return p
}

func (r *Result) claimOf(s *Server, home store.Home) review.Claim {
	claim := review.Claim{
		Lock:         s.entry.Lock.ID,
		Server:       s.Key,
		Agent:        agent.Of(s.Agent).Title,
		State:        string(s.State),
		Reason:       s.Reason,
		Label:        s.tonedLabel(),
		Remarks:      append(s.remarks(), s.remarksOnCode()...),
		Policy:       s.Policy,
		Facts:        s.facts(),
		LockUnusable: s.LockUnusable,
	}
	if s.entry.Lock.Home.Dir != home.Dir { // the personal lock of another home folder has the same id
		claim.Lock = s.Lock
	}
	if title := r.title(s); title != s.Key {
		claim.Entry = title
	}
	return claim
}
