package agent

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Process is what an agent has made of an entry: a command line or URL with no placeholders left, and the variables
// and the folder that its guard was started with.
type Process struct {
	Endpoint transport.Endpoint
	Machine  *Machine
}

// Fit is how much of a Process a launch accounts for.
type Fit struct {
	// Facts counts the values that are as the launch says, less one if the folder is not: some agents ignore that.
	Facts int
	// Hints counts what agrees with the launch and may have another cause, such as a variable that is merely set.
	Hints int
}

// BareEntry returns the process as an entry with no variables and no folder.
func (p Process) BareEntry() *Server {
	s := &Server{Transport: transport.Stdio, Env: map[string]string{}}
	if p.Endpoint.URL == "" {
		shell, line := cutWindowsShell(append([]string{p.Endpoint.Command}, p.Endpoint.Args...))
		s.shell, s.Command, s.Args = shell, line[0], line[1:]
		return s
	}
	s.Transport, s.URL = transport.HTTP, p.Endpoint.URL
	for name, values := range p.Endpoint.Header {
		s.setHeader(name, strings.Join(values, ", "))
	}
	return s
}

// FitEntry reports false if the entry cannot have started the process.
func (p Process) FitEntry(entry *Server) (Fit, bool) { return p.fit(entry.unmasked(), entry) }

// FitLaunch is FitEntry for a launch as a lock has it, with its secrets masked and no agent known.
func (p Process) FitLaunch(pinned catalog.Definition) (Fit, bool) {
	var l Launch
	if jsontree.Unmarshal(pinned.JSON, &l) != nil {
		return Fit{}, false
	}
	return p.fit(l, &Server{})
}

// fitting holds one launch against a process.
type fitting struct {
	Fit
	process Process
	launch  Launch
	origin  *Server // whose project and plugin its placeholders refer to
	// given is the process in the launch's terms, and masked is that as it would be pinned.
	given, masked Launch
}

func (p Process) fit(l Launch, origin *Server) (Fit, bool) {
	entry := p.BareEntry()
	for _, name := range l.Env {
		if value, isSet := p.Machine.LookupEnv(name); isSet {
			entry.Env[name] = value
		}
	}
	f := &fitting{process: p, launch: l, origin: origin, given: entry.unmasked(), masked: entry.Redacted()}
	if !f.fitsLine() || !f.fitsValues() {
		return Fit{}, false
	}
	f.weighFolder()
	f.weighEnvFile()
	return f.Fit, true
}

func (f *fitting) fitsLine() bool {
	line := func(l Launch) []string { return append([]string{l.URL, l.Command}, l.Args...) }
	written, given, masked := line(f.launch), line(f.given), line(f.masked)
	if len(written) != len(given) || !slices.Equal(f.launch.Headers, f.given.Headers) {
		return false
	}
	for i := range written {
		switch f.compare(written[i], given[i], masked[i]) {
		case differs:
			return false
		case same:
			f.Facts++
		}
	}
	return true
}

// fitsValues goes through the variables, or the headers.
func (f *fitting) fitsValues() bool {
	values := func(l Launch) map[string]string {
		all := map[string]string{}
		maps.Copy(all, l.Loads)
		maps.Copy(all, l.Settings)
		return all
	}
	written, given, masked := values(f.launch), values(f.given), values(f.masked)
	for _, name := range slices.Concat(f.launch.Env, f.launch.Headers) {
		value, isSet := given[name]
		if isSet {
			f.Hints++
		} else {
			f.Hints--
		}
		if _, hasValue := written[name]; !hasValue {
			continue // a credential, or a variable that the agent hands on if it has it
		}
		// An entry may have a new credential by now, and the same one may be in the agent's own environment.
		isCredential := isSet && cmp.Or(masked[name], secret.Mask) == secret.Mask && value != ""
		switch likeness := f.compare(written[name], value, masked[name]); {
		case isCredential && likeness == same:
			f.Hints++
		case isCredential && secret.Name(name):
		case likeness == differs:
			return false
		case likeness == same && isSet:
			f.Facts++
		}
	}
	return true
}

