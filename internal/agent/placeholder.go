package agent

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// placeholders is the set of forms that an agent expands.
type placeholders uint8

const (
	bracedVariable  placeholders = 1 << iota // ${NAME} and ${NAME:-default}
	bareVariable                             // $NAME
	editorVariables                          // ${env:NAME}, ${input:id}, ${workspaceFolder} and their like
	openCodeBraces                           // {env:NAME} and {file:path}
	secretBraces                             // ${{ secrets.NAME }}
)

var placeholderPattern = lazy.Regexp(`\$\{\{[^{}]*\}\}|\$\{[^{}]+\}|\{(?:env|file):[^{}]+\}|\$[A-Za-z_]\w*`)

// editorNames are the placeholders that an editor fills in by itself.
var editorNames = []string{
	"workspaceFolder", "workspaceRoot", "workspaceFolderBasename", "userHome", "pathSeparator", "/",
}

// reference is one placeholder, in terms that are the same for all agents.
type reference struct {
	form     placeholders
	source   string // "env", "file", "editor", or another that only the agent can answer
	name     string
	fallback string // with its ":-"
}

func parseReference(text string) reference {
	switch {
	case strings.HasPrefix(text, "${{"):
		source, name, _ := strings.Cut(strings.Trim(text, "${} "), ".")
		if source == "secrets" {
			source = "env"
		}
		return reference{form: secretBraces, source: source, name: name}
	case text[0] == '{':
		source, name, _ := strings.Cut(text[1:len(text)-1], ":")
		return reference{form: openCodeBraces, source: source, name: name}
	case text[1] != '{':
		return reference{form: bareVariable, source: "env", name: text[1:]}
	}
	ref := reference{form: bracedVariable, source: "env", name: text[2 : len(text)-1]}
	if i := strings.Index(ref.name, ":-"); i >= 0 {
		ref.name, ref.fallback = ref.name[:i], ref.name[i:]
	}
	if source, name, found := strings.Cut(ref.name, ":"); found {
		ref.form, ref.source, ref.name = editorVariables, source, name
	} else if slices.Contains(editorNames, ref.name) {
		ref.form, ref.source = editorVariables, "editor"
	}
	return ref
}

// normalize writes every variable that the agent expands as ${NAME}.
func (p placeholders) normalize(text string) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	return placeholderPattern().ReplaceAllStringFunc(text, func(written string) string {
		if ref := parseReference(written); ref.source == "env" && p&ref.form != 0 {
			return "${" + ref.name + ref.fallback + "}"
		}
		return written
	})
}

// occurIn reports whether the agent would expand anything in text.
func (p placeholders) occurIn(text string) bool {
	return slices.ContainsFunc(placeholderPattern().FindAllString(text, -1), func(written string) bool {
		return p&parseReference(written).form != 0
	})
}

// UnresolvedError lists what an entry needs and only its agent has.
type UnresolvedError struct {
	Causes []string
}

func (e *UnresolvedError) Error() string { return strings.Join(e.Causes, "; ") }

// expander resolves the placeholders of one entry, and gathers those it cannot.
type expander struct {
	machine *Machine
	server  *Server
	forms   placeholders
	causes  []string
	// keepsUnset leaves the placeholder of a variable that is not set as it is written.
	keepsUnset bool
}

func (e *expander) missing(format string, args ...any) {
	if cause := fmt.Sprintf(format, args...); !slices.Contains(e.causes, cause) {
		e.causes = append(e.causes, cause)
	}
}

// expand resolves what the agent would, and leaves the rest for the server or its shell.
func (e *expander) expand(text string) string { return e.replace(text, false) }

// expandAll is for text that no shell reads, where a placeholder left over is a mistake.
func (e *expander) expandAll(text string) string { return e.replace(text, true) }

func (e *expander) replace(text string, all bool) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	return placeholderPattern().ReplaceAllStringFunc(text, func(written string) string {
		ref := e.server.reference(written)
		if value, known := e.server.variables[ref.name]; known && strings.HasPrefix(written, "${") {
			return value
		}
		switch {
		case e.forms&ref.form != 0:
			return e.resolve(ref, written)
		case all && ref.source == "env" && e.server.declares(ref.name):
			if value, isSet := e.server.Env[ref.name]; isSet {
				return value
			}
			return e.resolve(ref, written)
		case all && ref.form == bracedVariable && e.server.Agent == goose.ID:
			e.missing(`Goose does not expand ${%s}, since "env_keys" does not list it`, ref.name)
		case ref.form != bareVariable && (all || ref.source == "input"):
			name, _, _ := strings.Cut(written, ":-")
			e.missing("%s does not expand %s", Of(e.server.Agent).Title, name)
		}
		return written
	})
}

func (e *expander) resolve(ref reference, written string) string {
	switch ref.source {
	case "env":
		value, set := e.lookUp(ref.name)
		if ref.fallback != "" {
			return cmp.Or(value, ref.fallback[len(":-"):])
		}
		if !set && ref.name == "CLAUDE_PROJECT_DIR" {
			return e.workspace()
		}
		if !set && e.keepsUnset {
			return written
		}
		if !set {
			e.missing("%s is not set; export %s and run again", written, ref.name)
		}
		return value
	case "editor":
		return e.editorVariable(ref.name)
	case "file":
		text, err := readRegular(e.path(ref.name, filepath.Dir(e.server.File)))
		if err != nil {
			e.missing("%s cannot be read: %v", written, err)
		}
		return strings.TrimSpace(string(text))
	}
	e.missing("%s is known only to %s", written, Of(e.server.Agent).Title)
	return ""
}

// lookUp prefers a plugin's option to the environment.
func (e *expander) lookUp(name string) (value string, set bool) {
	value, isOption := e.server.options[name]
	switch {
	case !isOption:
		return e.machine.LookupEnv(name)
	case e.server.Agent == claude.ID: // whose options may name variables, but not each other
		plain := *e.server
		plain.options = nil
		value = (&expander{machine: e.machine, server: &plain, forms: e.forms, keepsUnset: true}).expand(value)
	}
	return value, true
}

func (e *expander) editorVariable(name string) string {
	switch name {
	case "userHome":
		return e.machine.Home
	case "workspaceFolder", "workspaceRoot":
		return e.workspace()
	case "workspaceFolderBasename":
		return filepath.Base(e.workspace())
	}
	return string(filepath.Separator)
}

func (e *expander) variable(name string) string {
	return e.resolve(reference{source: "env", name: name}, "${"+name+"}")
}

func (e *expander) workspace() string {
	return cmp.Or(e.server.workspace, e.server.Project, e.machine.Dir)
}

// path makes a path absolute, from base or from the home folder.
func (e *expander) path(path, base string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return e.machine.home(path[1:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readRegular reads a file that settings name. A pipe or device there would never end.
func readRegular(path string) ([]byte, error) {
	if err := checkRegular(path); err != nil {
		return nil, err
	}
	return textfile.Read(path)
}
