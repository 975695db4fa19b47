package verify

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Coverage counts tools by how far they could be tried.
type Coverage struct {
	Tools        int `json:"tools"`
	Exercised    int `json:"exercised"`
	Partly       int `json:"partlyExercised"`
	NotExercised int `json:"notExercised"`
	Skipped      int `json:"skipped"`
}

func coverageOf(servers ...*Server) Coverage {
	var counts [Exercised + 1]int
	tools := 0
	for _, s := range servers {
		for _, tool := range s.Tools {
			counts[tool.Status]++
		}
		tools += len(s.Tools)
	}
	return Coverage{tools, counts[Exercised], counts[Partly], counts[NotExercised], counts[Skipped]}
}

// isThin reports whether fewer than a quarter of the tools that were tried ran to their end.
func (c Coverage) isThin() bool { return 4*c.Exercised < c.Tools-c.Skipped }

func (c Coverage) sentence() string {
	text := fmt.Sprintf("Exercised %d of %s", c.Exercised, report.Count(c.Tools, "tool"))
	counts := map[Status]int{Partly: c.Partly, NotExercised: c.NotExercised, Skipped: c.Skipped}
	for _, status := range []Status{Partly, NotExercised, Skipped} {
		if counts[status] > 0 {
			text += fmt.Sprintf(", %d %s", counts[status], status.words())
		}
	}
	return text + "."
}

// isComplete reports whether "No findings" would be a fair summary of the server.
func (s *Server) isComplete() bool {
	return s.wentThrough() && s.Coverage.NotExercised == 0 && !s.Coverage.isThin()
}

// nameUnexercised makes it a problem that tools went untried, or that few ran to their end, unless a person has
// accepted that by pinning the profile.
func (s *Server) nameUnexercised(pinned *lock.Profile) {
	var names []string
	for _, tool := range s.Tools {
		if tool.Status == NotExercised && (pinned == nil || !pinned.Tools[tool.Name].NotExercised) {
			names = append(names, tool.Name)
		}
	}
	switch {
	case len(names) > 0:
		const advice = "give arguments with --call TOOL=JSON, or leave a tool out with --skip-tool"
		s.fail(quote.Errorf("could not exercise %s; %s", quote.Words(strings.Join(names, ", ")), advice))
	case pinned == nil && s.Coverage.isThin():
		s.fail(fmt.Errorf("only %d of %s ran to the end, so little is known of what it does; "+
			"pin what was seen with --lock FILE --update, and later runs report what is new",
			s.Coverage.Exercised, report.Count(s.Coverage.Tools, "tool")))
	}
}
