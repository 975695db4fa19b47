package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
)

type dumpFlags struct {
	source sourceFlags
	lock   lockFlag
	output string
}

func (a *app) dumpCommand() *cobra.Command {
	var f dumpFlags
	cmd := &cobra.Command{
		Use:   "dump [flags] [-- COMMAND ARG...]",
		Short: "Print what servers advertise, as a saved catalog",
		Long: "Print what servers advertise, as JSON in which equal catalogs give equal bytes. No tool is called.\n" +
			sourceHelp,
		Example: "  mcptack dump --server memory -- npx -y @modelcontextprotocol/server-memory > memory.json",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.dump(cmd, args, &f) },
	}
	f.source.register(cmd)
	f.lock.register(cmd)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the catalog to `FILE` instead, unless something failed")
	cmd.Flags().Bool("json", true, "print JSON, as dump always does")
	return cmd
}

func (a *app) dump(cmd *cobra.Command, args []string, f *dumpFlags) error {
	// The lock says which servers of this machine may start unasked, and which text waits. Dump works without one.
	var l *lock.Lock
	fromMachine := len(args) == 0 && len(f.source.request.Configs) == 0 && f.source.request.ToolsFile == ""
	if fromMachine {
		l = a.lockIfReadable(f.lock)
	}
	set, err := a.find(cmd, args, &f.source, l)
	if err != nil {
		return err
	}
	set.LockFile = string(f.lock)
	if set.IsEmpty() {
		return source.ErrNoServers
	}
	if err := a.probe(cmd, &f.source, set, set.AllowedOrFailed(a.consent(&f.source, l))); err != nil {
		return err
	}
	if a.audience.IsAgent() && set.Origin != source.FromFile {
		pinning.WithholdWaiting(set, a.lockIfReadable(f.lock))
	}
	pinning.WarnOfUpdates(set)
	servers := pinning.Dump(set)
	a.writeProblems("warning", set.Warnings...)
	a.writeProblems("tolerated", set.Tolerated()...)
	a.writeProblems("skipped", set.Skipped...)
	a.writeProblems("error", set.Problems...)
	data, err := servers.Marshal()
	switch {
	case err != nil:
	case f.output != "" && len(set.Problems) == 0:
		err = os.WriteFile(f.output, data, 0o666)
	case f.output == "" && len(servers) > 0:
		err = a.emitStored(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the catalog: %w", err)
	}
	return outcome(false, set.Problems)
}

func (a *app) lockIfReadable(flag lockFlag) *lock.Lock {
	home, err := a.home()
	if err != nil {
		return nil
	}
	l, _ := home.ReadLock(flag.path(home))
	return l
}
