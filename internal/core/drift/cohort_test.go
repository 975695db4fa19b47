package drift_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

func TestCohortsJoinExactlyTheChangesThatAreTheSame(t *testing.T) {
	tool := func(name string, version int) *catalog.Definition {
		if version == 0 {
			return nil
		}
		def, err := catalog.Parse(catalog.Tool, fmt.Appendf(nil, `{"name":%q,"description":"v%d"}`, name, version))
		if err != nil {
			t.Fatal(err)
		}
		return &def
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var changes []*drift.Change
		identity := map[*drift.Change]string{}
		servers := map[string][]string{} // by identity
		for _, server := range []string{"a", "b", "c"} {
			for _, name := range []string{"x", "y", "z"} {
				if before, after := random.IntN(3), random.IntN(3); before != after {
					c := new(drift.Between(server, tool(name, before), tool(name, after)))
					changes = append(changes, c)
					identity[c] = fmt.Sprint(name, before, after)
					servers[identity[c]] = append(servers[identity[c]], server)
				}
			}
		}
		random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
		for _, cohort := range drift.Cohorts(changes, func(c *drift.Change) *drift.Change { return c }) {
			for _, row := range cohort.Changes {
				same := identity[row[0]]
				if !slices.Equal(cohort.Servers, servers[same]) || len(row) != len(cohort.Servers) {
					t.Fatalf("seed %d: %s is on %v, and not on %v", seed, same, servers[same], cohort.Servers)
				}
				for i, c := range row {
					if identity[c] != same || c.Server != cohort.Servers[i] {
						t.Fatalf("seed %d: %s of %s is in the row of %s", seed, identity[c], c.Server, same)
					}
				}
				delete(servers, same)
			}
		}
		if len(servers) > 0 {
			t.Fatalf("seed %d: lost %v", seed, servers)
		}
	}
}
