package firstrun

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// confirmAlarms asks again about each server whose text has a high or critical finding, and returns those that stay
// approved. One that is turned down doesn't take the others with it.
func (s *Setup) confirmAlarms(approved []*source.Target) []*source.Target {
	var confirmed []*source.Target
	for _, t := range approved {
		if review.ConfirmAlarms(s.Person, s.Style, review.CatalogAlarms(t.Key, t.Catalog)) {
			confirmed = append(confirmed, t)
		} else {
			fmt.Fprintf(s.out, "%s is not approved.\n", escape.Line(t.Key))
		}
	}
	return confirmed
}
