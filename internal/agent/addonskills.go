package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// skillFolders are the folders in which an agent looks for skills.
type skillFolders struct {
	user    []string
	project []string // relative to it, with slashes
}

const (
	sharedSkills = ".agents/skills"
	claudeSkills = ".claude/skills"
)

func (s *addonSearch) skillFolders() skillFolders {
	a, m := s.agent, s.Machine
	shared, claudes := m.home(sharedSkills), m.home(claudeSkills)
	var user, project []string
	switch a {
	case &claude:
		user = []string{join(claudeHome(m), "skills")}
		project = []string{claudeSkills}
	case &codex:
		user = []string{join(codexHome(m), "skills"), shared}
		project = []string{".codex/skills", sharedSkills}
	case &gemini:
		user = []string{join(geminiHome(m), "skills"), shared}
		project = []string{".gemini/skills", sharedSkills}
	case &opencode:
		user = append(s.openCodeSkillPaths(), m.xdg("opencode/skills"), m.xdg("opencode/skill"), shared, claudes)
		project = []string{".opencode/skills", ".opencode/skill", claudeSkills, sharedSkills}
	case &cursor:
		user = []string{m.home(".cursor/skills"), shared, claudes}
		project = []string{".cursor/skills", sharedSkills, claudeSkills}
	case &copilot, &vscode:
		user = []string{join(copilotHome(m), "skills"), shared, claudes}
		project = []string{".github/skills", sharedSkills, claudeSkills}
	case &windsurf:
		user = []string{m.home(".codeium/windsurf/skills")}
		project = []string{".windsurf/skills"}
	case &kimi, &amp:
		user = []string{m.xdg("agents/skills")}
		project = []string{sharedSkills}
	case &goose:
		user = []string{m.xdg("goose/skills")}
		project = []string{".goose/skills"}
	case &antigravity:
		user = []string{m.home(".gemini/antigravity/skills")}
		project = []string{".agent/skills"}
	case &cline, &roo, &kiro, &junie, &continueDev:
		user = []string{m.home("." + a.ID + "/skills")}
		project = []string{"." + a.ID + "/skills"}
	}
	return skillFolders{user, project}
}

func (s *addonSearch) openCodeSkillPaths() (folders []string) {
	for _, file := range opencode.userFiles(s.Machine) {
		for _, folder := range s.load(file).Get("skills", "paths").Strings() {
			if rest, isInHome := strings.CutPrefix(folder, "~/"); isInHome {
				folder = s.home(rest)
			} else if !filepath.IsAbs(folder) {
				folder = join(s.Dir, folder)
			}
			folders = append(folders, folder)
		}
	}
	return folders
}

// noteInstalledSkills says where each skill came from, as far as an installer or the skill itself shows it.
func (s *addonSearch) noteInstalledSkills() {
	origins := map[string]string{} // by real path, so that it holds for each link
	real := func(addon *Addon) string {
		path, _ := filepath.EvalSymlinks(addon.Path)
		return path
	}
	for _, origin := range []func(*Addon) string{s.recordedOrigin, clonedFrom, linkedByInstaller, licensed} {
		for _, addon := range s.found {
			if addon.From == "" && addon.Install == "" {
				origins[real(addon)] = cmp.Or(origins[real(addon)], origin(addon))
			}
		}
	}
	for _, addon := range s.found {
		if addon.From == "" {
			addon.From = origins[real(addon)]
		}
	}
}

// recordedOrigin reads what "npx skills add" has noted.
func (s *addonSearch) recordedOrigin(addon *Addon) string {
	records := []string{s.home(".agents/.skill-lock.json")}
	if state := s.Getenv("XDG_STATE_HOME"); state != "" {
		records = append(records, join(state, "skills/.skill-lock.json"))
	}
	if addon.Project != "" && addon.Project != s.Home {
		records = []string{join(addon.Project, "skills-lock.json")}
	}
	for _, file := range records {
		if entry := s.load(file).Get("skills", addon.Name); entry != nil {
			return cmp.Or(entry.Get("source").Str(), "the skills installer")
		}
	}
	return ""
}

func clonedFrom(addon *Addon) string {
	config, _ := readRegular(join(addon.Path, ".git/config"))
	for line := range strings.Lines(string(config)) {
		if key, url, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "url" {
			return strings.TrimSpace(url)
		}
	}
	return ""
}

// linkedByInstaller knows the link that "npx skills add" makes, which for some sources is its only trace.
func linkedByInstaller(addon *Addon) string {
	target, _ := os.Readlink(addon.Path)
	if strings.HasPrefix(target, "..") && strings.HasSuffix(filepath.ToSlash(target), "/"+sharedSkills+"/"+addon.Name) {
		return "the skills installer"
	}
	return ""
}

// licensed goes by a licence file, which a published skill has and one written for oneself doesn't.
func licensed(addon *Addon) string {
	has := func(name string) bool { return isFile(filepath.Join(addon.Path, name)) }
	if slices.ContainsFunc([]string{"LICENSE", "LICENSE.txt", "LICENSE.md"}, has) {
		return "someone who gave it a licence"
	}
	return ""
}
