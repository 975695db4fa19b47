package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/protect/hook"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/protect/status"
)

const hookAgents = "claude, codex, gemini, cursor, windsurf, kimi, vscode, copilot or opencode"

type hookFlags struct {
	lock        lockFlag
	strict      bool
	skillsOnly  bool
	noteServers bool
	onChange    string
}

func (a *app) hookCommand() *cobra.Command {
	var f hookFlags
	cmd := &cobra.Command{
		Use:   "hook AGENT",
		Short: "Check one tool call for an agent, as its pre-call hook",
		Long: `Check one tool call for an agent, as its pre-call hook. install sets this up.
AGENT is ` + hookAgents + `.

It reads the agent's JSON on standard input, and answers in that agent's own way. A tool that changed or
appeared since approval is refused. A pass grants nothing: the agent still asks what it would have asked.
At the start of a conversation, and with --skills-only, it sets aside what has changed in pinned skills and plugins.`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.hook(cmd, args, &f, nil) },
	}
	f.lock.register(cmd)
	cmd.Flags().BoolVar(&f.strict, "strict", false, "also refuse servers, skills and plugins that are not pinned")
	cmd.Flags().BoolVar(&f.skillsOnly, "skills-only", false, "check skills and plugins, and judge no call")
	cmd.Flags().BoolVar(&f.noteServers, "note-servers", false, "note the servers that OpenCode's plugins have added")
	cmd.Flags().StringVar(&f.onChange, "on-change", string(guard.Block),
		"`block|warn`: refuse a changed tool, or only record the call")
	// A usage error exits 2, which would refuse every tool of an agent that ignores matchers.
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return a.hook(cmd, cmd.Flags().Args(), &f, err)
	})
	return cmd
}

func (a *app) hook(cmd *cobra.Command, args []string, f *hookFlags, flagErr error) error {
	if len(args) == 0 {
		return usageError(cmd, "name the agent: %s", hookAgents)
	}
	caller, err := agent.Lookup(args[0])
	if err != nil || caller.Hook == nil {
		return usageError(cmd, "there is no hook for %q; the agent is %s", args[0], hookAgents)
	}
	if f.noteServers {
		return a.noteServers()
	}
	h := hook.Hook{Agent: caller, Lock: string(f.lock), HomeFlag: absolute(a.homeFlag), Strict: f.strict}
	h.SkillsOnly = f.skillsOnly
	var machineErr, homeErr, policyErr error
	h.Machine, machineErr = agent.ThisMachine()
	h.Home, homeErr = a.home()
	h.Policy, policyErr = guard.ParsePolicy(f.onChange)
	h.Broken = errors.Join(flagErr, machineErr, homeErr, policyErr)
	if len(args) > 1 {
		h.Broken = fmt.Errorf("the hook's command has an unexpected %q", args[1])
	}
	h.Notice = startOfConversation
	h.Desktop = func(line string) {
		notice := watch.Notice{Title: caller.Title, Lines: []string{line}}
		for _, desktop := range watch.FindDesktop() {
			_ = desktop.Send(cmd.Context(), notice) // many machines have no desktop
		}
	}
	reply := h.Run(a.stdin)
	fmt.Fprint(a.stdout, reply.Stdout)
	fmt.Fprint(a.stderr, reply.Stderr)
	return exitStatus(reply.Code)
}

func (a *app) noteServers() error {
	m, err := agent.ThisMachine()
	if err != nil {
		return err
	}
	settings, err := io.ReadAll(a.stdin)
	if err != nil {
		return err
	}
	return m.NoteOpenCodeServers(settings)
}

// startOfConversation keeps the hook's lock and signers to its own agent, so that it counts what changes would.
func startOfConversation(h hook.Hook) string {
	self, _ := os.Executable() // without it, the hook counts as one whose program has moved
	asking := &agent.HookCommand{Binary: self, Agent: h.Agent.ID, Lock: h.Lock, Signers: h.Home.Signers}
	h.Home.Signers = ""
	_, _ = install.FollowOverrides(h.Machine, h.Home) // the notice says what is left without a guard
	return status.Read(h.Machine, h.Home, status.Query{Agents: []*agent.Agent{h.Agent}, Hook: asking}).Notice()
}
