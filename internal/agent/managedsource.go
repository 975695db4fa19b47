package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"howett.net/plist"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// A source is one file or store that holds a part of a policy.
type source struct {
	file string
	name string     // for people
	root *tree.Node // nil if it is missing or cannot be read
	// isTentative is set if the agent may not heed it.
	isTentative bool
}

// read reads a file of the policy. A fault in it is no Problem, since the file is not the person's to mend.
func (p *policy) read(file string) source {
	p.Files = append(p.Files, file)
	text, err := readPolicyText(file)
	if err != nil {
		if !isMissing(err) {
			p.cannotRead(p.Short(file) + ": " + describeFileError(file, err))
		}
		return source{file: file, name: p.Short(file)}
	}
	syntax, _ := tree.SyntaxOf(file)
	return p.parseSource(file, text, syntax)
}

// readPolicyText turns a property list into JSON.
func readPolicyText(file string) ([]byte, error) {
	if filepath.Ext(file) != ".plist" {
		return readRegular(file)
	}
	if err := checkRegular(file); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var values any
	if _, err := plist.Unmarshal(data, &values); err != nil {
		return nil, errors.New("not a valid property list")
	}
	return json.Marshal(values)
}

func (p *policy) parseSource(file string, text []byte, syntax tree.Syntax) source {
	from := source{file: file, name: p.Short(file)}
	switch document, err := tree.Parse(text, syntax); {
	case err != nil:
		p.cannotRead(from.name + ": " + err.Error())
	case !document.Root.Is(tree.Object):
		p.cannotRead(from.name + ": it holds no object")
	default:
		from.root = document.Root
	}
	return from
}

// readFolder reads the files of a folder whose names fit a pattern and are not hidden, in the order of their names.
func (p *policy) readFolder(folder, pattern string) (sources []source) {
	p.Files = append(p.Files, folder)
	entries, err := os.ReadDir(folder)
	if err != nil && !isMissing(err) {
		p.cannotRead(p.Short(folder) + ": " + describeFileError(folder, err))
	}
	for _, entry := range entries {
		if fits, _ := filepath.Match(pattern, entry.Name()); fits && !strings.HasPrefix(entry.Name(), ".") {
			sources = append(sources, p.read(filepath.Join(folder, entry.Name())))
		}
	}
	return sources
}

// embedded returns the JSON at a key as a source of its own. A store that has only flat values holds it as a string.
func (p *policy) embedded(from source, key string) source {
	from.root = from.root.Get(key)
	if text := strings.TrimSpace(from.root.Str()); strings.IndexAny(text, "[{") == 0 {
		document, err := tree.Parse([]byte(text), tree.JSON)
		if err != nil {
			p.cannotRead(key + " in " + from.name + " is " + err.Error())
			return source{}
		}
		from.root = document.Root
	}
	return from
}

// profile reads what a configuration profile of macOS sets in a domain, for this person and then for the machine.
func (p *policy) profile(domain string) []source {
	folder, user := p.system("/Library/Managed Preferences"), cmp.Or(p.Getenv("USER"), filepath.Base(p.Home))
	return []source{p.read(join(folder, user+"/"+domain+".plist")), p.read(join(folder, domain+".plist"))}
}

// registry reads the values of a key in the registry of Windows, unless system-wide paths are moved elsewhere.
func (p *policy) registry(key string) source {
	if p.system(".") != "." {
		return source{}
	}
	values, err := registryValues(key)
	if err != nil {
		p.cannotRead(key + " cannot be read: " + err.Error())
	}
	text, _ := tree.Indented(values) // strings and booleans always fit
	return p.parseSource(key, text, tree.JSON)
}

// ordinary reads settings files of the person's or a project's, in which a fault is a Problem as usual.
func (p *policy) ordinary(files ...string) (sources []source) {
	for _, file := range files {
		sources = append(sources, source{file: file, name: p.Short(file), root: p.load(file)})
	}
	return sources
}

func (p *policy) cannotRead(why string) { p.unread = cmp.Or(p.unread, why) }

// firstSetting returns the value at path in the first of the sources that has one, and that source's name.
func firstSetting(sources []source, path ...string) (value *tree.Node, name string) {
	for _, from := range sources {
		if value := from.root.Get(path...); !value.Absent() {
			return value, from.name
		}
	}
	return nil, ""
}

// reversed turns sources of which the last one wins into sources of which the first one does.
func reversed(sources []source) []source {
	sources = slices.Clone(sources)
	slices.Reverse(sources)
	return sources
}

// tentative returns the sources as ones that the agent may not heed.
func tentative(sources []source) []source {
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].isTentative = true
	}
	return sources
}
