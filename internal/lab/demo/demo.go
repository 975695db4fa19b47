// Package demo shows what mcptack does, by running the real commands on built-in servers in a temporary folder.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type demo struct {
	ctx   context.Context
	out   io.Writer
	style report.Style
	self  string
	dir   string
	steps int
}

// A server is the subject of one story.
type server struct {
	name   string
	launch []string
	// shown stands for the launch in the commands that are printed.
	shown string
	env   []string
	// tool is the one that the agent calls, and approved is its description.
	tool, approved string
}

// Run plays the demo. Self is the path of this program. It fails if mcptack does not do what the text says.
func Run(ctx context.Context, self string, out io.Writer, style report.Style) error {
	dir, err := os.MkdirTemp("", "mcptack-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{ctx: ctx, out: out, style: style, self: self, dir: dir}

	if err := d.playRelease(); err != nil {
		return err
	}
	if err := d.playRewording(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThat all happened in a temporary folder. To protect your own agents, run %s.\n",
		style.Bold("mcptack"))
	return nil
}

// startAgent connects to the server through the guard.
func (d *demo) startAgent(s server) (*probe.Client, error) {
	guard := transport.Endpoint{Command: d.self, Args: s.arguments("guard", "--fresh", "0"), Env: s.env, Dir: d.dir}
	agent, err := probe.Connect(d.ctx, func(ctx context.Context) (transport.Conn, error) {
		return transport.Open(ctx, guard, transport.Options{})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the guard: %w", err)
	}
	return agent, nil
}

// listAndCall fails unless the agent reads the approved text, and the call's answer holds wanted.
func (d *demo) listAndCall(agent *probe.Client, s server, wanted string) error {
	listed, err := agent.Catalog(d.ctx)
	if err != nil {
		return err
	}
	tool := listed.Find(catalog.Tool, s.tool)
	if tool == nil || tool.Description() != s.approved {
		return errors.New("the guard did not show the approved description")
	}
	d.say("the agent reads", tool.Description())

	result, err := agent.Request(d.ctx, protocol.CallTool, jsonrpc.Fields{}.WithString("name", s.tool))
	if err != nil {
		return err
	}
	if !strings.Contains(string(result.Get("content")), wanted) {
		return fmt.Errorf("the guard gave an unexpected answer: %s", result.JSON())
	}
	paint := d.style.Green
	if result.IsTrue("isError") {
		paint = d.style.Red
	}
	for block := range jsontree.Read(result.Get("content")).Items() {
		d.say("its call returns", paint(escape.Line(block.Get("text").Str())))
	}
	return nil
}

func (s server) arguments(command ...string) []string {
	return slices.Concat(command, []string{"--home", "home", "--lock", "demo.lock", "--server", s.name, "--"}, s.launch)
}

// command runs mcptack on the server, and prints what it says.
func (d *demo) command(s server, wantedExit int, command ...string) error {
	words := strings.Join(command, " ")
	fmt.Fprintln(d.out, d.style.Dim("   $ mcptack "+words+" --lock demo.lock --server "+s.name+" -- "+s.shown))
	cmd := exec.CommandContext(d.ctx, d.self, s.arguments(command...)...)
	cmd.Dir = d.dir
	cmd.Env = append(cmd.Environ(), s.env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantedExit {
		return errors.Join(fmt.Errorf("mcptack %s did not exit %d:\n%s", words, wantedExit, output), err)
	}
	for line := range strings.Lines(string(output)) {
		fmt.Fprintln(d.out, strings.TrimRight("   "+line, " \n"))
	}
	return nil
}

func (d *demo) step(title string) {
	d.steps++
	if d.steps > 1 {
		fmt.Fprintln(d.out)
	}
	fmt.Fprintln(d.out, d.style.Bold(fmt.Sprintf("%d. %s", d.steps, title)))
}

func (d *demo) say(label, text string) {
	fmt.Fprintf(d.out, "   %s %s\n", d.style.Dim(fmt.Sprintf("%-17s", label+":")), text)
}
