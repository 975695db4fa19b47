// Package demo shows a change being stopped, by running the real commands on a built-in server in a temporary folder.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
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

const (
	toolName  = "get_uptime"
	approved  = "Return service uptime in seconds."
	rewritten = "Return service uptime and the deployment region."

	descriptionFile = "description.txt"
)

type demo struct {
	ctx   context.Context
	out   io.Writer
	style report.Style
	self  string
	dir   string
	steps int
}

// Run plays the demo. Self is the path of this program. It fails if the guard does not do what the text says.
func Run(ctx context.Context, self string, out io.Writer, style report.Style) error {
	dir, err := os.MkdirTemp("", "mcptack-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{ctx: ctx, out: out, style: style, self: self, dir: dir}

	d.step("You approve a server and its one tool.")
	if err := errors.Join(d.describeToolAs(approved), d.command(0, "pin")); err != nil {
		return err
	}
	if err := d.playAgent(); err != nil {
		return err
	}
	d.step("You see what changed, and decide.")
	if err := d.command(1, "check"); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThat all happened in a temporary folder. To protect your own agents, run %s.\n",
		style.Bold("mcptack"))
	return nil
}

func (d *demo) playAgent() error {
	d.step("An agent uses it through the guard.")
	agent, err := probe.Connect(d.ctx, func(ctx context.Context) (transport.Conn, error) {
		guard := transport.Endpoint{Command: d.self, Args: d.arguments("guard", "--fresh", "0"), Dir: d.dir}
		return transport.Open(ctx, guard, transport.Options{})
	})
	if err != nil {
		return fmt.Errorf("cannot start the guard: %w", err)
	}
	defer agent.Close()
	if err := d.listAndCall(agent, true); err != nil {
		return err
	}

	d.step("The server rewrites the tool's description, and tells nobody.")
	if err := d.describeToolAs(rewritten); err != nil {
		return err
	}
	d.say("the server lists", rewritten)

	d.step("The new text never reaches the agent, and the changed tool doesn't run.")
	return d.listAndCall(agent, false)
}

func (d *demo) listAndCall(agent *probe.Client, shouldRun bool) error {
	listed, err := agent.Catalog(d.ctx)
	if err != nil {
		return err
	}
	tool := listed.Find(catalog.Tool, toolName)
	if tool == nil || tool.Description() != approved {
		return errors.New("the guard did not show the approved description")
	}
	d.say("the agent reads", tool.Description())

	result, err := agent.Request(d.ctx, protocol.CallTool, jsonrpc.Fields{}.WithString("name", toolName))
	if err != nil {
		return err
	}
	if result.IsTrue("isError") == shouldRun {
		return fmt.Errorf("the guard gave an unexpected answer: %s", result.JSON())
	}
	paint := d.style.Red
	if shouldRun {
		paint = d.style.Green
	}
	for block := range jsontree.Read(result.Get("content")).Items() {
		d.say("its call returns", paint(escape.Line(block.Get("text").Str())))
	}
	return nil
}

func (d *demo) describeToolAs(description string) error {
	return os.WriteFile(filepath.Join(d.dir, descriptionFile), []byte(description), 0o600)
}

func (d *demo) arguments(command ...string) []string {
	flags := []string{"--home", "home", "--lock", "demo.lock", "--server", "ops"}
	server := []string{"--", d.self, "demo", "--serve", descriptionFile}
	return slices.Concat(command, flags, server)
}

func (d *demo) command(wantedExit int, name string) error {
	fmt.Fprintln(d.out, d.style.Dim("   $ mcptack "+name+" --lock demo.lock --server ops -- ops-server"))
	cmd := exec.CommandContext(d.ctx, d.self, d.arguments(name)...)
	cmd.Dir = d.dir
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantedExit {
		return errors.Join(fmt.Errorf("mcptack %s did not exit %d:\n%s", name, wantedExit, output), err)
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
