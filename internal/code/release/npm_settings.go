package release

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// npmSettings are what npx would take from a launch and its folder, by npm's keys. Our npm runs in another folder, so
// it is told of them. It reads the user's own files and our environment by itself.
type npmSettings map[string]string

var (
	// A checkout may say where packages are and how to log in there, and nothing that could make code run.
	projectKey = lazy.Regexp(`^((@[^:\s]+:)?registry|//\S+:(_authToken|_auth|username|_password|certfile|keyfile)|` +
		`cafile|ignore-scripts)$`)
	launchKey = lazy.Regexp(`^(userconfig|globalconfig|prefix|cache|ca|strict-ssl|(https-|no)?proxy|fetch-timeout|` +
		`tag|before|min-release-age|legacy-peer-deps|allow-scripts)$`)
	pathKey         = lazy.Regexp(`^(userconfig|globalconfig|prefix|cache|cafile)$|:(certfile|keyfile)$`)
	networkVariable = lazy.Regexp(`^((?i:(https?|no)_proxy)|NODE_EXTRA_CA_CERTS)=`)
	beforeComment   = lazy.Regexp(`^((?:\\.|[^;#])*)`)
	placeholder     = lazy.Regexp(`\$\{([^${}?]+)\??\}`)
)

// readNPMSettings keeps npm's order: the command line, then variables, the project's file, and the user's.
func readNPMSettings(r *Request) npmSettings {
	dir, _ := filepath.Abs(r.Endpoint.Dir)
	ours, launched := settingsIn(os.Environ()), settingsIn(r.Endpoint.Env)
	for _, option := range r.Line.Options {
		key, isNegated := strings.CutPrefix(strings.TrimPrefix(option.Name, "--"), "no-")
		launched[key] = cmp.Or(option.Value, "true")
		if isNegated {
			launched[key] = "false"
		}
	}
	home, _ := os.UserHomeDir()
	locate := func(path string) string {
		if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
			return filepath.Join(home, rest)
		}
		if filepath.IsAbs(path) || path == "" {
			return path
		}
		return filepath.Join(dir, path)
	}
	user := readNPMRC(locate(cmp.Or(launched["userconfig"], ours["userconfig"], "~/.npmrc")))
	project := readNPMRC(filepath.Join(projectOf(dir), ".npmrc"))
	maps.DeleteFunc(project, func(key, _ string) bool { return !projectKey().MatchString(key) })

	// By itself npm waits five minutes. A company's registry may be silent for a while, as it fetches and scans.
	settings := npmSettings{"fetch-timeout": "60000"}
	// The user's file is among these because it may name a variable that only the entry has, such as a token.
	for _, layer := range []npmSettings{user, project, ours, launched} {
		for key, value := range layer {
			if !projectKey().MatchString(key) && !launchKey().MatchString(key) {
				continue
			}
			settings[key] = fillPlaceholders(value, r.Endpoint.Env)
			if pathKey().MatchString(key) {
				settings[key] = locate(settings[key])
			}
		}
	}
	return settings
}

// settingsIn reads variables such as npm_config_registry.
func settingsIn(variables []string) npmSettings {
	const prefix = "npm_config_"
	settings := npmSettings{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if len(name) <= len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) || value == "" {
			continue
		}
		key := name[len(prefix):]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(strings.ReplaceAll(key, "_", "-"))
		}
		settings[key] = value
	}
	return settings
}

// readNPMRC reads the lines "KEY=VALUE" of a file that need not exist.
func readNPMRC(file string) npmSettings {
	settings := npmSettings{}
	for line := range strings.Lines(string(readIfRegular(file))) {
		if strings.HasPrefix(strings.TrimSpace(line), "[") {
			break // what follows belongs to a section
		}
		key, value, hasValue := strings.Cut(line, "=")
		if !hasValue {
			value = "true"
		}
		settings[iniText(key)] = iniText(value)
	}
	return settings
}

// iniText takes off a text's quotes, or else its comment.
func iniText(text string) string {
	text = strings.TrimSpace(text)
	if quoted := jsontree.Read([]byte(text)); quoted.Kind == jsontree.String {
		return quoted.Str()
	}
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1]
	}
	text = firstMatch(beforeComment(), text)
	return strings.TrimSpace(strings.NewReplacer(`\\`, `\`, `\;`, ";", `\#`, "#").Replace(text))
}

func fillPlaceholders(value string, env []string) string {
	return placeholder().ReplaceAllStringFunc(value, func(match string) string {
		return cmp.Or(variableOf(env, firstMatch(placeholder(), match)), match)
	})
}

// projectOf returns the folder whose .npmrc npm reads in dir: the nearest project, or the one that has it as a
// workspace.
func projectOf(dir string) string {
	project := ""
	for _, folder := range foldersAbove(dir) {
		switch {
		case project != "" && readNPMManifest(folder).hasWorkspace(folder, project):
			return folder
		case project == "" && (exists(folder, "package.json") || exists(folder, "node_modules")):
			project = folder
		}
	}
	return cmp.Or(project, dir)
}

// foldersAbove lists dir and each folder that holds it, nearest first.
func foldersAbove(dir string) []string {
	folders := []string{dir}
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	return folders
}

// variables is how npm is told of the settings, so that a token is in no file and on no command line. Of the entry's
// other variables it gets only those about the network, since others can load code.
func (s npmSettings) variables(entry []string) []string {
	env := slices.DeleteFunc(slices.Clone(entry), func(v string) bool { return !networkVariable().MatchString(v) })
	for _, key := range slices.Sorted(maps.Keys(s)) {
		name := key
		if !strings.HasPrefix(key, "//") {
			name = strings.ReplaceAll(key, "-", "_")
		}
		if !strings.Contains(key+s[key], "\x00") && !strings.Contains(key, "=") {
			env = append(env, "npm_config_"+name+"="+s[key])
		}
	}
	return env
}

// secrets returns what must not be in an error, in which npm may repeat an address or a registry's answer.
func (s npmSettings) secrets(r *Request) secret.Known {
	known := r.Endpoint.Secrets()
	for key, value := range s {
		if strings.Contains(key, ":_") {
			known = known.With(value)
		}
	}
	return known
}
