package pinning

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Diff compares two saved catalogs. A file that names no server takes the name given, or the other file's only one.
func Diff(before, after catalog.Saved, only, skip []string) (*report.Changes, error) {
	name, err := nameForUnnamed(before, after, only)
	if err != nil {
		return nil, err
	}
	was, is := before.Named(name), after.Named(name)
	servers := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(servers)
	servers = slices.Compact(servers)
	for _, wanted := range only {
		if !slices.Contains(servers, wanted) {
			return nil, fmt.Errorf("neither file has a server %q", wanted)
		}
	}
	result := report.NewChanges()
	for _, server := range servers {
		switch {
		case slices.Contains(skip, server):
			result.Skipped = append(result.Skipped, report.Problem{Server: server, Message: "left out by --skip"})
		case len(only) > 0 && !slices.Contains(only, server):
		case is[server] == nil:
			for _, def := range was[server].All() {
				result.Add(drift.Between(server, &def, nil))
			}
		default:
			result.Add(drift.Catalogs(server, was[server], is[server])...)
			result.Checked = append(result.Checked, report.SizeOf(server, is[server]))
		}
	}
	return result, nil
}

// nameForUnnamed returns the server that a file with no server's name in it stands for.
func nameForUnnamed(before, after catalog.Saved, only []string) (string, error) {
	if len(only) > 0 {
		return only[0], nil
	}
	if before.Unnamed == after.Unnamed {
		return catalog.DefaultServer, nil
	}
	named := before
	if before.Unnamed {
		named = after
	}
	switch {
	case len(named.Servers) == 1:
		return slices.Collect(maps.Keys(named.Servers))[0], nil
	case named.Servers[catalog.DefaultServer] == nil:
		return "", fmt.Errorf("one file names no server and the other has %d: pick one with --server",
			len(named.Servers))
	}
	return catalog.DefaultServer, nil
}
