package agent

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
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
	// Facts counts the variables and the folder that are as the launch says. Those that are not count against it, and
	// so does each word of the command line that could only be guessed at.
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

// FitEntry reports false if the entry has another command line or URL. Its other parts only count for or against it,
// since an agent may ignore a folder, or add to a variable such as PATH.
func (p Process) FitEntry(entry *Server) (Fit, bool) {
	f := p.fit(entry.unmasked(), entry)
	return f.Fit, f.hasLine
}

// FitLaunch is FitEntry for a launch as a lock has it, with its secrets masked. No agent is known to start that, so
// its variables must agree too.
func (p Process) FitLaunch(pinned catalog.Definition) (Fit, bool) {
	var l Launch
	if jsontree.Unmarshal(pinned.JSON, &l) != nil {
		return Fit{}, false
	}
	f := p.fit(l, &Server{})
	return f.Fit, f.hasLine && f.hasValues
}

// fitting holds one launch against a process.
type fitting struct {
	Fit
	hasLine, hasValues bool

	machine *Machine
	launch  Launch
	origin  *Server // whose project and plugin its placeholders refer to
	// given is the process in the launch's terms, and masked is that as it would be pinned.
	given, masked Launch
}

func (p Process) fit(l Launch, origin *Server) *fitting {
	entry := p.BareEntry()
	for _, name := range l.Env {
		if value, isSet := p.Machine.LookupEnv(name); isSet {
			entry.Env[name] = value
		}
	}
	f := &fitting{machine: p.Machine, launch: l, origin: origin, given: entry.unmasked(), masked: entry.Redacted()}
	// A header is left out if it is taken from a variable that is not set.
	sent := slices.DeleteFunc(slices.Clone(l.Headers), func(header string) bool {
		isHeader := func(name string) bool { return strings.EqualFold(name, header) }
		isOptional := slices.ContainsFunc(slices.Collect(maps.Keys(origin.envHeaders)), isHeader)
		return isOptional && !slices.Contains(f.given.Headers, header)
	})
	f.hasLine = slices.Equal(sent, f.given.Headers) && (f.weighLine(lineAsSpelled) || f.weighLine(commonLine))
	f.hasValues = f.weighValues()
	f.weighFolder()
	f.weighEnvFile()
	return f
}

func lineAsSpelled(l Launch) []string { return append([]string{l.URL, l.Command}, l.Args...) }

func commonLine(l Launch) []string {
	l.Command, l.Args = launch.CommonSpelling(l.Command, l.Args)
	l.URL = commonURL(l.URL)
	return lineAsSpelled(l)
}

// weighLine reports whether each word of the launch's line may be the process's, and counts nothing if not.
func (f *fitting) weighLine(line func(Launch) []string) bool {
	written, given, masked := line(f.launch), line(f.given), line(f.masked)
	if len(written) != len(given) || len(masked) != len(given) {
		return false
	}
	guessed := 0
	for i := range written {
		switch f.compare(written[i], given[i], masked[i]) {
		case differs:
			return false
		case mayBeSame:
			guessed++
		}
	}
	f.Facts -= guessed
	return true
}

// weighValues goes through the variables or the headers, and reports whether each may be the launch's.
func (f *fitting) weighValues() bool {
	agree := true
	for _, name := range slices.Concat(f.launch.Env, f.launch.Headers) {
		given, isSet := f.given.value(name)
		if isSet {
			f.Hints++
		} else {
			f.Hints--
		}
		written, isKnown := f.launch.value(name)
		if !isKnown {
			continue // a credential, or a variable that the agent hands on if it has it
		}
		masked, isPinned := f.masked.value(name)
		isCredential := !isPinned || masked == secret.Mask // which the agent may have in its own environment too
		switch likeness := f.compare(written, given, masked); {
		case likeness == differs:
			f.Facts--
			agree = false
		case likeness == same && isCredential:
			f.Hints++
		case likeness == same:
			f.Facts++
		}
	}
	return agree
}

// value returns that of a variable or a header.
func (l Launch) value(name string) (string, bool) {
	if value, loads := l.Loads[name]; loads {
		return value, true
	}
	value, isSet := l.Settings[name]
	return value, isSet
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
	hasOwn := slices.ContainsFunc(placeholderPattern().FindAllString(written, -1), isOwn)
	if e := f.expander(); !hasOwn && e.expand(written) == given && len(e.causes) == 0 {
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
	case f.origin.declares(ref.name):
		return "", false
	case ref.form == bareVariable: // one that the agent expands is written with braces by now
		return placeholder, true
	case ref.source == "env":
		value = f.machine.Getenv(ref.name)
		return value, value != ""
	case ref.name == "userHome":
		return f.machine.Home, true
	}
	return "", false
}

// expander makes the likeliest guess at what the agent did. A launch writes every variable as ${NAME}.
func (f *fitting) expander() *expander {
	return &expander{machine: f.machine, server: f.origin, forms: bracedVariable | editorVariables}
}

// path resolves the launch's folder or file. It reports false if that takes what only the agent knows.
func (f *fitting) path(written string) (string, bool) {
	e := f.expander()
	path := e.path(e.expand(written), e.workspace())
	return path, len(e.causes) == 0
}

func (f *fitting) weighFolder() {
	folder, known := f.path(f.launch.Cwd)
	project, _ := f.path(".")
	isFixed := filepath.IsAbs(f.launch.Cwd) || strings.HasPrefix(f.launch.Cwd, "~")
	if !known || !isFixed && folder == project {
		return // an entry that names no folder starts in the project too
	}
	isThere := isSameFolder(folder, f.machine.Dir)
	if hasProject := cmp.Or(f.origin.workspace, f.origin.Project) != ""; !hasProject && !isThere && !isFixed {
		// The path was resolved from the folder that it may have led to, so only its end can be compared.
		end, _ := filepath.Rel(project, folder)
		isThere = strings.HasSuffix(f.machine.Dir, string(filepath.Separator)+end)
	}
	if isThere {
		f.Facts++
	} else {
		f.Facts--
	}
}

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
	isMissing := func(variable string) bool { return !slices.Contains(f.machine.Env, variable) }
	if slices.ContainsFunc(variables, isMissing) {
		f.Facts--
	} else if len(variables) > 0 {
		f.Facts++
	}
}
