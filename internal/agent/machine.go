package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// Machine is all that discovery and placeholders depend on, apart from files.
type Machine struct {
	Home string   // the person's home folder
	Dir  string   // the working folder, absolute; "" leaves projects out
	OS   string   // a value of GOOS
	Env  []string // KEY=VALUE
	// Projects are other folders in which the person is known to work, whose settings an edit must not break.
	Projects []string

	documents map[string]*configtree.Node // by file; nil unless ParsingOnce made it
	stacksIn  map[agentInFolder][]stack   // likewise
}

// ParsingOnce returns the machine as it is at one moment, for a caller that looks in many folders. It and its copies
// parse each file once, so only the first inventory to need a file has it in Files, or its fault in Problems.
func (m *Machine) ParsingOnce() *Machine {
	once := *m
	once.documents, once.stacksIn = map[string]*configtree.Node{}, map[agentInFolder][]stack{}
	return &once
}

// ThisMachine describes the machine as this process sees it.
func ThisMachine() (*Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("cannot find your home folder: %w", err)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the working folder: %w", err)
	}
	return &Machine{Home: home, Dir: dir, OS: runtime.GOOS, Env: os.Environ()}, nil
}

// MachineWithoutHome is for reading named files where no home folder is set, as in some CI jobs.
func MachineWithoutHome() *Machine {
	dir, _ := os.Getwd()
	return &Machine{Home: os.DevNull, Dir: dir, OS: runtime.GOOS, Env: os.Environ()}
}

// LookupEnv finds a variable, in any case on Windows.
func (m *Machine) LookupEnv(name string) (string, bool) {
	for _, variable := range slices.Backward(m.Env) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || m.OS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Getenv returns a variable's value, or "".
func (m *Machine) Getenv(name string) string {
	value, _ := m.LookupEnv(name)
	return value
}

// Short writes a path for people, with ~ for the home folder.
func (m *Machine) Short(path string) string {
	if rest, found := strings.CutPrefix(path, m.Home+string(filepath.Separator)); found && m.Home != "" {
		return filepath.Join("~", rest)
	}
	return path
}

func (m *Machine) home(path string) string { return join(m.Home, path) }

// system is a system-wide path, written with forward slashes. MCPTACK_SYSTEM_ROOT moves all of them under another
// folder, for trying out a policy before it is rolled out.
func (m *Machine) system(path string) string {
	const variable = "MCPTACK_SYSTEM_ROOT"
	root := cmp.Or(m.Getenv(variable), os.Getenv(variable))
	if root == "" {
		return filepath.FromSlash(path)
	}
	return join(root, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// onThisSystem picks one of three system-wide paths.
func (m *Machine) onThisSystem(linux, macOS, windows string) string {
	switch m.OS {
	case "darwin":
		return m.system(macOS)
	case "windows":
		return m.system(windows)
	}
	return m.system(linux)
}

// programData is the folder of system-wide settings on Windows.
func (m *Machine) programData() string {
	return m.system(filepath.ToSlash(cmp.Or(m.Getenv("ProgramData"), "C:/ProgramData")))
}

// folder is the folder that a variable names, else the one at path in the home folder.
func (m *Machine) folder(variable, path string) string {
	return cmp.Or(m.Getenv(variable), m.home(path))
}

// xdg is a path under ~/.config, for programs that use it on every system.
func (m *Machine) xdg(path string) string { return join(m.folder("XDG_CONFIG_HOME", ".config"), path) }

// app is a path in the folder where desktop programs keep their settings.
func (m *Machine) app(path string) string {
	switch m.OS {
	case "darwin":
		return join(m.home("Library/Application Support"), path)
	case "windows":
		return join(m.folder("APPDATA", "AppData/Roaming"), path)
	}
	return m.xdg(path)
}

// Repository returns the root of the git work tree that holds dir, or "".
func Repository(dir string) string {
	for _, folder := range ancestors(dir) {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
	}
	return ""
}

// mainWorkTree returns the repository that a linked work tree was added to. For any other root, it returns that.
func mainWorkTree(root string) string {
	link, _ := readRegular(filepath.Join(root, ".git")) // a file only in a linked work tree
	gitDir := strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))
	main, _, isLinked := strings.Cut(filepath.ToSlash(gitDir), "/.git/worktrees/")
	switch {
	case !isLinked:
		return root
	case filepath.IsAbs(main):
		return filepath.FromSlash(main)
	}
	return join(root, main)
}

// realRoot is the root of the working folder's repository, or else that folder, with links resolved.
func (m *Machine) realRoot() string {
	real, _ := filepath.EvalSymlinks(m.Dir)
	return cmp.Or(Repository(real), real, m.Dir)
}

// projectFolders are the working folder and its parents up to the repository's root, nearest first.
func (m *Machine) projectFolders() []string {
	folders := ancestors(m.Dir)
	last := max(slices.Index(folders, Repository(m.Dir)), 0)
	return folders[:min(last+1, len(folders))]
}

// ancestors returns dir and the folders above it, nearest first.
func ancestors(dir string) []string {
	var folders []string
	for dir != "" {
		folders = append(folders, dir)
		parent := filepath.Dir(dir)
		if parent == dir {
			break
		}
		dir = parent
	}
	return folders
}

// Within reports whether path is dir or lies under it.
func Within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && dir != "" && filepath.IsLocal(relative)
}

func join(dir, slashed string) string { return filepath.Join(dir, filepath.FromSlash(slashed)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
