package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A client is an agent's command-line program, and how to run it unattended.
type client struct {
	name    string // also its name for "mcptack install --agent"
	title   string
	program string
	// npmBinary is where npm puts the native program, under node_modules, for
	// when it skipped the install script and left only a stub on PATH.
	npmBinary string
	// config is the file that names the MCP servers, under the home folder.
	config string
	// projectConfig does so for a project, under its folder and below serversKey.
	projectConfig, serversKey string
	// skillsFolder is under the home folder.
	skillsFolder string
	// skillTool loads the skill that its argument skillArgument names. Without one, the command line does that.
	skillTool, skillArgument string
	// toolName has a place for the server's name and one for the tool's.
	toolName string
	// accountKey names the variable that a client needs if it talks only to its
	// maker's service. The observer cannot see such a client's requests.
	accountKey string

	// entry returns a server in the form that the client wants.
	entry func(setup, serverEntry) object
	// files returns the client's settings with the user's own servers, by path under the home folder.
	files func(s setup, servers object) files
	env   func(setup) []string
	// args runs one turn without a terminal.
	args    func(setup, turn) []string
	ui      *terminalUI
	plugins pluginSupport
}

// setup is what a client's settings are made from.
type setup struct {
	clientOptions
	modelURL string
	model    string // "" leaves the choice to the client, where it can make one
	servers  map[string]serverEntry
	// approved stores an approval for every tool of the servers, as "always allow" would.
	approved bool
	// hooked is set when there is a hook: mcptack's, or that of the lab's plugin.
	hooked bool
	// skillPrefix and serverPrefix are the client's own for a plugin, and else empty.
	skillPrefix, serverPrefix string
	work                      string
}

// A serverEntry is a command or a URL.
type serverEntry struct {
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
}

// object is a piece of a client's settings, which the lab only ever writes.
type object = map[string]any

// commonEntry returns a server in the form that most clients share.
func commonEntry(_ setup, e serverEntry) object {
	if e.URL != "" {
		return object{"type": "http", "url": e.URL}
	}
	return object{"command": e.Command, "args": e.Args}
}

// placeholderKey satisfies clients that won't start without a key. --env replaces it.
const placeholderKey = "mcptack-lab-no-key"

func clients() []client {
	return []client{claude(), codex(), gemini(), opencode(), copilot(), kimi(), cline(), cursor()}
}

// An installed client is one that was found on this machine.
type installed struct {
	client
	path    string
	version string
}

// locate finds a client's program: the given one, or else the one on PATH.
func (c client) locate(given string) (string, error) {
	path, err := exec.LookPath(c.program)
	if given != "" {
		if given, err = filepath.Abs(given); err == nil {
			path, err = exec.LookPath(given)
		}
		if err != nil {
			return "", fmt.Errorf("%s is not a program that can be run", given)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; install it, or name it with --client-path", c.program)
	}
	if native := c.behindStub(path); native != "" {
		return native, nil
	}
	return path, nil
}

// behindStub returns the native program that an npm launcher stands for, if there is one.
func (c client) behindStub(launcher string) string {
	launcher, err := filepath.EvalSymlinks(launcher)
	if c.npmBinary == "" || err != nil || !isStub(launcher) {
		return ""
	}
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for dir := filepath.Dir(launcher); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		candidate := filepath.Join(dir, "node_modules", fmt.Sprintf(c.npmBinary, platform))
		if native, err := exec.LookPath(candidate); err == nil {
			return native
		}
	}
	return ""
}

// isStub reports whether a file is small and ends in .exe, as both clients' stubs do on every system.
func isStub(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() <= 64<<10 && filepath.Ext(path) == ".exe"
}

// readVersion asks the client for its version, in a home of its own like any other run.
func (c *installed) readVersion(ctx context.Context, w *workspace) error {
	output, err := w.run(ctx, c.env(setup{}), c.path, "--version")
	if err != nil {
		return err
	}
	c.version = regexp.MustCompile(`\d+\.\d+\.\d+([\w.+-]*\w)?`).FindString(output)
	if c.version == "" {
		return fmt.Errorf("%s --version printed no version", c.path)
	}
	return nil
}

// files holds contents by path. A string is written as it is, and anything else in the format that the path names.
type files map[string]any

func (f files) write(dir string) error {
	for name, content := range f {
		data, err := encodeFile(name, content)
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

func encodeFile(name string, content any) ([]byte, error) {
	if text, isText := content.(string); isText {
		return []byte(text), nil
	}
	if filepath.Ext(name) == ".toml" {
		return toml.Marshal(content)
	}
	return jsontree.MarshalIndent(content)
}
