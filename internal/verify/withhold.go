package verify

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// Withhold leaves out all that a server chose, for a reader that may be a model. That is not only what it said, but
// also the names of its unpinned tools, and of the files, programs and hosts that it used.
func (r *Result) Withhold() {
	pins := map[string]*lock.Server{}
	for _, s := range r.Servers {
		pins[s.Name] = s.target.pins
		s.withhold()
	}
	for i, f := range r.Findings.Findings {
		f = f.Withhold(Rules())
		f.Name = nameIfPinned(pins[f.Server], f.Name)
		r.Findings.Findings[i] = f
	}
}

func (s *Server) withhold() {
	if s.Package != nil {
		s.Package = new(*s.Package)
		s.Package.Name, s.Package.Version = quote.Withheld, ""
	}
	s.Background = withheldBehaviour(s.Background)
	for i, tool := range s.Tools {
		tool.Name = nameIfPinned(s.target.pins, tool.Name)
		tool.Behaviour = withheldBehaviour(tool.Behaviour)
		if tool.Reason != "" {
			tool.Reason = "(the reason is withheld in an agent's shell)"
		}
		s.Tools[i] = tool
	}
	s.Hosts = withheldList(s.Hosts)
	s.SeenOnce = withheldList(s.SeenOnce)
	s.Notes = nil
	for _, note := range s.notes {
		s.Notes = append(s.Notes, quote.Ours(note))
	}
}

func nameIfPinned(pins *lock.Server, tool string) string {
	if tool == background || pins.Pin(catalog.Tool, tool) != nil {
		return tool
	}
	return quote.Withheld
}

// withheldBehaviour keeps only which kinds of thing were done.
func withheldBehaviour(b lock.Behaviour) lock.Behaviour {
	bare := lock.Behaviour{
		Hosts:        withheldList(b.Hosts),
		NotExercised: b.NotExercised,
		Programs:     withheldList(b.Programs),
		Reads:        withheldList(b.Reads),
		Writes:       withheldList(b.Writes),
	}
	if len(b.Requests) > 0 {
		bare.Requests = map[string]lock.Request{quote.Withheld: {}}
	}
	return bare
}

func withheldList(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	return []string{quote.Withheld}
}
