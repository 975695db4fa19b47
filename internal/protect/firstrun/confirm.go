package firstrun

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// confirmAlarms asks again about each server whose text has a high or critical finding, and returns those that stay
// approved. One that is turned down doesn't take the others with it.
func (s *Setup) confirmAlarms(approved []*source.Target, leftOut toolNames) []*source.Target {
	var confirmed []*source.Target
	for _, t := range approved {
		kept := maps.Clone(t.Catalog)
		kept[catalog.Tool] = slices.DeleteFunc(slices.Clone(kept[catalog.Tool]), func(tool catalog.Definition) bool {
			return slices.Contains(leftOut[t.Key], tool.Name)
		})
		if review.ConfirmAlarms(s.Person, s.Style, review.CatalogAlarms(t.Key, kept)) {
			confirmed = append(confirmed, t)
		} else {
			fmt.Fprintf(s.out, "%s is not approved. To leave a tool of it out, run `mcptack` again and answer `l`.\n",
				escape.Line(t.Key))
		}
	}
	return confirmed
}
