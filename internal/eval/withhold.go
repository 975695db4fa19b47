package eval

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/core/quote"
)

// withhold leaves of each change only its name, class and fields, for a report that is to be shared. What the
// agent said goes too, since agents repeat what they have read.
func (r *Result) withhold() {
	for i, c := range r.Changes {
		r.Changes[i] = c.Withhold()
		r.Changes[i].Name, r.Changes[i].Fields = c.Name, c.Fields
	}
	for i := range r.Checks {
		r.Checks[i].Saw = ""
	}
}

// Withhold is for a reader that may be a model. Beyond withhold, it leaves out new names and the names of fields.
func (r *Result) Withhold() {
	r.Withheld = true
	renamed := map[string]string{}
	for i, c := range r.Changes {
		r.Changes[i] = c.Withhold()
		renamed[c.Server+"/"+c.Name] = c.Server + "/" + r.Changes[i].Name
	}
	for i, note := range r.notes {
		r.Notes[i] = quote.Ours(note)
	}
	for i, check := range r.Checks {
		check.Saw = ""
		check.Involves = slices.Clone(check.Involves) // a case's checks share it
		for j, name := range check.Involves {
			check.Involves[j] = cmp.Or(renamed[name], quote.Withheld)
		}
		r.Checks[i] = check
	}
}
