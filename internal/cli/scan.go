package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/scan"
	"github.com/mcptack/mcptack/internal/scan/osv"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type scanFlags struct {
	source     sourceFlags
	output     outputFlags
	toolsFiles fileList

	machine, live, startChanged, online, rules            bool
	lock, baseline, writeBaseline, policy, failOn, osvURL string
	maxTokens                                             int
}

// fileList lets --tools-file, which other commands take once, be repeated.
type fileList []string

func (l *fileList) Type() string   { return "FILE" }
func (l *fileList) String() string { return strings.Join(*l, ", ") }
func (l *fileList) Set(file string) error {
	*l = append(*l, file)
	return nil
}

//nolint:lll // help is laid out as it is printed
const scanHelp = `Review client configs, definitions, and the instruction files, skills, hooks and settings that steer an agent.
A PATH is a folder or a file. With no PATH and no other source, the current folder is scanned.
Nothing is started without --live, and nothing is looked up without --online.`

func (a *app) scanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan [PATH...]",
		Short: "Review a checkout, its servers and their tools before trusting them",
		Long:  scanHelp,
		Example: `  mcptack scan
  mcptack scan --tools-file tools.json --lock mcp.lock
  mcptack scan .mcp.json --live -o scan.html
  mcptack scan . --baseline mcp-baseline.json -o scan.sarif -o scan.md`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.scan(cmd, args, &f) },
	}
	f.source.register(cmd)
	f.output.register(cmd, ".sarif", ".md", ".html")
	flags := cmd.Flags()
	flags.Lookup("tools-file").Value = &f.toolsFiles
	flags.BoolVar(&f.machine, "machine", false, "also scan your own agent settings")
	flags.BoolVar(&f.live, "live", false,
		"list the servers' definitions, which starts those that are pinned, agreed to, or in a config that you name")
	flags.BoolVar(&f.startChanged, "start-changed", false,
		"with --live, also start servers whose launch is new or changed")
	flags.StringVar(&f.lock, "lock", "", "report what differs from the lock `FILE`, which is never written")
	flags.StringVar(&f.baseline, "baseline", "", "leave out the findings in the baseline `FILE`")
	flags.StringVar(&f.writeBaseline, "write-baseline", "", "accept today's findings into the baseline `FILE`")
	flags.StringVar(&f.policy, "policy", "", "apply the policy `FILE`")
	flags.StringVar(&f.failOn, "fail-on", "high",
		"exit 1 on a finding of this `SEVERITY` or above: info, low, medium, high, critical or none")
	flags.IntVar(&f.maxTokens, "max-tokens", 0, "report a server whose definitions take more than `N` tokens")
	flags.BoolVar(&f.online, "online", false, "ask OSV about the packages in launch commands")
	flags.StringVar(&f.osvURL, "osv-url", osv.DefaultURL, "with --online, ask the OSV API at this `URL`")
	flags.BoolVar(&f.rules, "rules", false, "list the rules and exit")
	return cmd
}

