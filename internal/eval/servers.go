package eval

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A serverSource is one entry written in the suite, or a client config.
type serverSource struct {
	line int
	// name is "" for all the servers of a config.
	name   string
	entry  jsontree.Value
	config string
}

// entryKeys are those of a client config entry. The last ones mean nothing here, but come with a pasted entry.
var entryKeys = []string{
	"command", "args", "env", "envFile", "cwd", "url", "headers", "type", "transport", "config",
	"httpUrl", "serverUrl", "environment", "env_vars", "http_headers", "env_http_headers",
	"bearer_token_env_var", "startup_timeout_sec",
	"timeout", "enabled", "disabled", "autoApprove", "alwaysAllow", "trust", "description",
}

// servers reads "servers" and "config". A config may stand beside "servers", in it, or in place of one server's entry.
func (r *reader) servers(root *configtree.Node) (sources []serverSource) {
	addConfigs := func(member *configtree.Member, name string) {
		for _, file := range r.scalars(member) {
			sources = append(sources, serverSource{line: member.Line, name: name, config: file.Text})
		}
	}
	if config := root.Member("config"); config != nil {
		addConfigs(config, "")
	} else if !r.require(root, "the suite", "servers") {
		return nil
	}
	for _, member := range r.mapping(root.Get("servers"), `"servers"`) {
		switch {
		case member.Key == "config" && !member.Value.Is(configtree.Object):
			addConfigs(member, "")
		case !r.object(member.Value, fmt.Sprintf("the server %q", member.Key), entryKeys...):
			// object has reported the fault.
		case member.Value.Get("config").Is(configtree.String):
			addConfigs(member.Value.Member("config"), member.Key)
		default:
			sources = append(sources, serverSource{line: member.Line, name: member.Key, entry: r.json(member.Value)})
		}
	}
	if len(sources) == 0 && len(r.problems) == 0 {
		r.fail(root.Line, "the suite names no server")
	}
	return sources
}

// findServers reads the suite's entries as a client in the suite's folder would.
func (s *Suite) findServers(machine agent.Machine) *source.Set {
	machine.Dir = s.dir
	set := &source.Set{Origin: source.FromConfigs, Machine: &machine}
	for _, from := range s.servers {
		fail := func(name, message string) {
			problem := report.Problem{File: s.file, Line: from.line, Server: name, Message: message}
			set.Problems = append(set.Problems, problem)
		}
		entries, faults := from.read(&machine)
		for _, fault := range faults {
			fail(from.name, fault)
		}
		for _, entry := range entries {
			if slices.ContainsFunc(set.Targets, func(t *source.Target) bool { return t.Key == entry.Name }) {
				fail(entry.Name, "the suite has two servers of this name")
				continue
			}
			set.Targets = append(set.Targets, &source.Target{
				Key:     entry.Name,
				Name:    entry.Name,
				Entries: []*agent.Server{entry},
				Catalog: catalog.Catalog{},
			})
		}
	}
	return set
}

func (from serverSource) read(machine *agent.Machine) (entries []*agent.Server, faults []string) {
	var found agent.Inventory
	switch {
	case from.config == "":
		text := fmt.Appendf(nil, `{"mcpServers":{%s:%s}}`, jsontree.Quote(from.name), from.entry.JSON())
		found = machine.ReadText(filepath.Join(machine.Dir, "suite.json"), text)
	case filepath.IsAbs(from.config):
		found = machine.ReadFile(from.config)
	default:
		found = machine.ReadFile(filepath.Join(machine.Dir, from.config))
	}
	wanted := func(name string) bool { return from.name == "" || name == "" || name == from.name }
	for _, problem := range source.Problems(found.Problems) {
		problem.File = from.config
		if from.config == "" {
			faults = append(faults, problem.Message)
		} else if wanted(problem.Server) {
			faults = append(faults, problem.Where()+problem.Message)
		}
	}
	for _, server := range found.Servers {
		// A disabled entry is taken only if the suite asks for it by name.
		skipped := server.Disabled && from.name == ""
		if wanted(server.Name) && !skipped {
			entries = append(entries, server)
		}
	}
	if len(entries) == 0 && faults == nil {
		faults = append(faults, "found no server to start in "+cmp.Or(from.config, "this entry"))
	}
	return entries, faults
}
