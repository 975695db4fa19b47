package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// CanFreeze reports whether the entries of one server name a floating package, and are all the person's own to edit.
func CanFreeze(m *agent.Machine, entries []*agent.Server) bool {
	return !slices.ContainsFunc(entries, func(s *agent.Server) bool {
		p := s.Floating()
		if p == nil || p.Origin != launch.FromRegistry {
			return true
		}
		return s.Scope == agent.Plugin || s.Scope == agent.Project && coverage.IsShared(m, s.File)
	})
}

// Freeze writes an exact version into the entries of one server, and returns them as they then are.
// The version is the person's own choice, and the launch that they approve, so an uninstall leaves it.
func Freeze(entries []*agent.Server, version string) ([]*agent.Server, error) {
	var files fileSet
	var frozen []*agent.Server
	for _, s := range entries {
		f, err := files.open(s.File)
		if err != nil {
			return nil, err
		}
		now := agent.Reread(f.document.Root, s)[0]
		switch {
		case now != nil && now.SameAs(s):
			if err := f.freeze(now, version); err != nil {
				return nil, err
			}
		case !f.changes(): // or else another agent reads the same entry, and it is done
			return nil, errChanged
		}
		frozen = append(frozen, agent.Reread(f.document.Root, s)[0])
	}
	if slices.Contains(frozen, nil) {
		return nil, configtree.ErrLayout
	}
	for _, f := range files.Files() {
		if err := f.write(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return frozen, nil
}

func (f *File) freeze(s *agent.Server, version string) error {
	edit, err := s.Freeze(version)
	if err != nil {
		return err
	}
	return f.edit([]configtree.Edit{edit})
}

// RunningVersion finds the version that a floating package came to when its server was last started, or "".
// It looks where the runner keeps what it fetched, and failing that asks npm.
func RunningVersion(ctx context.Context, m *agent.Machine, p *agent.Package) string {
	version := ""
	switch p.Registry {
	case launch.NPM:
		version = npxVersion(m, p)
		if version == "" {
			version = outputOf(ctx, m, "npm", "view", "--", p.Name+"@"+cmp.Or(p.Version, "latest"), "version")
		}
	case launch.PyPI:
		version = uvxVersion(m, p)
	case launch.Image:
		image := p.Name + ":" + cmp.Or(p.Version, "latest")
		pinned := outputOf(ctx, m, "docker", "image", "inspect", "--format", "{{index .RepoDigests 0}}", "--", image)
		version = launch.ParsePackage(launch.Image, pinned).Exact
	}
	if strings.Trim(version, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+:-") != "" {
		return ""
	}
	return version
}

// outputOf runs a program, and returns "" if it fails.
func outputOf(ctx context.Context, m *agent.Machine, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = m.Home                       // away from a project's own registry settings
	cmd.Env = append([]string{}, m.Env...) // never nil, which would mean our own
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// npxVersion reads npx's cache.
func npxVersion(m *agent.Machine, p *agent.Package) string {
	cache := filepath.Join(m.Home, ".npm")
	if m.OS == "windows" {
		cache = filepath.Join(m.Getenv("LOCALAPPDATA"), "npm-cache")
	}
	folder := servercode.NPXFolder(cmp.Or(m.Getenv("npm_config_cache"), cache), p.Package)
	data, _ := os.ReadFile(filepath.Join(folder, "node_modules", p.Name, "package.json"))
	manifest, _ := jsontree.Parse(data)
	return manifest.Get("version").Str()
}

// uvxVersion takes the newest version in uv's cache.
func uvxVersion(m *agent.Machine, p *agent.Package) string {
	cache := filepath.Join(cmp.Or(m.Getenv("XDG_CACHE_HOME"), filepath.Join(m.Home, ".cache")), "uv")
	if m.OS == "windows" {
		cache = filepath.Join(m.Getenv("LOCALAPPDATA"), "uv", "cache")
	}
	if p.Version != "" && p.Version != "latest" {
		return "" // the newest may lie outside the range
	}
	cache = cmp.Or(m.Getenv("UV_CACHE_DIR"), cache)
	prefix := strings.ReplaceAll(p.CanonicalName(), "-", "_") + "-"
	folders, _ := filepath.Glob(filepath.Join(cache, "archive-v*", "*", prefix+"*.dist-info"))
	newest := ""
	for _, folder := range folders {
		version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(folder), prefix), ".dist-info")
		if newest == "" || servercode.CompareVersions(version, newest) > 0 {
			newest = version
		}
	}
	return newest
}
