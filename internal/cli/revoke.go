package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type revokeFlags struct {
	state  reviewFlags
	output outputFlags
	reason string
	list   bool
}

func (a *app) revokeCommand() *cobra.Command {
	var f revokeFlags
	cmd := &cobra.Command{
		Use:   "revoke [flags] SERVER[/NAME]...",
		Short: "Switch a tool off, or forget a server",
		Long: `Withdraw approval. Either part may be a glob, which stands for the names that are known now.
  SERVER/NAME  switches a tool off: it is not listed, its calls are refused, and no later text of it waits.
               mcptack pin --update --only SERVER/NAME switches it on.
  SERVER       forgets the server, with all its pins and decisions.
Your personal lock changes only after you have agreed at a terminal. mcptack undo takes the decision back.`,
		Example: `  mcptack revoke github/delete_repo 'playwright/browser_mouse_*'
  mcptack revoke --lock mcp.lock old-server`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.list == (len(args) > 0) {
				return usageError(cmd, "revoke takes SERVER or SERVER/NAME, or else --list")
			}
			return a.revoke(args, &f)
		},
	}
	(*lockFlag)(&f.state.lock).register(cmd)
	f.state.registerState(cmd)
	f.output.register(cmd)
	a.registerKey(cmd)
	cmd.Flags().StringVar(&f.reason, "reason", "", "log this `TEXT` with the decision")
	cmd.Flags().BoolVar(&f.list, "list", false, "list what is switched off, and change nothing")
	return cmd
}

func (a *app) revoke(patterns []string, f *revokeFlags) error {
	fail := func(err error) error {
		if !f.list {
			err = fmt.Errorf("nothing was revoked: %w", err)
		}
		return a.failInJSON(&f.output, err)
	}
	state, lockID, err := a.revokeState(&f.state)
	if err != nil {
		return fail(err)
	}
	plan, err := review.PlanRevoke(state, lockID, patterns)
	if err == nil && !f.list {
		err = a.mayRevoke(plan)
	}
	if err != nil {
		return fail(err)
	}
	if len(plan.Revoked) == 0 {
		return a.emitRevoke(f, plan)
	}
	if plan.NeedsPerson() && !plan.Confirm(a.audience.Person()) {
		fmt.Fprintln(a.stderr, "Nothing was revoked.")
		return exitFound
	}
	revocation := plan.Revocation()
	revocation.Reason = f.reason
	done, err := review.Revoke(state, revocation)
	if err != nil {
		return fail(err)
	}
	plan.ID = done.ID
	a.warnAfterSaving(state, plan.Lock, done.Unlogged)
	return a.emitRevoke(f, plan)
}

// revokeState also serves a project's lock where there is no home folder, as pin does.
func (a *app) revokeState(f *reviewFlags) (state review.State, lockID string, err error) {
	if _, noHome := a.home(); noHome != nil && f.database.url() == "" {
		home, path, err := a.homeAndLock(lockFlag(f.lock))
		return home, home.LockID(path), err
	}
	state, scope, err := a.reviewState(f)
	return state, cmp.Or(scope.Locks...), err
}

// mayRevoke lets an agent switch a tool off, but not forget a server: the hook would then let its calls pass, and a
// plain pin would approve whatever it has changed.
func (a *app) mayRevoke(plan *review.RevokePlan) error {
	if nobody := a.audience.RequirePerson(); nobody != nil && plan.NeedsPerson() {
		return fmt.Errorf("%s is as it was: %w", plan.Lock, nobody)
	}
	if plan.Forgets() {
		return a.audience.RefuseAgent("a server cannot be forgotten")
	}
	return nil
}

func (a *app) emitRevoke(f *revokeFlags, plan *review.RevokePlan) error {
	text := func(w io.Writer, style report.Style) {
		if f.list {
			plan.WriteList(w, style)
		} else {
			plan.WriteText(w, style)
		}
		if !a.audience.IsAgent() {
			plan.WriteWayBack(w)
		}
	}
	return a.emit(&f.output, plan, rendering{text: text})
}
