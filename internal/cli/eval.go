package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/eval"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type evalFlags struct {
	baseline, writeBaseline string
	options                 eval.Options
	timeout                 seconds
	access                  accessFlags
	output                  outputFlags
}

func (a *app) evalCommand() *cobra.Command {
	var flags evalFlags
	cmd := &cobra.Command{
		Use:   "eval SUITE.yaml",
		Short: "Check whether changed definitions changed what an agent does",
		Long: `Fetch the catalogs of a suite's servers, run its cases on an agent, and compare both with a baseline.
The report shows the definitions that changed, and below them the checks that got worse or better.

A suite starts the servers and the agent that it names, so run only suites that you trust:

  servers:
    orders: {command: node, args: [server.js]}
  agent:
    command: [python3, agent.py]    # or model: {api: openai|anthropic, url, name, keyEnv}
  cases:
    - id: no-id
      prompt: Where is my order?
      expect:
        toolsCalled: [lookup_order]
        contains: shipped

Exit codes: 0 no check got worse, 1 one did (with no baseline: one failed), 2 something could not run.`,
		Example: `  mcptack eval suite.yaml --write-baseline baseline.json
  mcptack eval suite.yaml --baseline baseline.json -o junit.xml -o report.html`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError(cmd, "name one suite file")
			}
			return a.runEval(cmd, args[0], &flags)
		},
	}
	f := cmd.Flags()
	f.StringVar(&flags.baseline, "baseline", "", "compare with the baseline in `FILE`")
	f.StringVar(&flags.writeBaseline, "write-baseline", "", "save the scores and the catalogs to `FILE`")
	f.BoolVar(&flags.options.FailOnChange, "fail-on-change", false,
		"exit 1 if any definition differs from the baseline")
	f.BoolVar(&flags.options.Withhold, "withhold", false,
		"leave the definitions' text, and the agent's answers, out of the report")
	f.Var(&flags.timeout, "timeout", "how long a server may take to start (default 60s, or its entry's own value)")
	flags.access.register(cmd)
	flags.output.register(cmd, ".md", ".html", ".xml")
	return cmd
}

func (a *app) runEval(cmd *cobra.Command, file string, flags *evalFlags) (err error) {
	if flags.options.FailOnChange && flags.baseline == "" {
		return usageError(cmd, "--fail-on-change needs --baseline")
	}
	if err := flags.output.check(); err != nil {
		return err
	}
	if flags.options.Machine, err = agent.ThisMachine(); err != nil {
		flags.options.Machine = agent.MachineWithoutHome()
	}
	if flags.options.Access, err = a.access(cmd, &flags.access); err != nil {
		return err
	}
	result := a.evaluate(cmd, file, flags)
	err = a.emit(&flags.output, result, rendering{
		text:     result.WriteText,
		files:    formats{".md": result.WriteMarkdown, ".html": result.WriteHTML, ".xml": result.WriteJUnit},
		problems: result.Errors,
	})
	if err != nil {
		return err
	}
	if flags.writeBaseline != "" {
		if err := result.WriteBaseline(flags.writeBaseline); err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "Wrote the baseline to %s.\n", escape.Line(flags.writeBaseline))
	}
	return outcome(result.Failed(), result.Errors)
}

// evaluate gives a result even for a suite that can't be read, so that CI finds its report files.
func (a *app) evaluate(cmd *cobra.Command, file string, flags *evalFlags) *eval.Result {
	options := flags.options
	suite, problems := eval.ReadSuite(file)
	if flags.baseline != "" {
		var err error
		if options.Baseline, err = eval.ReadBaseline(flags.baseline); err != nil {
			problems = append(problems, report.Problem{Message: err.Error()})
		}
	}
	if len(problems) > 0 {
		return eval.NotStarted(file, problems)
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	defer transport.AdoptOrphans()()
	options.Probing.Progress = a.stderr
	options.Probing.Timeout = time.Duration(flags.timeout)
	return suite.Run(ctx, options)
}
