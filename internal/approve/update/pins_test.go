package update

import (
	"testing"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestAnUpdateRemovesAnUnprobedToolOnlyIfTheApprovedReleaseListedIt(t *testing.T) {
	extra := *rewording(t, "extra", "", "Do more.").New
	none, some := catalog.Catalog{catalog.Tool: nil}, catalog.Catalog{catalog.Tool: {extra}}
	for name, test := range map[string]struct {
		isUnprobed bool
		before     catalog.Catalog
		removals   int
	}{
		"an ordinary pin":          {removals: 1},
		"no earlier list":          {isUnprobed: true},
		"in neither list":          {isUnprobed: true, before: none},
		"in the earlier list only": {isUnprobed: true, before: some, removals: 1},
	} {
		pins := &lock.Server{}
		if err := pins.Approve(extra); err != nil {
			t.Fatal(err)
		}
		pins.Pin(extra.Kind, extra.Name).Unprobed = test.isUnprobed
		m := move{key: "mail", starts: []*start{{request: &release.Request{}, before: test.before, after: none}}}
		if changes := m.repinning(pins).changes; len(changes) != test.removals {
			t.Errorf("%s: the changes are %+v", name, changes)
		}
	}
}
