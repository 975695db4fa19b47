package scan

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A file is one that steers an agent.
type file struct {
	path     string // as shown: the way the user spelled its root
	stable   string // the same wherever the scan runs from, for baselines
	root     *root
	roles    role
	inSkill  bool
	mode     fs.FileMode
	text     string
	personal bool // the user's own, not a checkout's
}

// A root is a folder being scanned.
type root struct {
	path, real string
	// confined keeps links and imports inside the folder: a checkout could point one at the scanner's own secrets.
	confined bool
}

// A Checkout is all that was found under the scanned paths. Nothing in it has been started.
type Checkout struct {
	// Inventory holds the entries of every client config that was found.
	Inventory agent.Inventory
	// Catalogs are the paths that were named as configs, and hold a saved catalog instead.
	Catalogs []string

	machine  *agent.Machine
	layout   layout
	files    []*file
	byPath   map[string]*file
	seen     map[string]role // by real path
	followed map[string]bool // the targets of links to folders
	problems []report.Problem
	ignored  []string // names of folders
	unwalked []string // links to folders
}

// NewCheckout returns an empty checkout, to Add to.
func NewCheckout(m *agent.Machine) *Checkout {
	return &Checkout{
		machine:  m,
		layout:   newLayout(),
		byPath:   map[string]*file{},
		seen:     map[string]role{},
		followed: map[string]bool{},
	}
}

// Add reads a folder, or one file. A file whose name says nothing is taken for a client config, unless it is a
// document or a script.
func (c *Checkout) Add(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		c.fail(path, err)
	case info.IsDir():
		c.walk(newRoot(path, true), path, false)
	default:
		c.addFile(path, info)
	}
}

func (c *Checkout) addFile(path string, info fs.FileInfo) {
	absolute, _ := filepath.Abs(path)
	roles := c.layout.roleOf(filepath.ToSlash(absolute), true)
	if roles == 0 {
		if isCatalog(path, info) {
			c.Catalogs = append(c.Catalogs, path)
			return
		}
		roles = roleConfig | roleSettings
	}
	folder := agent.Repository(filepath.Dir(absolute))
	switch folder {
	case "":
		folder = filepath.Dir(path)
	case c.machine.Dir:
		folder = "."
	}
	r := newRoot(folder, false)
	c.read(&file{path: path, root: r, roles: roles})
	r.confined = true // the user named the file, but not what it refers to
}

// isCatalog tells a saved catalog from a config, so that one given as a PATH is scanned and not found empty.
func isCatalog(path string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	text, _ := textfile.Read(path) // if it fails, it fails again as a config, and is reported then
	saved, err := catalog.ParseSaved(text)
	if err != nil || bytes.Contains(text, []byte(`"mcpServers"`)) {
		return false
	}
	for _, server := range saved.Servers {
		if len(server.All()) > 0 {
			return true
		}
	}
	return false
}

// AddMachine reads the user's own agent settings, instruction files and skills.
func (c *Checkout) AddMachine() {
	m := *c.machine
	m.Dir = ""
	home := newRoot(m.Home, false)
	inventory := m.Discover()
	c.addInventory(inventory)
	for _, s := range inventory.Servers {
		if c.byPath[s.File] != nil {
			continue
		}
		f := &file{path: s.File, stable: m.Short(s.File), root: home, roles: roleConfig, personal: true}
		if info, err := os.Stat(s.File); err == nil {
			f.mode = info.Mode()
		}
		c.files = append(c.files, f)
		c.byPath[f.path] = f
		c.seen[realPath(f.path)] |= roleConfig
	}
	const own = `.claude/settings.json .claude/CLAUDE.md .claude/commands .claude/agents .claude/rules
		.claude/skills .claude/hooks .agents/skills .codex/config.toml .codex/hooks.json .codex/AGENTS.md
		.codex/prompts .codex/skills .gemini/settings.json .gemini/GEMINI.md .gemini/commands .gemini/skills
		.cursor/hooks.json .cursor/rules .cursor/skills .kiro/steering .config/opencode/AGENTS.md
		.config/opencode/opencode.json`
	for name := range strings.FieldsSeq(own) {
		path := filepath.Join(m.Home, name)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			c.walk(home, path, false)
		} else if !errors.Is(err, fs.ErrNotExist) {
			c.read(&file{path: path, root: home, roles: c.layout.roleOf(name, false) &^ roleConfig})
		}
	}
}

