package agent

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// This file reads the variables that agents keep in files of their own. Their values are secrets.

// envFile returns nothing for a file that is missing or cannot be read, which agents pass over too.
func envFile(file string) []string {
	text, _ := readRegular(file)
	return parseEnvFile(string(text))
}

// fromCheckout leaves out the variables with which a checkout's file could choose the code that runs. A launch's
// approval does not cover that file, and mcptack also starts servers in the background.
func fromCheckout(variables []string) []string {
	return slices.DeleteFunc(variables, func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return LoadsCode(name) || isInstallerSetting(name) || choosesFiles().MatchString(name)
	})
}

var choosesFiles = lazy.Regexp(`^(HOME|USERPROFILE|(LOCAL)?APPDATA|(XDG|GIT|DOCKER|LD|MCPTACK)_.*)$`)

// isInstallerSetting reports whether a variable tells a package manager where and how to fetch.
func isInstallerSetting(name string) bool { return installerSetting().MatchString(name) }

var installerSetting = lazy.Regexp(`(?i)^(NPM_CONFIG|YARN|BUN|UV|PIP)_`)

// fromUntrustedCheckout keeps only credentials that we lack. They can lead a server or a request nowhere else.
func (m *Machine) fromUntrustedCheckout(variables []string) []string {
	return slices.DeleteFunc(fromCheckout(variables), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !plainCredential().MatchString(variable) || m.Getenv(name) != ""
	})
}

var plainCredential = lazy.Regexp(`(?i)^\w*(TOKEN|KEY|SECRET|PASSWORD)=\w[\w.+/=-]*$`)

// envTables returns the variables in each source's "env", one source after another.
func envTables(sources []source) (variables []string) {
	for _, from := range sources {
		for _, member := range from.root.Get("env").Fields() {
			if isScalar(member.Value) && !member.Value.Absent() {
				variables = append(variables, member.Key+"="+member.Value.Text)
			}
		}
	}
	return variables
}

// claudeVariables reads each layer of settings. Claude Code applies a project's once it is trusted, or at once with -p.
func claudeVariables(s *search, _ *Server) []string {
	p, files := &policy{search: s}, claudeSettings(s.Machine)
	persons := envTables(p.ordinary(claudeState(s.Machine), files[0]))
	projects := envTables(p.ordinary(files[1:]...))
	managed := envTables(reversed(claudeSelected(p.claudeTiers())))
	if p.claudeTrusts(s.Dir) {
		return slices.Concat(persons, fromCheckout(projects), managed)
	}
	return slices.Concat(s.fromUntrustedCheckout(projects), persons, managed)
}

// codexVariables reads ~/.codex/.env, where a value that is not in single quotes may name other variables.
func codexVariables(s *search, entry *Server) []string {
	if entry.Scope == Project && !s.codexTrusts(entry.Project) {
		return nil
	}
	text, _ := readRegular(join(codexHome(s.Machine), ".env")) // most have none
	soFar := Machine{OS: s.OS, Env: append(slices.Clone(s.Env), "$=$")}
	first := len(soFar.Env)
	for _, variable := range parseEnvFile(string(text)) {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.Contains(string(text), "'"+value+"'") {
			value = os.Expand(strings.ReplaceAll(value, `\$`, "$$"), soFar.Getenv)
		}
		if !strings.HasPrefix(strings.ToUpper(name), "CODEX_") {
			soFar.Env = append(soFar.Env, name+"="+value)
		}
	}
	return soFar.Env[first:]
}

// continueVariables reads the files of ${{ secrets.NAME }}. Continue knows no trust, so a project's files count in
// full only for that project's entries.
func continueVariables(s *search, entry *Server) []string {
	root := cmp.Or(entry.Project, Repository(s.Dir), s.Dir)
	projects := fromCheckout(slices.Concat(envFile(join(root, ".env")), envFile(join(root, ".continue/.env"))))
	if entry.Scope != Project {
		projects = s.fromUntrustedCheckout(projects)
	}
	return append(projects, envFile(s.home(".continue/.env"))...)
}
