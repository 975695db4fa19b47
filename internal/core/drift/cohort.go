package drift

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// Cohort is some servers, with the changes that all of them have and no other server has.
type Cohort[T any] struct {
	Servers []string
	// Changes has a row for each change, which holds it once for each of the servers, in their order.
	Changes [][]T
}

// Cohorts finds the changes that several servers have in common, so that each is read once. Two changes are the same
// if they bring the same text in place of the same pin, or of an equivalent one. The same text against another pin is
// another change: one diff would hide what the other server gains. The order is that of first appearance.
func Cohorts[T any](all []T, changeOf func(T) *Change) []Cohort[T] {
	var cohorts []Cohort[T]
	index := map[string]int{}
	for _, row := range sameChanges(all, changeOf) {
		slices.SortFunc(row, func(a, b T) int { return cmp.Compare(changeOf(a).Server, changeOf(b).Server) })
		servers := make([]string, len(row))
		for i, member := range row {
			servers[i] = changeOf(member).Server
		}
		key := fmt.Sprintf("%q", servers)
		if _, known := index[key]; !known {
			index[key] = len(cohorts)
			cohorts = append(cohorts, Cohort[T]{Servers: servers})
		}
		cohort := &cohorts[index[key]]
		cohort.Changes = append(cohort.Changes, row)
	}
	return cohorts
}

// sameChanges returns a row for each change, with at most one member from any server.
func sameChanges[T any](all []T, changeOf func(T) *Change) [][]T {
	type text struct {
		typ             Type
		kind            catalog.Kind
		name, ambiguity string
		digest          catalog.Digest
		update          uint64
	}
	// Files are in common only as a whole update. This sums up each subject's, in whatever order they come.
	updates, seed := map[string]uint64{}, maphash.MakeSeed()
	for _, member := range all {
		if c := changeOf(member); c.Kind == catalog.File {
			updates[c.Server] += maphash.Comparable(seed, [...]catalog.Digest{digestOf(c.Old), digestOf(c.New)})
		}
	}
	var rows [][]T
	rowsOf := map[text][]int{}
	for _, member := range all {
		c := changeOf(member)
		def := cmp.Or(c.New, c.Old)
		if def == nil { // its text is no longer kept
			rows = append(rows, []T{member})
			continue
		}
		key := text{c.Type, c.Kind, c.Name, c.Ambiguity, def.Digest, updates[c.Server]}
		onThisServer := func(other T) bool { return changeOf(other).Server == c.Server }
		found := slices.IndexFunc(rowsOf[key], func(row int) bool {
			return samePin(changeOf(rows[row][0]), c) && !slices.ContainsFunc(rows[row], onThisServer)
		})
		if found < 0 {
			rowsOf[key] = append(rowsOf[key], len(rows))
			rows = append(rows, []T{member})
			continue
		}
		row := rowsOf[key][found]
		rows[row] = append(rows[row], member)
	}
	return rows
}

func digestOf(def *catalog.Definition) catalog.Digest {
	if def == nil {
		return ""
	}
	return def.Digest
}

// samePin is for two changes of one type.
func samePin(a, b *Change) bool {
	if a.Old == nil || a.Old.Digest == b.Old.Digest {
		return true
	}
	return a.Class == b.Class && !Between(a.Server, a.Old, b.Old).Matters()
}
