package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/gateway"
	"github.com/mcptack/mcptack/internal/gateway/access"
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
				user := escape.Line(key.User)
				fmt.Fprintf(a.stderr, "Added the key %s for %s. It cannot be shown again.\n", key.ID, user)
				_, err = fmt.Fprintln(a.stdout, secret)
				return err
			})
		},
	}
	cmd.Flags().StringArrayVar(&teams, "team", nil, "the key's holder is in this `TEAM` (repeatable)")
	cmd.Flags().StringVar(&expires, "expires", "",
		"the key ends after this `DURATION`, such as 12h or 90d (default: never)")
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
	return []*cobra.Command{
		a.ruleCommand(f, "disable", "Keep tools from being listed or called", a.setRule(access.Disable)),
		a.ruleCommand(f, "enable", "Let approved tools be used, in spite of a wider rule", a.setRule(access.Enable)),
		a.ruleCommand(f, "reset", "Remove a rule", a.resetRule),
	}
}

// ruleAction is what a command does with the rule that its flags name, which has no effect yet.
type ruleAction func(gateway.Admin, access.Rule) error

func (a *app) ruleCommand(f *gatewayFlags, name, short string, action ruleAction) *cobra.Command {
	var teams, users []string
	cmd := &cobra.Command{
		Use:   name + " SERVER/TOOL",
		Short: short,
		Long:  short + "." + rulesHelp,
		Args:  oneArgument("one SERVER/TOOL; quote a glob, or the shell expands it"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not turn a rule for one team into a rule for everyone.
			if names := slices.Concat(teams, users); len(names) > 1 || slices.Contains(names, "") {
				return usageError(cmd, "a rule is for everyone, for one --team NAME, or for one --user NAME")
			}
			rule := access.Rule{Tools: args[0], Team: strings.Join(teams, ""), User: strings.Join(users, "")}
			return a.administer(f, func(admin gateway.Admin) error { return action(admin, rule) })
		},
	}
	cmd.Flags().StringArrayVar(&teams, "team", nil, "only for this `TEAM`")
	cmd.Flags().StringArrayVar(&users, "user", nil, "only for this `USER`")
	return cmd
}

func (a *app) setRule(effect access.Effect) ruleAction {
	return func(admin gateway.Admin, rule access.Rule) error {
		rule.Effect = effect
		changed, err := admin.Set(rule)
		if err != nil {
			return err
		}
		tense := "now"
		if !changed {
			tense = "already"
		}
		outcome := fmt.Sprintf("%s is %s %sd for %s.", rule.Tools, tense, rule.Effect, rule.Whom())
		fmt.Fprintln(a.stdout, escape.Line(outcome))
		a.writeGatewayNotes(admin.Caveats(rule))
		return nil
	}
}

func (a *app) writeGatewayNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(a.stderr, "note: "+escape.Line(note))
	}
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
			return a.administer(f, func(admin gateway.Admin) error {
				result, notes, err := admin.Explain(user, teams, f.lock != "")
				if err != nil {
					return err
				}
				a.writeGatewayNotes(notes)
				return a.emitWhole(&output, result, rendering{text: result.WriteText})
			})
		},
	}
	cmd.Flags().StringVar(&user, "user", "", "explain what this `USER` gets")
	cmd.Flags().StringArrayVar(&teams, "team", nil,
		"as a member of this `TEAM` (repeatable; default: the teams of the user's keys)")
	output.register(cmd)
	return cmd
}
