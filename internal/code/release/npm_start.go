package release

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// An npmManifest is a package.json. npm takes almost anything for one, so a field may have any type.
type npmManifest struct{ jsontree.Value }

func readNPMManifest(dir string) npmManifest {
	return npmManifest{jsontree.Read(readIfRegular(filepath.Join(dir, "package.json")))}
}

func (m npmManifest) hasWorkspace(dir, folder string) bool {
	patterns := m.Get("workspaces")
	if patterns.Kind == jsontree.Object {
		patterns = patterns.Get("packages")
	}
	return slices.ContainsFunc(stringList(patterns), func(pattern string) bool {
		matches, _ := filepath.Match(filepath.Join(dir, pattern), folder)
		return matches
	})
}

// programsOf returns the files of a "bin" field by their commands. As npm does, it keeps each inside its package.
func programsOf(name string, bin jsontree.Value) map[string]string {
	programs := map[string]string{}
	add := func(command, file string) {
		if file != "" {
			programs[path.Base(command)] = path.Clean("/" + strings.ReplaceAll(file, `\`, "/"))[1:]
		}
	}
	add(name, bin.Str())
	for member := range bin.Members() {
		add(member.Key, member.Value.Str())
	}
	return programs
}

// chooseProgram returns the command that was asked for, or with "" the one that npx chooses: a package's only program,
// or else the one of its name.
func chooseProgram(name string, programs map[string]string, command string) (string, error) {
	commands := slices.Sorted(maps.Keys(programs))
	hasOneFile := len(slices.Compact(slices.Sorted(maps.Values(programs)))) == 1
	if command == "" && hasOneFile && programs[path.Base(name)] == "" {
		return commands[0], nil
	}
	command = cmp.Or(command, path.Base(name))
	switch {
	case programs[command] != "":
		return command, nil
	case len(programs) == 0:
		return "", fmt.Errorf("the package %s has no program to run", name)
	}
	return "", quote.Errorf("the package %s has no program %q, only %s",
		name, command, quote.Words(strings.Join(commands, ", ")))
}

// checkProgram refuses a launch whose program is no package's, which npx would look for on PATH.
func (l *npmLock) checkProgram(r *Request) error {
	if r.Line.Program == "" {
		return nil
	}
	for folder, entry := range l.Packages {
		place := npmPlace(folder)
		if !strings.Contains(place, ">") && programsOf(place, jsontree.Read(entry.Bin))[r.Line.Program] != "" {
			return nil
		}
	}
	return Unfreezable("the program that it runs is in none of its packages")
}

// NPMProgram finds a command among packages in dir's node_modules, or with "" the first package's own. It returns the
// command and the real path of its file.
func NPMProgram(dir string, packages []string, command string) (found, file string, err error) {
	for _, name := range packages {
		root, rootErr := filepath.EvalSymlinks(filepath.Join(dir, "node_modules", name))
		if rootErr != nil {
			err = cmp.Or(err, fmt.Errorf("the package %s is not installed", name))
			continue
		}
		programs := programsOf(name, readNPMManifest(root).Get("bin"))
		found, choiceErr := chooseProgram(name, programs, command)
		if choiceErr != nil {
			err = cmp.Or(err, choiceErr)
			continue
		}
		// A package must not make us start, show or hash a file outside it.
		file, _ := filepath.EvalSymlinks(filepath.Join(root, programs[found]))
		info, statErr := os.Stat(file)
		if statErr != nil || !info.Mode().IsRegular() || !strings.HasPrefix(file, root+string(filepath.Separator)) {
			return "", "", quote.Errorf("the package %s lacks its program %s", name, quote.Words(programs[found]))
		}
		return found, file, nil
	}
	return "", "", err
}

func (npm) start(r *Request, release *lock.Release, dir string) (transport.Endpoint, error) {
	if err := cmp.Or(checkNPMLine(r.Line), checkNPMRelease(release)); err != nil {
		return transport.Endpoint{}, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return transport.Endpoint{}, err
	}
	packages := []string{release.Package}
	if r.Line.Program != "" {
		packages = append(packages, release.With...)
		for _, part := range release.Tree { // npx also finds the program of a dependency
			if !strings.Contains(part.Place, ">") {
				packages = append(packages, part.Place)
			}
		}
	}
	command, file, err := NPMProgram(dir, packages, r.Line.Program)
	if err != nil {
		return transport.Endpoint{}, err
	}
	bin := filepath.Join(dir, "node_modules", ".bin")
	// A program may look at the name that it was started by. Windows has no links here.
	script := filepath.Join(bin, command)
	if target, _ := filepath.EvalSymlinks(script); target != file {
		script = file
	}
	searched := r.getenv("PATH")
	words := interpreterFor(file)
	if len(words) > 0 {
		if words[0] == "node" && slices.ContainsFunc(r.Line.Options, forcesBun) {
			words[0] = "bun"
		}
		interpreter := findProgram(words[0], joinPaths(bin, r.runnerBinDir(), searched))
		switch {
		case len(r.Prefix) > 0 && r.runnerBinDir() == "":
			// The prefix looks for it, and may have a PATH of its own, as a version manager does.
		case interpreter == "":
			return transport.Endpoint{}, quote.Errorf("%s needs %s to run, which is not on PATH",
				release.Package, quote.Words(words[0]))
		default:
			words[0] = interpreter
		}
	}
	words = slices.Concat(words, []string{script}, r.Line.Args)
	started := r.Endpoint
	started.Command, started.Args = words[0], words[1:]
	started.Env = append(slices.Clip(started.Env), "PATH="+joinPaths(bin, searched, r.runnerBinDir()))
	return started, nil
}

func forcesBun(option launch.Option) bool { return option.Name == "--bun" }

// interpreterFor returns the words that go before a program's file, or none if the system can start it by itself.
func interpreterFor(file string) []string {
	var start []byte
	if opened, err := os.Open(file); err == nil {
		start, _ = io.ReadAll(io.LimitReader(opened, 512))
		_ = opened.Close()
	}
	line, _, _ := strings.Cut(strings.TrimPrefix(string(start), "\ufeff"), "\n")
	line, hasInterpreter := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !hasInterpreter || len(words) == 0 {
		if slices.Contains([]string{".js", ".cjs", ".mjs"}, filepath.Ext(file)) {
			return []string{"node"}
		}
		return nil
	}
	if path.Base(words[0]) == "env" {
		words = slices.DeleteFunc(words[1:], func(word string) bool { return word == "-S" })
		if len(words) == 0 || strings.ContainsAny(line, `"'\$`) || strings.ContainsAny(words[0], "-=") {
			return nil // env has more to do than find a program
		}
	} else if !isWindows && path.Base(words[0]) != "node" {
		return nil
	}
	words[0] = path.Base(words[0])
	return words
}
