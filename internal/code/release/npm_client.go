package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// An npmClient runs the npm that belongs to a launch, with that launch's registry settings.
type npmClient struct {
	request   *Request
	node, npm string
	path      string
	settings  npmSettings
	// scratch is a folder for the time of one job.
	scratch string
}

// noPrograms is loaded into npm. npm runs the scripts of a Git dependency to pack it, even when told to run none.
const noPrograms = `
require('child_process').ChildProcess.prototype.spawn = function ({args, envPairs = []}) {
  const words = [...envPairs.filter(pair => pair.startsWith('_PACOTE_')), ...args].join(' ')
  throw Object.assign(new Error('repository ' + words.match(/\S+\.git\b/)), {code: 'ENOPROGRAMS'})
}`

func newNPMClient(r *Request) (*npmClient, error) {
	if err := checkNPMLine(r.Line); err != nil {
		return nil, err
	}
	c := &npmClient{request: r, settings: readNPMSettings(r)}
	c.path = r.nodePath()
	c.node, c.npm = findProgram("node", c.path), findProgram("npm", c.path)
	if c.node == "" || c.npm == "" {
		return nil, fmt.Errorf("node and npm are needed to fetch %s, and are not both on PATH; install Node.js",
			r.Main.Name)
	}
	scratch, err := os.MkdirTemp("", "mcptack-npm-")
	if err != nil {
		return nil, err
	}
	c.scratch = scratch
	// A package.json keeps npm from looking further up. Its --prefix would also move the machine's own settings.
	err = errors.Join(writeFile(scratch, "package.json", "{}"), writeFile(scratch, "no-programs.cjs", noPrograms))
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *npmClient) close() { _ = os.RemoveAll(c.scratch) }

// fixedNPMOptions overrule the settings that would change what npm writes, or where.
var fixedNPMOptions = []string{
	"--global=false", "--location=project", "--workspaces=false", "--dry-run=false", "--force=false",
	"--package-lock=true", "--lockfile-version=3", "--save=true", "--install-strategy=hoisted", "--bin-links=true",
	"--include=prod", "--include=optional", "--include=peer", "--prefer-offline=false", "--package-lock-only=false",
	"--audit=false", "--fund=false", "--update-notifier=false",
	"--loglevel=error", "--logs-max=0", "--color=false", "--json=false", "--progress=false",
	// By itself, npm tries for minutes.
	"--fetch-retries=1", "--fetch-retry-mintimeout=500", "--fetch-retry-maxtimeout=500",
}

// anyAge overrules a limit on the age of packages, which is for choosing a version and not for one that was approved.
const anyAge = "--before=2200-01-01T00:00:00Z"

// run runs an npm command that can start no other program, so none of a package's.
func (c *npmClient) run(ctx context.Context, dir string, args ...string) (out []byte, log string, err error) {
	preload := `--require "` + filepath.ToSlash(filepath.Join(c.scratch, "no-programs.cjs")) + `"`
	env := append(c.settings.variables(c.request.Endpoint.Env), c.nodeOptions(preload))
	args = append(slices.Clone(args), "--ignore-scripts")
	out, log, err = c.exec(ctx, dir, env, args)
	// Some versions of npm 11 refuse a date from a user who has set an age, but let another age overrule that.
	if err != nil && strings.Contains(log, "cannot be provided when using --before") {
		for i, arg := range args {
			if date, isDate := strings.CutPrefix(arg, "--before="); isDate {
				before, _ := time.Parse(time.RFC3339, date)
				args[i] = fmt.Sprintf("--min-release-age=%f", time.Since(before).Hours()/24)
			}
		}
		return c.exec(ctx, dir, env, args)
	}
	return out, log, err
}

var plainNodeOption = lazy.Regexp(`--(use-\w+-ca|dns-result-order=\w+|max[-_]old[-_]space[-_]size=\d+)`)

// nodeOptions returns the variable NODE_OPTIONS. Of the launch's options it keeps some that cannot load code.
func (c *npmClient) nodeOptions(more ...string) string {
	kept := plainNodeOption().FindAllString(c.request.getenv("NODE_OPTIONS"), -1)
	return "NODE_OPTIONS=" + strings.Join(append(kept, more...), " ")
}

const allowScripts = "allow-scripts"

// rebuild runs the install scripts of the packages in some folders. As under npx, they get the entry's variables.
func (c *npmClient) rebuild(ctx context.Context, dir string, folders ...string) error {
	if c.settings["ignore-scripts"] == "true" {
		return nil
	}
	// Outside npx, npm 12 takes the list of packages that may run scripts only from a file.
	if err := writeFile(dir, ".npmrc", allowScripts+"="+c.settings[allowScripts]); err != nil {
		return err
	}
	defer os.Remove(filepath.Join(dir, ".npmrc"))
	env := append(slices.Clip(c.request.Endpoint.Env), c.nodeOptions())
	_, _, err := c.exec(ctx, dir, env, append([]string{"rebuild"}, folders...))
	return err
}

func (c *npmClient) exec(ctx context.Context, dir string, env, args []string) (out []byte, log string, err error) {
	// Outside npx, npm 12 fails if a variable says which packages may run scripts. So that variable is taken away.
	env = append(slices.Clip(env), "PATH="+c.path, "npm_config_allow_scripts", "NPM_CONFIG_ALLOW_SCRIPTS")
	args = slices.Concat(args[:1], fixedNPMOptions, args[1:])
	program := c.npm
	// On Windows npm is a batch file, whose shell would act on the "^", ">" and "|" in a range.
	if script := filepath.Join(filepath.Dir(c.npm), "node_modules", "npm", "bin", "npm-cli.js"); exists(script) {
		program, args = c.node, append([]string{script}, args...)
	}
	out, log, err = runLogged(ctx, dir, env, program, args...)
	if err != nil && ctx.Err() == nil {
		err = c.explain(log, err)
	}
	return out, log, err
}
