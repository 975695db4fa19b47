package servercode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
)

func isCode(file string) bool {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".node", ".wasm",
		".py", ".pyi", ".pyz", ".so", ".rb", ".php", ".pl", ".pm", ".lua", ".sh", ".jar", ".dll":
		return true
	}
	return false
}

// isSupport reports whether file is of a kind that code loads as part of itself.
func isSupport(file string) bool {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".json", ".map", ".toml", ".yaml", ".yml", ".proto", ".graphql", ".sql", ".html":
		return !looksSecret(file)
	}
	return false
}

// looksSecret goes by a file's name and place. Agents' settings count, since
// they hold the keys of every server.
func looksSecret(file string) bool {
	for _, folder := range []string{".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure", "gcloud"} {
		if slices.Contains(strings.Split(filepath.ToSlash(file), "/"), folder) {
			return true
		}
	}
	name := strings.ToLower(filepath.Base(file))
	if isCode(strings.TrimSuffix(name, ".map")) {
		return false
	}
	return strings.HasPrefix(name, ".") || containsAny(name,
		"secret", "credential", "creds", "token", "passw", "key", "auth", "account", "cookie", "session", "private",
		"env", "mcp.json", "mcp_config", "desktop_config", "settings", ".pem", "id_rsa", "id_ed")
}

// looksLikeState reports whether an installed package probably wrote file
// itself, as the reference memory server does next to its code.
func looksLikeState(file string) bool {
	name := strings.ToLower(filepath.Base(file))
	switch filepath.Ext(name) {
	case ".log", ".db", ".sqlite", ".sqlite3", ".pyc", ".jsonl", ".pid", ".tmp":
		return true
	case ".json":
		return containsAny(name, "memory", "cache", "state", "history", "token", "credential", "session")
	}
	return name == ".env" || name == ".ds_store"
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// isShared reports whether dir holds all sorts of a user's files, so that it is
// no one program's folder even if a manifest lies in it.
func isShared(dir string) bool {
	home, _ := os.UserHomeDir()
	home = resolve(home)
	if home != "" {
		isForAnything := slices.Contains([]string{"Desktop", "Documents", "Downloads"}, filepath.Base(dir))
		if within(home, dir) || filepath.Dir(dir) == home && isForAnything {
			return true
		}
	}
	return dir == filepath.Dir(dir) || dir == resolve(os.TempDir()) || dir == "/tmp"
}

func within(file, dir string) bool {
	rel, err := filepath.Rel(dir, file)
	return err == nil && (rel == "." || filepath.IsLocal(rel))
}

// resolve returns file's real path, or "" if nothing is there.
func resolve(file string) string {
	if file == "" {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return ""
	}
	return resolved
}

func isFile(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func isDir(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.IsDir()
}

// ancestors returns dir and each folder above it.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// holdsNoOwnCode reports whether a folder is for dependencies, caches or tools.
func holdsNoOwnCode(dir string) bool {
	name := filepath.Base(dir)
	if strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__" {
		return true
	}
	return isFile(filepath.Join(dir, "pyvenv.cfg"))
}

// walk lists the regular files under dir that keep accepts. It follows no link.
func walk(dir string, skipDir, keep func(string) bool) []string {
	var files []string
	entries, _ := os.ReadDir(dir) // what we cannot list, the server cannot load
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && !skipDir(path):
			files = append(files, walk(path, skipDir, keep)...)
		case entry.Type().IsRegular() && keep(path):
			files = append(files, path)
		}
	}
	return files
}

// cover returns the fewest paths that show the code under dir and nothing else.
func cover(dir string) (paths []string, whole bool) {
	entries, err := os.ReadDir(dir)
	whole = err == nil
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && !holdsNoOwnCode(path):
			inner, all := cover(path)
			paths = append(paths, inner...)
			whole = whole && all
		case entry.Type().IsRegular() && (isCode(path) || isSupport(path)):
			paths = append(paths, path)
		case entry.Name() != "__pycache__":
			whole = false
		}
	}
	if dir == sandbox.WorkDir { // a decoy goes there, so it must stay writable
		return paths, false
	}
	if whole && len(paths) > 0 {
		return []string{dir}, true
	}
	return paths, whole
}
