package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/gateway"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

func (a *app) gatewayKeyCommand(f *gatewayFlags) *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Add, list and revoke callers' keys"}
	cmd.AddCommand(a.keyAddCommand(f), a.keyListCommand(f), a.keyRevokeCommand(f))
	return onlyGroups(cmd)
}

func (a *app) keyAddCommand(f *gatewayFlags) *cobra.Command {
	var teams []string
	var expires string
	cmd := &cobra.Command{
		Use:   "add USER",
		Short: "Make a bearer key, and print it this once",
		Args:  oneArgument("one USER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			lifetime, valid := parseLifetime(expires)
			if !valid && cmd.Flags().Changed("expires") {
				return usageError(cmd, "--expires takes a duration such as 12h or 90d")
			}
			return a.administer(f, func(admin gateway.Admin) error {
				key, secret, err := admin.AddKey(args[0], teams, lifetime)
				if err != nil {
					return err
				}
				fmt.Fprintf(a.stderr, "Added the key %s for %s. It cannot be shown again.\n", key.ID, escape.Line(key.User))
				_, err = fmt.Fprintln(a.stdout, secret)
				return err
			})
		},
	}
	cmd.Flags().StringArrayVar(&teams, "team", nil, "the key's holder is in this `TEAM` (repeatable)")
	cmd.Flags().StringVar(&expires, "expires", "", "the key ends after this `DURATION`, such as 12h or 90d (default: never)")
	return cmd
}

func parseLifetime(text string) (lifetime time.Duration, valid bool) {
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, _ := strconv.ParseUint(count, 10, 16)
		text = fmt.Sprintf("%dh", 24*days)
	}
	lifetime, err := time.ParseDuration(text)
	return lifetime, err == nil && lifetime > 0
}

func (a *app) keyListCommand(f *gatewayFlags) *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the keys, without their secrets",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.administer(f, func(admin gateway.Admin) error {
				list, err := admin.Store.ReadAccess()
				if err != nil {
					return err
				}
				keys := gateway.ListKeys(list)
				return a.emitWhole(&output, keys, rendering{text: keys.WriteText})
			})
		},
	}
	output.register(cmd)
	return cmd
}

func (a *app) keyRevokeCommand(f *gatewayFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke (ID | USER | KEY)",
		Short: "Revoke one key, or all of a user's, and end their connections",
		Args:  oneArgument("a key's ID, a USER, or the key itself"),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.administer(f, func(admin gateway.Admin) error {
				revoked, err := admin.Revoke(args[0])
				if err != nil {
					return err
				}
				for _, key := range revoked {
					fmt.Fprintln(a.stdout, escape.Line(fmt.Sprintf("Revoked the key %s of %s.", key.ID, key.User)))
				}
				if len(revoked) == 0 {
					fmt.Fprintln(a.stdout, "Already revoked.")
				}
				return nil
			})
		},
	}
}

const rulesHelp = `

SERVER and TOOL may hold the globs *, ? and [a-z]; quote them from the shell. The most specific rule wins: a user's
over a team's over everyone's, then the more exact TOOL, then the more exact SERVER, and on a tie the one that
disables. With no rule, an approved tool is enabled. Running gateways obey at once.`

func (a *app) gatewayRuleCommands(f *gatewayFlags) []*cobra.Command {
	command := func(name, short string, effect access.Effect, apply func(gateway.Admin, access.Rule) error) *cobra.Command {
		var teams, users []string
		cmd := &cobra.Command{
			Use:   name + " SERVER/TOOL",
			Short: short,
			Long:  short + "." + rulesHelp,
			Args:  oneArgument("one SERVER/TOOL; quote a glob, or the shell expands it"),
			RunE: func(cmd *cobra.Command, args []string) error {
				// An unset shell variable must not turn a rule for one team into a rule for everyone.
				rule := access.Rule{Effect: effect, Tools: args[0], Team: strings.Join(teams, ""), User: strings.Join(users, "")}
				if given := len(teams) + len(users); given > 1 || given == 1 && rule.Team+rule.User == "" {
					return usageError(cmd, "a rule is for everyone, for one --team NAME, or for one --user NAME")
				}
				return a.administer(f, func(admin gateway.Admin) error { return apply(admin, rule) })
			},
		}
		cmd.Flags().StringArrayVar(&teams, "team", nil, "only for this `TEAM`")
		cmd.Flags().StringArrayVar(&users, "user", nil, "only for this `USER`")
		return cmd
	}
	return []*cobra.Command{
		command("disable", "Keep tools from being listed or called", access.Disable, a.setRule),
		command("enable", "Let approved tools be used, in spite of a wider rule", access.Enable, a.setRule),
		command("reset", "Remove a rule", "", a.resetRule),
	}
}

func (a *app) setRule(admin gateway.Admin, rule access.Rule) error {
	changed, err := admin.Set(rule)
	if err != nil {
		return err
	}
	tense := "now"
	if !changed {
		tense = "already"
	}
	fmt.Fprintln(a.stdout, escape.Line(fmt.Sprintf("%s is %s %sd for %s.", rule.Tools, tense, rule.Effect, rule.Whom())))
	for _, caveat := range admin.Caveats(rule) {
		fmt.Fprintln(a.stderr, "note: "+escape.Line(caveat))
	}
	return nil
}

func (a *app) resetRule(admin gateway.Admin, rule access.Rule) error {
	err := admin.Reset(rule)
	if err == nil {
		fmt.Fprintln(a.stdout, escape.Line(fmt.Sprintf("Removed the rule on %s for %s.", rule.Tools, rule.Whom())))
	}
	return err
}

func (a *app) gatewayPolicyCommand(f *gatewayFlags) *cobra.Command {
	var output outputFlags
	var user string
	var teams []string
	cmd := &cobra.Command{
		Use:   "policy [USER]",
		Short: "List the rules, or explain which tools a user gets and why",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && user != "" {
				return usageError(cmd, "name one user")
			}
			user += strings.Join(args, "")
			return a.administer(f, func(admin gateway.Admin) error { return a.explainPolicy(admin, f, &output, user, teams) })
		},
	}
	cmd.Flags().StringVar(&user, "user", "", "explain what this `USER` gets")
	cmd.Flags().StringArrayVar(&teams, "team", nil, "as a member of this `TEAM` (repeatable; default: the teams of the user's keys)")
	output.register(cmd)
	return cmd
}

func (a *app) explainPolicy(admin gateway.Admin, f *gatewayFlags, output *outputFlags, user string, teams []string) error {
	list, err := admin.Store.ReadAccess()
	if err != nil {
		return err
	}
	l, err := admin.Store.ServedLock()
	if errors.Is(err, store.ErrNoLock) && f.lock == "" {
		fmt.Fprintln(a.stderr, "note: no lock has been served yet; name one with --lock FILE to see its tools")
	} else if err != nil {
		return err
	}
	if user != "" && len(teams) == 0 && len(list.TeamsOf(user, time.Now())) == 0 {
		fmt.Fprintf(a.stderr, "note: %s has no active key; give a token's groups with --team\n", escape.Line(user))
	}
	result := gateway.Explain(list, l, user, teams)
	return a.emitWhole(output, result, rendering{text: result.WriteText})
}
