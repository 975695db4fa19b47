package release

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pipSettings returns pip's say on where packages come from, as variables for uv. pipx follows those settings and uv
// doesn't, so it would look for a private package in the public index.
func pipSettings(env []string) []string {
	var files []string
	for _, file := range pipConfigFiles(env) {
		files = append(files, string(readIfRegular(file)))
	}
	values := readPipConfig(files)
	setting := func(name string) string {
		variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		return cmp.Or(variableOf(env, variable), values["install."+name], values["global."+name])
	}
	var variables []string
	for _, s := range []struct{ pip, uv, separator string }{
		{"index-url", "UV_DEFAULT_INDEX", " "},
		{"extra-index-url", "UV_EXTRA_INDEX_URL", " "},
		{"find-links", "UV_FIND_LINKS", ","},
		{"trusted-host", "UV_INSECURE_HOST", " "},
		{"cert", "SSL_CERT_FILE", " "},
		{"client-cert", "SSL_CLIENT_CERT", " "},
		{"proxy", "ALL_PROXY", " "},
	} {
		if words := strings.Fields(setting(s.pip)); len(words) > 0 {
			variables = append(variables, s.uv+"="+strings.Join(words, s.separator))
		}
	}
	isOn := func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(setting(name)))
	}
	if isOn("pre") {
		variables = append(variables, "UV_PRERELEASE=allow")
	}
	if isOn("no-index") {
		variables = append(variables, noIndex)
	}
	return variables
}

// noIndex stands for the option --no-index, for which uv has no variable.
const noIndex = "UV_NO_INDEX=1"

// pipConfigFiles lists the files that pip reads. A later one overrules an earlier one.
func pipConfigFiles(env []string) []string {
	named := variableOf(env, "PIP_CONFIG_FILE")
	home, _ := os.UserHomeDir()
	files := []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", "/Library/Application Support/pip/pip.conf",
		filepath.Join(home, ".pip", "pip.conf"),
		filepath.Join(cmp.Or(variableOf(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "pip", "pip.conf"),
		filepath.Join(home, "Library", "Application Support", "pip", "pip.conf"),
	}
	if isWindows {
		files = nil
		for _, folder := range []string{os.Getenv("ProgramData"), home, os.Getenv("APPDATA")} {
			files = append(files, filepath.Join(folder, "pip", "pip.ini"))
		}
	}
	if named == os.DevNull {
		return nil
	}
	return slices.DeleteFunc(append(files, named), func(file string) bool { return !filepath.IsAbs(file) })
}

// readPipConfig returns the values of INI files by "section.name". An indented line continues a value.
func readPipConfig(files []string) map[string]string {
	values := map[string]string{}
	for _, file := range files {
		var section, key string
		for line := range strings.Lines(file) {
			text := strings.TrimSpace(line)
			end := strings.IndexAny(text, "=:")
			switch {
			case text == "", text[0] == '#', text[0] == ';':
			case key != "" && text[0] != line[0]:
				values[key] += " " + text
			case text[0] == '[':
				section, key = strings.Trim(text, "[]"), ""
			case end > 0:
				key = section + "." + strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text[:end])), "_", "-")
				values[key] = strings.TrimSpace(text[end+1:])
			}
		}
	}
	return values
}
