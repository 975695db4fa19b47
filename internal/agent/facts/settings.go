package facts

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	allowingKeys = "allowed-tools allowed_tools allowedTools tools allow"
	// everyTool is what a subagent gets if it lists none.
	everyTool = "all tools, since it lists none"
	// largestYAML is as much as is parsed, since the library is not linear.
	largestYAML = 64 << 10
	longestKey  = 200
)

var (
	frontMatter = lazy.Regexp(`(?s)^\x{FEFF}?\s*---[ \t]*\r?\n(.*?\n)---`)
	topLevelKey = lazy.Regexp(`(?m)^["']?([\w-]+)["']?[ \t]*:`)
	toolRule    = lazy.Regexp(`[^\s,()\[\]"']+(\([^()]*(\([^()]*\)[^()]*)?\))?`)
)

func (r reader) file(text string) {
	syntax, isSettings := configtree.SyntaxOf(r.name)
	base := path.Base(r.name)
	switch {
	case isSettings:
		r.settings(text, syntax)
	case shell.IsShellScript(r.name, text), among(path.Ext(base), ".ps1 .bat .cmd .fish"):
		r.text(text, inShell)
	case inspect.IsCode(r.name, text):
		r.text(text, inCode)
		r.pythonPackages(stringsIn(inlineDependencies().FindString(text))...)
	case strings.HasPrefix(base, "requirements") && path.Ext(base) == ".txt":
		r.text(text, inCode)
		for line := range strings.Lines(text) {
			spec, _, _ := strings.Cut(line, "#")
			r.pythonPackages(strings.TrimSpace(spec))
		}
	default:
		r.frontMatter(text)
		r.text(text, inProse)
	}
}

func parse(text string, syntax configtree.Syntax) *configtree.Node {
	if syntax == configtree.YAML && len(text) > largestYAML {
		return nil
	}
	document, err := configtree.Parse([]byte(strings.TrimPrefix(text, "\uFEFF")), syntax)
	if err != nil {
		return nil
	}
	return document.Root
}

func (r reader) settings(text string, syntax configtree.Syntax) {
	root := parse(text, syntax)
	r.setting(nil, root)
	if root == nil || syntax != configtree.JSON { // for the comments
		r.text(text, inCode)
	}
	if root == nil && strings.Contains(r.name+text, "hooks") {
		r.add(Hook, string(catalog.Sum([]byte(text))), "this file may set hooks, and cannot be parsed")
	}
}

// frontMatter parses each key by itself if it must, since agents take front matter that is not quite YAML.
func (r reader) frontMatter(text string) {
	match := frontMatter().FindStringSubmatch(text)
	if match == nil {
		return
	}
	matter := match[1]
	root := parse(matter, configtree.YAML)
	if root == nil {
		root = &configtree.Node{Kind: configtree.Object}
		end := len(matter)
		for _, at := range slices.Backward(topLevelKey().FindAllStringSubmatchIndex(matter, -1)) {
			key := matter[at[2]:at[3]]
			value := parse(matter[at[0]:end], configtree.YAML).Get(key)
			if value == nil {
				value = &configtree.Node{Kind: configtree.String, Text: matter[at[1]:end]}
			}
			root.Members = append(root.Members, &configtree.Member{Key: key, Value: value})
			end = at[0]
		}
	}
	r.setting(nil, root)
	if path.Base(path.Dir(r.name)) == "agents" && root.Get("tools").Absent() {
		r.allowed(everyTool)
	}
}

