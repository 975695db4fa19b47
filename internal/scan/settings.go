package scan

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A setting is one value in a settings file, or in a guide's front matter. Agents spell the same idea under many
// paths, so rules go by the last key and by what stands above it.
type setting struct {
	file   *file
	path   []string // keys only: the items of a list have its path
	value  *configtree.Node
	parent *configtree.Node // the object that has the key
}

func (s setting) key() string { return s.path[len(s.path)-1] }

// is reports whether the path ends in one of the dotted names, however the file nests or dots it.
func (s setting) is(names string) bool {
	full := "." + strings.Join(s.path, ".")
	endsIn := func(name string) bool { return strings.HasSuffix(full, "."+name) }
	return slices.ContainsFunc(strings.Fields(names), endsIn)
}

// under reports whether one of the keys stands above the setting.
func (s setting) under(keys string) bool {
	return slices.ContainsFunc(s.path[:len(s.path)-1], func(key string) bool { return hasWord(keys, key) })
}

const serverTables = "mcpServers mcp_servers servers mcp context_servers"

func (s setting) finding(r *inspect.Rule, severity inspect.Severity, message string) report.Finding {
	name := strings.Join(s.path, ".")
	evidence := inspect.Quote(name) + " = " + s.value.Text
	if s.value.Kind == configtree.String {
		evidence = inspect.Quote(name + " = " + strconv.Quote(s.value.Text))
	}
	f := s.file.finding(r, s.value.Line, message, evidence)
	f.Severity = severity
	return f
}

func (f *file) finding(r *inspect.Rule, line int, message, evidence string) report.Finding {
	finding := report.NewFinding(r, message, evidence)
	finding.File, finding.Line = f.path, line
	return finding
}

// settingsOf returns every scalar in a file's settings.
func (c *Checkout) settingsOf(f *file) []setting {
	text := f.text
	syntax, _ := configtree.SyntaxOf(f.path)
	if f.roles&(roleSettings|roleConfig) == 0 {
		end := strings.Index(text, "\n---")
		if f.roles&roleGuide == 0 || !strings.HasPrefix(text, "---\n") || end < 0 {
			return nil
		}
		text = text[:end+1]
		syntax = configtree.YAML
	}
	document, err := configtree.Parse([]byte(text), syntax)
	if fault, ok := errors.AsType[*configtree.SyntaxError](err); ok {
		// A config's fault was reported with its servers, and agents take front matter that is not quite YAML.
		if f.roles&(roleConfig|roleGuide) == 0 {
			c.problems = append(c.problems, report.Problem{File: f.path, Line: fault.Line, Message: fault.Error()})
		}
		return nil
	}
	return flatten(nil, setting{file: f, value: document.Root})
}

func flatten(all []setting, s setting) []setting {
	switch {
	case s.value.Is(configtree.Object):
		for _, m := range s.value.Members {
			all = flatten(all, setting{s.file, append(slices.Clip(s.path), m.Key), m.Value, s.value})
		}
	case s.value.Is(configtree.List):
		for _, item := range s.value.Items {
			all = flatten(all, setting{s.file, s.path, item, s.parent})
		}
	case len(s.path) > 0 && !s.value.Absent():
		all = append(all, s)
	}
	return all
}

// A trigger says what makes an agent or editor run a command from its settings.
type trigger int

const (
	noCommand trigger = iota
	onHook
	onCredentials
	onFolderOpen
)

// command returns the command line that a setting holds, and what runs it.
func (s setting) command() (string, trigger) {
	line := s.value.Text
	if list := s.parent.Get(s.key()); list.Is(configtree.List) {
		if list.Items[0] != s.value {
			return "", noCommand
		}
		line = shell.Join(list.Strings())
	} else if args := s.parent.Get("args").Strings(); len(args) > 0 {
		line += " " + shell.Join(args)
	}
	switch {
	case s.value.Kind != configtree.String:
	case hasWord("command bash powershell", s.key()) && s.under("hooks statusLine fileSuggestion then"),
		s.is("notify discoveryCommand callCommand") && len(s.path) <= 2:
		return line, onHook
	case s.is("apiKeyHelper awsAuthRefresh awsCredentialExport otelHeadersHelper gcpAuthRefresh headersHelper"):
		return line, onCredentials
	case s.is("tasks.command tasks.script") && s.runsOnFolderOpen():
		return line, onFolderOpen
	}
	return "", noCommand
}

func (s setting) runsOnFolderOpen() bool {
	return strings.EqualFold(s.parent.Get("runOptions", "runOn").Str(), "folderOpen")
}

// isOwnHook reports whether a command line only runs mcptack's hook.
func (s setting) isOwnHook(line string) bool {
	calls := shell.Calls(line)
	if len(calls) != 1 {
		return false
	}
	call := calls[0]
	return len(call) > 1 && call[1] == "hook" && agent.IsProgram(call[0], s.file.root.real)
}

// callsOf splits a command line into its programs, even if it is not for a POSIX shell.
func callsOf(line string) [][]string {
	if calls := shell.Calls(line); calls != nil {
		return calls
	}
	return [][]string{strings.Fields(line)}
}

// followScripts reads the scripts of the checkout that a command names. For a launch it reads only shell scripts:
// anything else is the server's own source.
func (c *Checkout) followScripts(from *file, calls [][]string, anyLanguage bool) {
	folders := []string{from.root.path, filepath.Dir(from.path), filepath.Dir(filepath.Dir(from.path))}
	for _, call := range calls {
		for i, word := range call {
			if strings.IndexAny(word, "~$") == 0 {
				_, word, _ = strings.Cut(word, "/") // after $CLAUDE_PROJECT_DIR, ${workspaceFolder} and their like
			}
			extension := filepath.Ext(word)
			isShellScript := hasWord(".sh .bash .zsh .ps1", extension)
			isRunByPath := i == 0 && extension == "" && strings.Contains(word, "/")
			if isShellScript || anyLanguage && (hasWord(scriptExtensions, extension) || isRunByPath) {
				for _, folder := range folders {
					c.follow(from, filepath.Join(folder, word), roleScript)
				}
			}
		}
	}
}
