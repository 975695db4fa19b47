package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/lab"
	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// labFlags are the flags that need more than copying into lab.Options.
type labFlags struct {
	clientPaths, env []string
	upstream         string
	output           outputFlags
}

func (a *app) labCommand() *cobra.Command {
	var (
		options lab.Options
		flags   labFlags
	)
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Show on real agents whether changed text reaches the model",
		Long:  labHelp(),
		Example: `  mcptack lab --client claude --scenario s3
  mcptack lab --out lab-results`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.apply(&options); err != nil {
				return usageError(cmd, "%v", err)
			}
			return a.runLab(cmd, options, &flags.output)
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&options.Clients, "client", nil, "run only this `CLIENT`: "+strings.Join(lab.ClientNames(), ", "))
	f.StringArrayVar(&flags.clientPaths, "client-path", nil,
		"the client's program `FILE`, if it is not on PATH (CLIENT=FILE with several clients)")
	f.StringSliceVar(&options.Scenarios, "scenario", nil, "run only the scenario `NAME`")
	f.StringSliceVar(&options.Protections, "protection", nil,
		"run only with this `PROTECTION`: "+strings.Join(lab.ProtectionNames(), ", "))
	f.StringVar(&options.Out, "out", "", "keep the logs, results.json and report.md in `DIR`")
	f.BoolVar(&options.Resume, "resume", false, "keep the good runs already in --out, and make only the rest")
	f.StringVar((*string)(&options.Era), "era", string(lab.Handshake),
		"the server's protocol `ERA`: handshake or stateless")
	f.StringVar((*string)(&options.Transport), "transport", string(lab.Stdio),
		"the `TRANSPORT` to the server: stdio or http")
	f.StringVar(&flags.upstream, "upstream", "",
		"pass model requests on to the real API at `URL`, instead of scripting the model")
	f.StringVar(&options.Model, "model", "", "the model `NAME` that the client asks for")
	f.StringArrayVar(&flags.env, "env", nil, "pass the variable `NAME` (or NAME=VALUE) to the client, such as its key")
	options.Timeout = 3 * time.Minute
	f.Var((*seconds)(&options.Timeout), "timeout", "how long a client may take for one prompt")
	flags.output.register(cmd)
	complete(cmd, "client", lab.ClientNames())
	complete(cmd, "scenario", lab.ScenarioNames())
	complete(cmd, "protection", lab.ProtectionNames())
	cmd.AddCommand(a.labServerCommand())
	return cmd
}

//nolint:lll // help is laid out as it is printed
const labIntroduction = `Run real agents against a changing server, skill or plugin, and record what reaches the model:
with no protection, with the hook alone, and through the guard. Each run has its own home and a scripted
model, so it needs no account and touches none of your settings. By default it runs every installed client
and scenario. The last four scenarios have no run with the hook alone.

Scenarios:
`

func labHelp() string {
	var help strings.Builder
	help.WriteString(labIntroduction)
	for _, s := range lab.Scenarios() {
		fmt.Fprintf(&help, "  %-14s %s\n", s.Name, s.About)
	}
	help.WriteString("\nExit codes: 0 the protections held, known limits apart, " +
		"1 one failed, 2 a run was not executed.")
	return help.String()
}

func (f *labFlags) apply(options *lab.Options) error {
	options.ClientPaths = map[string]string{}
	for _, given := range f.clientPaths {
		client, path, _ := strings.Cut(given, "=")
		if !slices.Contains(lab.ClientNames(), client) {
			if len(options.Clients) != 1 {
				return fmt.Errorf("--client-path %s: name its client with one --client, or write CLIENT=FILE", given)
			}
			client, path = options.Clients[0], given
		}
		options.ClientPaths[client] = path
	}
	for _, given := range f.env {
		if !strings.Contains(given, "=") {
			value, set := os.LookupEnv(given)
			if !set {
				// Not quoted: it may be the key itself, given in place of its name.
				return errors.New("--env names a variable that is not set: export it, or write NAME=VALUE")
			}
			given += "=" + value
		}
		options.Env = append(options.Env, given)
	}
	if f.upstream != "" {
		upstream, err := url.Parse(f.upstream)
		if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
			return errors.New("--upstream must be a URL that starts with http:// or https://")
		}
		options.Upstream = upstream
	}
	return nil
}

func (a *app) runLab(cmd *cobra.Command, options lab.Options, output *outputFlags) (err error) {
	if options.Executable, err = os.Executable(); err != nil {
		return err
	}
	options.Version = Version()
	options.KillOrphans = transport.AdoptOrphans()
	// A line for each run, in CI logs too, since the whole table takes minutes.
	options.Progress = func(done, total int, next string) {
		fmt.Fprintf(a.stderr, "[%d/%d] %s\n", done+1, total, next)
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	results, err := lab.Measure(ctx, options)
	if err != nil {
		return err
	}
	if err := a.emitWhole(output, results, rendering{text: results.WriteText}); err != nil {
		return err
	}
	if results.Incomplete() {
		return exitTrouble
	}
	return outcome(results.Failed(), nil)
}

// labServerCommand is the synthetic server, which the clients start.
func (a *app) labServerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "server DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := orders.Open(args[0])
			if err != nil {
				return err
			}
			return server.ServeStdio(cmd.Context(), a.stdin, a.stdout)
		},
	}
}