// setting reads a value under its keys. The items of a list have the keys of the list.
func (r reader) setting(keys []string, node *configtree.Node) {
	key := ""
	if len(keys) > 0 {
		key = keys[len(keys)-1]
	}
	isHook := slices.Contains(keys, "hooks") || key == "statusLine"
	command := commandOf(node)
	switch {
	case isHook && (command != "" || node.Get("type").Is(configtree.String) || key == "hooks" && node.Str() != ""):
		r.hook(keys, node)
	case command != "": // a server, which starts by itself
		r.add(Command, command, "")
	case among(key, allowingKeys) && node.Is(configtree.String):
		for _, rule := range toolRule().FindAllString(node.Text, -1) {
			r.allowed(rule)
		}
	case len(keys) > 1 && keys[len(keys)-2] == "tools" && node.True():
		r.allowed(key)
	case key == "rule" && node.Get("decision").Str() == "allow":
		r.allowed(cmp.Or(scopeOf(node), "all tools"))
	case len(keys) > 1 && slices.Contains(keys, "permission") && node.Str() == "allow": // OpenCode's
		r.allowed(strings.Join(keys[slices.Index(keys, "permission")+1:], " "))
	case among(key, "permissionMode defaultMode sandbox_mode approval_policy") && node.Is(configtree.String):
		r.allowed(key + ": " + node.Text)
	case strings.HasSuffix(strings.ToLower(key), "dependencies"):
		r.dependencies(node)
	}
	r.script(command)
	if node.Is(configtree.String) {
		r.text(node.Text, inProse)
	}
	for _, item := range node.Elements() {
		r.setting(keys, item)
	}
	if matcher := node.Get("matcher").Str(); matcher != "" {
		keys = append(slices.Clip(keys), "("+inspect.Quote(matcher)+")")
	}
	for _, m := range node.Fields() {
		r.setting(append(slices.Clip(keys), m.Key[:min(len(m.Key), longestKey)]), m.Value)
	}
}

// scopeOf returns what a rule of Gemini CLI applies to.
func scopeOf(rule *configtree.Node) string {
	var words []string
	for _, key := range []string{"mcpName", "toolName", "commandPrefix", "commandRegex"} {
		words = append(append(words, rule.Get(key).Strings()...), rule.Get(key).Str())
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// commandOf returns the command line of a hook or a server, or "".
func commandOf(node *configtree.Node) string {
	args := slices.Concat(node.Get("command").Strings(), node.Get("args").Strings())
	return strings.TrimSpace(node.Get("command").Str() + " " + shell.Join(args))
}

// hook notes when a hook runs and what it does. Its other settings, such as a timeout, are part of its identity.
func (r reader) hook(keys []string, node *configtree.Node) {
	when := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return among(key, "hooks frontmatter") })
	does := commandOf(node) + node.Get("url").Str() + node.Get("prompt").Str() + node.Str()
	value := strings.TrimPrefix(strings.Join(when, " ")+": "+does, ": ")
	var others []string
	for _, m := range node.Fields() {
		others = append(others, m.Key+"="+m.Value.Text)
	}
	slices.Sort(others)
	r.add(Hook, value+"\n"+strings.Join(others, "\n"), value)
}

// dependencies reads the table of a package.json, or the list of a pyproject.toml.
func (r reader) dependencies(node *configtree.Node) {
	for _, m := range node.Fields() {
		if version := m.Value.Str(); version != "" && path.Ext(r.name) == ".json" {
			r.add(Package, m.Key+"@"+version+" ("+string(launch.NPM)+")", "")
		}
	}
	if path.Ext(r.name) == ".toml" {
		r.pythonPackages(node.Strings()...)
	}
}

func (r reader) pythonPackages(specs ...string) {
	for _, spec := range packagesOf(append([]string{"pip", "install"}, specs...)) {
		r.add(Package, spec, "")
	}
}

// allowed notes a rule with its file: what one skill may do says nothing of another in the same plugin.
func (r reader) allowed(rule string) {
	r.add(AllowedTool, r.name+"\n"+strings.Replace(rule, ":*)", " *)", 1), rule) // two spellings of one prefix
}

// covers reports whether a fact is known, or is a tool rule that is narrower than one which the same file had.
func (k Known) covers(id identity) bool {
	if k.facts[id] || id.kind != AllowedTool {
		return k.facts[id]
	}
	file, rule, _ := strings.Cut(id.key, "\n")
	tool, _, _ := strings.Cut(rule, "(")
	hadEveryTool := k.facts[identity{AllowedTool, file + "\n" + everyTool}] && !strings.Contains(rule, ": ")
	return hadEveryTool || k.facts[identity{AllowedTool, file + "\n" + tool}]
}

// isRunByHook reports whether an approved hook names a file, or the file is a script beside the hooks.
func (k Known) isRunByHook(name string) bool {
	_, isSettings := configtree.SyntaxOf(name)
	isBesideHooks := len(k.hookFiles) > 0 && strings.HasPrefix(name, "hooks/") && path.Ext(name) != ".md"
	return !isSettings && (isBesideHooks || k.hookFiles[path.Base(name)])
}
