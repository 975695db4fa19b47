package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const module = "github.com/mcptack/mcptack"

// workspace is a temporary folder with the built programs in it.
type workspace struct{ dir string }

func newWorkspace() *workspace {
	dir, err := os.MkdirTemp("", "mcptack-bench-")
	check(err)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir,
		module+"/cmd/mcptack", module+"/bench/internal/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	check(build.Run())
	return &workspace{dir}
}

func (w *workspace) remove() { _ = os.RemoveAll(w.dir) }

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name, content string) string {
	check(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	check(os.WriteFile(w.path(name), []byte(content), 0o600))
	return w.path(name)
}

// command prepares one of the built programs, with a home folder of that name and no other variable.
func (w *workspace) command(home, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(w.path(program), args...)
	cmd.Dir = w.dir
	cmd.Env = []string{"HOME=" + w.path(home), "USERPROFILE=" + w.path(home)}
	return cmd
}

// finish runs a command, which must exit with that code.
func finish(cmd *exec.Cmd, code int) *os.ProcessState {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code {
		log.Panicf("%s: want exit %d, got %v\n%s", cmd, code, err, stderr.String())
	}
	return cmd.ProcessState
}

// toolLayout takes a tool's number and the rest of its description.
const toolLayout = `{"name":"tool%d","title":"Tool %[1]d","description":"Find order %[1]d. %s",` +
	`"inputSchema":{"type":"object","properties":{` +
	`"id":{"type":"string","description":"The order's number, as it is printed on the receipt."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":100,"default":20,"description":"How many lines to return."},` +
	`"state":{"type":"string","enum":["open","packed","shipped","returned"],` +
	`"description":"Only lines in this state."}},` +
	`"required":["id"],"additionalProperties":false,"$schema":"http://json-schema.org/draft-07/schema#"},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

// toolList returns a tools/list result. Its tools are about 1 kB each, as real ones are.
func toolList(tools int, description string) string {
	items := make([]string, tools)
	for i := range items {
		items[i] = fmt.Sprintf(toolLayout, i, description)
	}
	return `{"tools":[` + strings.Join(items, ",") + `]}`
}

const sentence = "The result holds each line of the order, with its price and its delivery state. "

func usualTools(tools int) string { return toolList(tools, strings.Repeat(sentence, 5)) }

// pinServers pins that many servers with the same tools, named server0 and up, and returns the lock.
func (w *workspace) pinServers(home string, servers int, list string) string {
	catalogs := make([]string, servers)
	for i := range catalogs {
		catalogs[i] = fmt.Sprintf(`"server%d":%s`, i, list)
	}
	saved := w.write(home+"/catalogs.json", "{"+strings.Join(catalogs, ",")+"}")
	lock := w.path(home + "/mcp.lock")
	finish(w.command(home, "mcptack", "pin", "--lock", lock, "--tools-file", saved), 0)
	return lock
}
