package report

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

// Withhold applies Change.Withhold to every change, accepted or not.
func (r Pinned) Withhold() {
	r.Changes.Withhold()
	for i, c := range r.Accepted {
		r.Accepted[i] = c.Withhold()
	}
}

// Withhold returns the finding with nothing of what it quotes: its rule's summary stands for its message.
func (f Finding) Withhold(rules []*inspect.Rule) Finding {
	f.Message, f.Pointer, f.Evidence = "text withheld in an agent's shell", "", ""
	if i := slices.IndexFunc(rules, func(rule *inspect.Rule) bool { return rule.ID == f.Rule }); i >= 0 {
		f.Message = rules[i].Summary + "; " + f.Message
	}
	return f
}

// WithholdProblems leaves a server's words out of problems, in place.
func WithholdProblems(problems []Problem) {
	const advice = " [the server's words are withheld in an agent's shell; the user can run this in their own terminal]"
	for i, p := range problems {
		if p.Ours != "" {
			problems[i].Message, problems[i].Ours = strings.ReplaceAll(p.Ours, "\n", " ")+advice, ""
		}
	}
}
