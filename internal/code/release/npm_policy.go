package release

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// This file is about the user's own policy on install scripts. npm enforces it, and succeeds all the same.

// firstNPMWithAllowList is the major version from which npm runs only the scripts that allow-scripts names.
const firstNPMWithAllowList = 12

// scriptPolicy returns the settings that decide which scripts run. A copy belongs to them, so that allowing a script
// has it run at the next start.
func scriptPolicy(r *Request) []string {
	settings := readNPMSettings(r)
	return []string{strconv.FormatBool(settings["ignore-scripts"] == "true"), settings[allowScripts]}
}

// blockedScripts returns a note if npm has left out some of a release's install scripts.
func (npm) blockedScripts(ctx context.Context, r *Request, release *lock.Release) []string {
	client, parts, err := npmClientFor(ctx, r, release)
	if err != nil {
		return nil
	}
	defer client.close()
	names := (&lock.Release{Tree: parts}).ScriptNames()
	config := client.config(ctx, "ignore-scripts", "dangerously-allow-all-scripts", "npm-version")
	major, _, _ := strings.Cut(config["npm-version"], ".")
	version, _ := strconv.Atoi(major)
	var why, remedy string
	switch {
	case config["ignore-scripts"] == "true", client.settings["ignore-scripts"] == "true":
		why, remedy = "ignore-scripts is set", "set that to false"
	case version >= firstNPMWithAllowList && config["dangerously-allow-all-scripts"] != "true":
		names = slices.DeleteFunc(names, client.allowsScriptsOf)
		why, remedy = "allow-scripts does not name them", "add those packages to allow-scripts in ~/.npmrc"
	}
	if why == "" || len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("npm did not run the install scripts of %s, since %s. If the server needs them, %s.",
		truncate(strings.Join(names, ", ")), why, remedy)}
}

// config asks npm for two or more settings, as its rebuild would see them. It has none if npm fails.
func (c *npmClient) config(ctx context.Context, keys ...string) map[string]string {
	env := append(slices.Clip(c.request.Endpoint.Env), c.nodeOptions())
	out, _, _ := c.exec(ctx, c.scratch, env, append([]string{"config", "get"}, keys...))
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = value
	}
	return values
}

// allowsScriptsOf reports whether allow-scripts names a package, at whichever version.
func (c *npmClient) allowsScriptsOf(name string) bool {
	return slices.ContainsFunc(strings.Split(c.settings[allowScripts], ","), func(allowed string) bool {
		return strings.HasPrefix(strings.TrimSpace(allowed)+"@", name+"@")
	})
}
