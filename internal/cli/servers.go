package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/protect/status"
)

// agentFlag is --agent.
type agentFlag []string

func (f *agentFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar((*[]string)(f), "agent", nil,
		"only the agent of this `NAME`, such as claude or cursor (repeatable)")
	var ids []string
	for _, a := range agent.All() {
		ids = append(ids, a.ID)
	}
	complete(cmd, "agent", ids)
}

// resolve returns this machine and the agents that were named, which may be none.
func (f agentFlag) resolve() (*agent.Machine, []*agent.Agent, error) {
	var agents []*agent.Agent
	for _, name := range f {
		a, err := agent.Lookup(name)
		if err != nil {
			return nil, nil, err
		}
		if !slices.Contains(agents, a) {
			agents = append(agents, a)
		}
	}
	m, err := agent.ThisMachine()
	return m, agents, err
}

func (a *app) serversCommand() *cobra.Command {
	var (
		agents  agentFlag
		configs []string
		output  outputFlags
	)
	cmd := &cobra.Command{
		Use:   "servers",
		Short: "List the MCP servers in your agents' settings, starting none",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(configs) > 0 && len(agents) > 0 {
				return usageError(cmd, "give --agent or --config, not both")
			}
			m, chosen, err := agents.resolve()
			if err != nil {
				return err
			}
			var found agent.Inventory
			if len(configs) == 0 {
				found = m.Discover(chosen...)
			} else {
				found = source.ReadConfigs(m, configs)
			}
			listing := status.List(m, found)
			shown := rendering{text: listing.WriteText, problems: listing.Errors}
			if err := a.emitWhole(&output, listing, shown); err != nil {
				return err
			}
			return outcome(false, listing.Errors)
		},
	}
	agents.register(cmd)
	cmd.Flags().StringArrayVar(&configs, "config", nil, "list this client config `FILE` instead (repeatable)")
	output.register(cmd)
	return cmd
}