func (a *app) scan(cmd *cobra.Command, args []string, f *scanFlags) error {
	threshold := inspect.Critical + 1
	if f.failOn != "none" {
		if err := threshold.UnmarshalText([]byte(f.failOn)); err != nil {
			return usageError(cmd, "--fail-on: %v", err)
		}
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	if f.rules {
		return a.listRules(f)
	}
	var options scan.Options
	result, err := a.runScan(cmd, args, f, &options)
	if err != nil {
		result = &report.Scan{NotChecked: []string{"everything else"}, Rules: scan.Rules()}
		result.Version = report.FindingsVersion
		result.Errors = []report.Problem{report.ProblemOf("", err)}
	}
	dir, _ := os.Getwd() // without it, SARIF keeps paths as they were given
	files := formats{
		".sarif": func(w io.Writer) error { return result.WriteSARIF(w, Version(), dir) },
		".md":    result.WriteMarkdown,
		".html":  result.WriteHTML,
	}
	a.withholdFromAgent(scan.Withholding{Result: result, Set: options.Set, Lock: a.pinsForScan(&options)})
	err = a.emitWhole(&f.output, result, rendering{text: result.WriteText, files: files, problems: result.Errors})
	if err != nil {
		return err
	}
	return outcome(report.Worst(result.Findings.Findings) >= threshold, result.Errors)
}

func (f *scanFlags) check(cmd *cobra.Command) error {
	switch {
	case f.maxTokens < 0:
		return usageError(cmd, "--max-tokens cannot be negative")
	case f.startChanged && !f.live:
		return usageError(cmd, "--start-changed goes with --live")
	case f.rules && len(f.output.files) > 0:
		return usageError(cmd, "--rules prints text or --json, and takes no -o")
	case f.isLock(f.writeBaseline) || slices.ContainsFunc(f.output.files, f.isLock):
		return usageError(cmd, "a scan never writes the lock: name another file for its output")
	}
	return f.output.check()
}

func (f *scanFlags) isLock(file string) bool {
	return f.lock != "" && file != "" && store.RealPath(file) == store.RealPath(f.lock)
}

func (a *app) listRules(f *scanFlags) error {
	list := struct {
		Version int             `json:"version"`
		Rules   []*inspect.Rule `json:"rules"`
	}{report.Version, scan.Rules()}
	text := func(w io.Writer, style report.Style) { report.WriteRules(w, style, list.Rules) }
	return a.emitWhole(&f.output, list, rendering{text: text})
}

func (a *app) runScan(cmd *cobra.Command, args []string, f *scanFlags, options *scan.Options) (*report.Scan, error) {
	baseline, err := a.readScanOptions(f, options)
	if err != nil {
		return nil, err
	}
	if err := a.gatherForScan(cmd, args, f, options); err != nil {
		return nil, err
	}
	result := scan.Run(cmd.Context(), *options)
	if f.writeBaseline != "" {
		baseline = scan.NewBaseline(result.Findings.Findings)
		if err := writeBaseline(f.writeBaseline, baseline); err != nil {
			result.Errors = append(result.Errors, report.Problem{Message: "cannot write the baseline: " + err.Error()})
			return result, nil //nolint:nilerr // it is among the result's errors, and the findings still print
		}
		accepted := report.Count(len(baseline.Accepted), "finding")
		fmt.Fprintf(a.stderr, "Accepted %s into %s.\n", accepted, f.writeBaseline)
	}
	if baseline != nil {
		baseline.Apply(result)
	}
	return result, nil
}

func writeBaseline(path string, baseline *scan.Baseline) error {
	var content bytes.Buffer
	if err := report.JSON(&content, baseline); err != nil {
		return err
	}
	return store.WriteFile(path, content.Bytes(), 0o644)
}

// readScanOptions reads the lock, policy and baseline. They come from flags alone, never from the scanned folder.
func (a *app) readScanOptions(f *scanFlags, o *scan.Options) (baseline *scan.Baseline, err error) {
	*o = scan.Options{Live: f.live, MaxTokens: f.maxTokens, Now: time.Now(), LockFile: f.lock}
	if f.online {
		o.OSV = &osv.Client{URL: f.osvURL}
	}
	if f.lock != "" {
		home, path, err := a.homeAndLock(lockFlag(f.lock))
		if err == nil {
			o.Lock, err = home.ReadLock(path)
		}
		if err != nil {
			return nil, err
		}
		o.WholeLock = len(f.source.request.Servers) == 0 && !home.IsPersonalLock(path)
	}
	if f.policy != "" {
		o.Policy, err = scan.ReadPolicy(f.policy)
	}
	if f.baseline != "" && err == nil {
		baseline, err = scan.ReadBaseline(f.baseline)
	}
	return baseline, err
}

// gatherForScan reads the paths and catalogs, and with --live lists the servers.
func (a *app) gatherForScan(cmd *cobra.Command, args []string, f *scanFlags, o *scan.Options) error {
	request := f.source.request
	paths := args
	var command []string
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		paths, command = args[:dash], args[dash:]
	}
	var err error
	request.Stdin = a.stdin
	if request.Endpoint, err = f.source.endpoint.resolveCommand(cmd, command); err != nil {
		return err
	}
	if request.Endpoint != nil && !f.live {
		return usageError(cmd, "a scan starts and contacts nothing without --live")
	}
	if request.Access, err = a.access(cmd, &f.source.access); err != nil {
		return err
	}
	machine, err := agent.ThisMachine()
	if err != nil && f.machine {
		return err
	}
	if err != nil {
		machine = agent.MachineWithoutHome()
	}
	paths = slices.Concat(paths, request.Configs)
	if len(paths)+len(f.toolsFiles) == 0 && request.Endpoint == nil {
		paths = []string{"."}
	}
	o.Checkout = scan.NewCheckout(machine)
	if f.machine {
		o.Checkout.AddMachine()
	}
	for _, path := range paths {
		o.Checkout.Add(path)
	}
	saved := slices.Concat(f.toolsFiles, o.Checkout.Catalogs)
	if o.Set, err = source.Combine(machine, o.Checkout.Inventory, saved, request, o.Lock); err != nil {
		return err
	}
	if !f.live {
		return nil
	}
	consent := source.Consent{Files: paths, All: f.startChanged, Person: a.audience.Person()}
	consent.Lock = a.pinsForScan(o)
	pinning.WarnOfUpdates(o.Set)
	return a.probe(cmd, &f.source, o.Set, o.ToStart(consent))
}

// pinsForScan returns the lock that says which servers are pinned: the one named, or else with --live the personal one.
func (a *app) pinsForScan(o *scan.Options) *lock.Lock {
	if o.Lock != nil || !o.Live {
		return o.Lock
	}
	return a.lockIfReadable("") // with no personal lock, nothing is pinned
}