type likeness int

const (
	differs likeness = iota
	mayBeSame
	same
)

// compare holds a text of the launch against the one that the process was given, which is masked as shown.
func (f *fitting) compare(written, given, masked string) likeness {
	// A variable that the launch sets is no longer as the agent had it.
	isOwn := func(placeholder string) bool { return slices.Contains(f.launch.Env, parseReference(placeholder).name) }
	if written == given || written == masked && masked != "" {
		return same
	}
	pattern, result, end := "", same, 0
	for _, at := range placeholderPattern().FindAllStringIndex(written, -1) {
		pattern += regexp.QuoteMeta(written[end:at[0]])
		end = at[1]
		placeholder := written[at[0]:end]
		if value, known := f.resolve(placeholder); known && !isOwn(placeholder) {
			pattern += regexp.QuoteMeta(value)
		} else {
			pattern, result = pattern+".*", mayBeSame
		}
	}
	pattern += regexp.QuoteMeta(written[end:])
	if mask := regexp.QuoteMeta(secret.Mask); strings.Contains(pattern, mask) {
		pattern, result = strings.ReplaceAll(pattern, mask, ".+"), mayBeSame
	}
	if matches, _ := regexp.MatchString("(?s)^"+pattern+"$", given); !matches {
		return differs
	}
	return result
}

// resolve reports false for what only the agent knows. That includes a variable which it did not hand on.
func (f *fitting) resolve(placeholder string) (value string, known bool) {
	ref := parseReference(placeholder)
	if value, known := f.origin.variables[ref.name]; known {
		return value, true
	}
	switch {
	case ref.form == bareVariable: // one that the agent expands is written with braces by now
		return placeholder, true
	case ref.source == "env":
		value = f.process.Machine.Getenv(ref.name)
		return value, value != ""
	case ref.name == "userHome":
		return f.process.Machine.Home, true
	}
	return "", false
}

// path resolves the launch's folder or file. It reports false if that takes what only the agent knows.
func (f *fitting) path(written string) (string, bool) {
	e := &expander{machine: f.process.Machine, server: f.origin, forms: bracedVariable | editorVariables}
	path := e.path(e.expand(written), e.workspace())
	return path, len(e.causes) == 0
}

func (f *fitting) weighFolder() {
	if f.launch.Cwd == "" {
		return
	}
	here := f.process.Machine.Dir
	folder, known := f.path(f.launch.Cwd)
	// With no project to start from, the folder was resolved from the one that it led to.
	below, isBelow := strings.CutPrefix(folder, here+string(filepath.Separator))
	startedFromHere := cmp.Or(f.origin.workspace, f.origin.Project) == "" && !isFixed(f.launch.Cwd)
	isDefault, _ := f.path(".")
	switch {
	case !known, !isFixed(f.launch.Cwd) && folder == isDefault:
	case isSameFolder(folder, here):
		f.Facts++
	case startedFromHere && isBelow && strings.HasSuffix(here, string(filepath.Separator)+below):
		f.Facts++
	case startedFromHere && !isBelow && !strings.Contains(f.launch.Cwd, "${"): // it goes up, from who knows where
	default:
		f.Facts--
	}
}

// isFixed reports whether a path means the same in every project.
func isFixed(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, "~") }

func isSameFolder(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// weighEnvFile counts the file as one value, if the process has all its variables.
func (f *fitting) weighEnvFile() {
	if f.launch.EnvFile == "" {
		return
	}
	file, _ := f.path(f.launch.EnvFile)
	text, _ := readRegular(file) // one that cannot be read says nothing
	variables := parseEnvFile(string(text))
	isMissing := func(variable string) bool { return !slices.Contains(f.process.Machine.Env, variable) }
	if slices.ContainsFunc(variables, isMissing) {
		f.Hints--
	} else if len(variables) > 0 {
		f.Facts++
	}
}
