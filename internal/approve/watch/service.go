package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// Service is watch as the system runs it for one person, from each login on.
type Service struct {
	Machine *agent.Machine
	Home    store.Home
	// Binary is a path to mcptack that will last.
	Binary string
	// Flags are further flags of watch, with absolute paths.
	// The home folder and its signers file are added to them.
	Flags []string
	// Dir is the working folder; "" is the person's home.
	Dir string
	// Webhook is a secret, so it is kept in a private file and not on the command line.
	Webhook string
}

// manager is one system's way of running a service.
type manager struct {
	kind        string
	file        string
	render      func(argv []string, dir, path string) []byte
	start, stop [][]string
	// program finds the path of mcptack in the file.
	program func(text string) string
	// link is what the system makes to start it at a login, or "".
	link string
}

func (s Service) manager() manager {
	switch s.Machine.OS {
	case "darwin":
		return launchd(s.Machine)
	case "windows":
		return taskScheduler(s.Home)
	}
	return systemd(s.Machine)
}

func (s Service) webhookFile() string { return s.Home.Path("watch", "webhook") }

// File returns where the service is described, whether or not it is installed.
func (s Service) File() string { return s.manager().file }

// Installed reports whether that file is there. Like File and Uninstall, it needs only Machine and Home.
func (s Service) Installed() bool {
	_, err := os.Stat(s.File())
	return err == nil
}

// IsDead reports whether the service is installed and its program is gone, as after a copy from another machine.
func (s Service) IsDead() bool {
	program := s.program()
	_, err := os.Stat(program)
	return filepath.IsAbs(program) && errors.Is(err, fs.ErrNotExist)
}

// IsOld reports whether the service is installed with a program that cannot read a version of the lock.
func (s Service) IsOld(version int) bool { return coverage.IsOlderProgram(s.program(), version) }

// program is "" if the service is not installed.
func (s Service) program() string {
	text, err := textfile.Read(s.File())
	if err != nil {
		return ""
	}
	return s.manager().program(string(text))
}

// AddFiles has the service watch that lock, or the personal one, for those configs, or the machine's.
// It fails now for a lock that the service would fail on unseen.
func (s *Service) AddFiles(lockPath string, configs []string) error {
	if _, err := s.Home.ReadLock(cmp.Or(lockPath, s.Home.PersonalLock())); err != nil {
		return fmt.Errorf("there is nothing to watch: %w", err)
	}
	add := func(flag, path string) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Machine.Dir, path)
		}
		// A project's servers are found, and started, from its folder.
		s.Dir = s.Machine.Dir
		s.Flags = append(s.Flags, flag, path)
	}
	if lockPath != "" {
		add("--lock", lockPath)
	}
	for _, config := range configs {
		if _, err := os.Stat(config); err != nil {
			return fmt.Errorf("cannot watch the config: %w", err)
		}
		add("--config", config)
	}
	return nil
}

func (s Service) argv() ([]string, error) {
	argv := slices.Concat([]string{s.Binary, "watch", "--home", s.Home.Dir}, s.Flags)
	if s.Home.Signers != "" {
		signers, err := filepath.Abs(s.Home.Signers)
		if err != nil {
			return nil, err
		}
		argv = append(argv, "--signers", signers)
	}
	if s.Webhook != "" {
		argv = append(argv, "--webhook-file", s.webhookFile())
	}
	if strings.ContainsFunc(strings.Join(argv, "")+s.Dir+s.Machine.Getenv("PATH"), unicode.IsControl) {
		return nil, errors.New("cannot install the service: a path or a flag has a control character in it")
	}
	return argv, nil
}

// Install writes the service and starts it, replacing any that was there. It returns what to tell the person,
// not escaped. A system that will not start it now is no error: the message says what is left to do.
func (s Service) Install() (string, error) {
	argv, err := s.argv()
	if err != nil {
		return "", err
	}
	if s.Dir == "" {
		s.Dir = s.Machine.Home
	}
	if s.Webhook != "" {
		err = store.WriteFile(s.webhookFile(), []byte(s.Webhook+"\n"), store.PrivateFile)
	} else {
		err = removeIfThere(s.webhookFile())
	}
	m := s.manager()
	if err == nil && s.Installed() {
		_ = run(m.stop) // it may not be running
	}
	if err == nil {
		// Servers are started with npx, uvx and the like, which a service would not find on its own PATH.
		err = store.WriteFile(m.file, m.render(argv, s.Dir, s.Machine.Getenv("PATH")), 0o644)
	}
	if err != nil {
		return "", fmt.Errorf("cannot install the service: %w", err)
	}
	if err := run(m.start); err != nil {
		command := strings.Join(m.start[len(m.start)-1], " ")
		return fmt.Sprintf("Wrote the %s %s, but it is not running (%v). Start it with: %s",
			m.kind, s.Machine.Short(m.file), err, command), nil
	}
	return fmt.Sprintf("watch is running, and starts at each login (%s %s).", m.kind, s.Machine.Short(m.file)), nil
}

// Uninstall stops the service and removes all that Install wrote. It reports whether there was one.
func (s Service) Uninstall() (removed bool, err error) {
	if !s.Installed() {
		return false, nil
	}
	m := s.manager()
	_ = run(m.stop) // it may never have started
	if err := errors.Join(os.Remove(m.file), removeIfThere(s.webhookFile())); err != nil {
		return false, fmt.Errorf("cannot remove the service: %w", err)
	}
	if m.link != "" && os.Remove(m.link) == nil { // it is left if the system could not be told
		_ = os.Remove(filepath.Dir(m.link))
	}
	removeEmptyFolders(filepath.Dir(m.file), s.Machine.Home)
	return true, nil
}

// removeEmptyFolders removes dir and the folders above it for as long as they are empty, and below home.
func removeEmptyFolders(dir, home string) {
	for dir != home && agent.Within(dir, home) {
		if os.Remove(dir) != nil {
			return
		}
		dir = filepath.Dir(dir)
	}
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// run tries every command, and returns the last one's failure.
func run(commands [][]string) (err error) {
	for _, argv := range commands {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		var output []byte
		output, err = exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
		cancel()
		if line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n"); err != nil && line != "" {
			err = fmt.Errorf("%s: %s", argv[0], line)
		}
	}
	return err
}