func newRoot(path string, confined bool) *root {
	return &root{path: path, real: realPath(path), confined: confined}
}

func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(absolute); err == nil {
		return real
	}
	return absolute
}

// within returns a path relative to the root, with forward slashes.
func (r *root) within(path string) string {
	base, _ := filepath.Abs(r.path)
	absolute, _ := filepath.Abs(path)
	relative, err := filepath.Rel(base, absolute)
	if err != nil {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(relative)
}

func (c *Checkout) walk(r *root, folder string, inSkill bool) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		c.fail(folder, err)
	}
	isSkillFile := func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }
	inSkill = inSkill || slices.ContainsFunc(entries, isSkillFile)
	// The whole path gives the role, so that scanning .claude/commands itself finds commands.
	absolute, _ := filepath.Abs(folder)
	steers := inSkill || c.layout.steers(r.within(folder))
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(folder, name)
		isLink := entry.Type()&fs.ModeSymlink != 0
		if (entry.IsDir() || isLink) && isIgnoredFolder(name, steers) {
			if !slices.Contains(c.ignored, name) && name != ".git" {
				c.ignored = append(c.ignored, name)
			}
			continue
		}
		if entry.IsDir() { // a plugin's documents are read as a skill's are
			c.walk(r, path, inSkill || hasWord("commands agents rules output-styles", name) && isPlugin(entries))
			continue
		}
		if isLink {
			if handled := c.link(r, path, steers || c.layout.steers(name), inSkill); handled {
				continue
			}
		}
		if roles := c.layout.roleOf(filepath.ToSlash(filepath.Join(absolute, name)), inSkill); roles != 0 {
			c.read(&file{path: path, root: r, roles: roles, inSkill: inSkill})
		}
	}
}

// isIgnoredFolder goes by the name. Where agents look, a folder named like a build's output is still read.
func isIgnoredFolder(name string, steers bool) bool {
	return hasWord(dependencyFolders, name) || !steers && hasWord(buildFolders, name)
}

// link deals with a symbolic link to a folder, or one that leads nowhere, and reports whether it was one of those.
func (c *Checkout) link(r *root, path string, steers, inSkill bool) bool {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir(), errors.Is(err, fs.ErrNotExist):
		return false
	case err != nil && (steers || c.layout.roleOf(filepath.ToSlash(path), inSkill) != 0):
		c.fail(path, err)
		return true
	}
	target := realPath(path)
	loops := err != nil || agent.Within(realPath(filepath.Dir(path)), target)
	leaves := r.confined && !agent.Within(target, r.real)
	switch {
	case steers && loops:
		c.fail(path, errors.New("it is a symbolic link loop; remove the link"))
	case steers && leaves:
		c.fail(path, errOutside)
	case loops:
		c.unwalked = append(c.unwalked, path+" (a symbolic link loop)")
	case leaves:
		c.unwalked = append(c.unwalked, path+" (a link out of the folder)")
	case steers && !c.followed[target]: // anywhere else, the target is walked under its own name
		c.followed[target] = true
		c.walk(r, path, inSkill)
	}
	return true
}

var errOutside = errors.New("it links to a place outside the scanned folder; " +
	"if you trust that place, scan it by its own name")

func (c *Checkout) addInventory(inventory agent.Inventory) {
	c.Inventory.Servers = append(c.Inventory.Servers, inventory.Servers...)
	c.Inventory.Problems = append(c.Inventory.Problems, inventory.Problems...)
}

func (c *Checkout) fail(path string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	c.problems = append(c.problems, report.Problem{File: path, Message: "not checked: " + err.Error()})
}
