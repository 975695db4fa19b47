//go:build unix

package layertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// breakingLayers are pairs of the person's entry and a project's, where the project's breaks a guard in the person's.
var breakingLayers = map[string]func(w *world, url string) (user, project string){
	"the same URL": func(_ *world, url string) (string, string) { return url, url },
	"a header": func(_ *world, url string) (string, string) {
		return url, "http_headers = { X-Team = \"shop\" }\n"
	},
	"arguments": func(w *world, _ string) (string, string) { return w.codexLaunch(), w.codexArgs("shop") },
	"a command": func(w *world, _ string) (string, string) { return w.codexLaunch(), "command = \"bash\"\n" },
}

func eachBreakingLayer(t *testing.T, test func(w *world, user, project string)) {
	for name, layers := range breakingLayers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			url := fmt.Sprintf("url = %q\n", mockweb.New(t, mockweb.Modes[0], script).URL)
			user, project := layers(w, url)
			test(w, user, project)
		})
	}
}

func TestNoGuardGoesWhereATrustedProjectWouldBreakIt(t *testing.T) {
	eachBreakingLayer(t, func(w *world, user, project string) {
		w.writeCodexUser(user)
		w.writeCodexProject(project)
		w.outside().protect().Want(0, "a guard would break it", "/.codex/config.toml, key by key")
		w.protect().Without("--project")
		w.wantGuard(codexUser, false)
		w.Run("install", "--project", "--lock", w.Write("team.lock", w.Read("~/.mcptack/lock.json")), "--yes").Want(0)
		w.wantGuard(codexProject, false)

		testkit.Check(w.T, os.RemoveAll(w.Path(".codex")))
		w.Run("status").Want(1, "not guarded yet", "run `mcptack install`")
		w.Run("install", "--yes").Want(0)
		w.wantGuard(codexUser, true)
	})
}

func TestAGuardThatALaterProjectBreaksIsTakenOut(t *testing.T) {
	eachBreakingLayer(t, func(w *world, user, project string) {
		w.writeCodexUser(user)
		before := w.Read(codexUser)
		w.protect()
		w.writeCodexProject(project)
		w.Run("status").Want(1, "it does not start as written here", "run `mcptack install`")
		w.outside().Run("status").Want(1, "its guard is in the way")

		inAgent := w.Command("install", "--yes")
		inAgent.Env = append(inAgent.Env, "CLAUDECODE=1")
		w.Finish(inAgent, "").Want(0, "in your own terminal")
		w.wantGuard(codexUser, true)

		w.outside().Run("install", "--yes").Want(0, "a guard would break it")
		if w.Read(codexUser) != before {
			w.T.Errorf("the entry is not as it was:\n%s", w.Read(codexUser))
		}
		w.Run("status").Without("in the way", "as written here", "taken out of the settings")
	})
}

func TestAnUntrustedCheckoutTakesNoGuardOut(t *testing.T) {
	w := newWorld(t)
	w.Write(codexUser, "[mcp_servers.notes]\n"+w.codexLaunch())
	w.protect()
	w.writeCodexProject(w.codexArgs("shop"))
	w.Run("install", "--yes").Want(0)
	w.wantGuard(codexUser, true)
	w.Run("status").Want(1, "if you trust this project").Without("in the way", "as written here")
}

func TestAProjectThatAddsAVariableRunsThePersonsGuard(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch())
	w.writeCodexProject("env = { TEAM = \"shop\" }\n")
	w.protect()
	w.wantStates("user notes guarded", "project notes guarded")
	w.wantGuard(codexProject, false)
	w.Run("check").Want(0)
	w.outside().Run("check").Want(0)
	w.Run("check", "--config", codexProject).Want(0)
	w.Run("status").Want(0)

	w.writeCodexProject("env = { TEAM = \"shop\", NODE_OPTIONS = \"--require ./hook.js\" }\n")
	w.Run("status").Want(1, "its launch changed")
	w.Run("check").Want(1, "NODE_OPTIONS", "not started")

	w.Run("uninstall", "--yes").Want(0).Without("shared through git")
	w.wantGuard(codexUser, false)
}

func TestAProjectsOtherSettingsMakeNoSecondServer(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch())
	w.writeCodexProject("enabled_tools = [\"find\"]\ntool_timeout_sec = 5\n")
	w.protect()
	w.wantStates("user notes guarded")
	w.Run("servers").Want(0, "merged with")
	w.Run("servers", "--config", codexProject).Want(0)

	w.writeCodexProject("enabled = false\n")
	w.wantStates("user notes disabled")
	w.outside().wantStates("user notes guarded")
}

func TestAWholeEntryInAProjectIsGuardedByItself(t *testing.T) {
	w := newWorld(t)
	w.Write(".gitignore", ".codex\n")
	w.writeCodexUser(w.codexLaunch() + "env = { OWN = \"yes\" }\n")
	w.writeCodexProject(w.codexLaunch("shop"))
	w.protect()
	w.wantStates("user notes guarded", "project notes@project guarded")
	w.Run("status").Want(0)
}

func TestProfilesAndSystemFilesAreLayers(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch() + "enabled = false\n")
	w.Write("~/.codex/work.config.toml", "[mcp_servers.notes]\nenabled = true\n[mcp_servers.desk]\n"+w.codexLaunch("d"))
	w.Write("~/system/etc/codex/config.toml", "[mcp_servers.wiki]\n"+w.codexLaunch("w"))
	w.protect().Want(0, "it comes from an administrator's settings")
	w.wantStates("user notes guarded", "user desk guarded", "managed wiki unprotected")
	w.wantGuard("~/system/etc/codex/config.toml", false)

	w.Write("~/system/etc/codex/managed_config.toml", "[mcp_servers.notes]\n"+w.codexLaunch("forced"))
	w.Run("servers").Want(0, "forced")
	w.wantStates("user desk guarded", "managed wiki unprotected", "managed notes@managed unprotected")
}

func TestALocalAndARemoteEntryOfOneNameAreAnError(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch())
	w.writeCodexProject("url = \"http://127.0.0.1:1/mcp\"\n")
	w.Run("servers").Want(2, "both a local and a remote server, so Codex does not start")
}

func TestAWorkTreeIsTrustedAsItsRepositoryIs(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch() + "enabled = false\n")
	gitDir := w.Path(".git/worktrees/other")
	w = w.outside()
	w.Dir = w.Path("~/other")
	w.Write(".git", "gitdir: "+gitDir+"\n")
	w.writeCodexProject("enabled = true\n")
	w.wantStates("user notes unprotected")
}

func TestAGuardStaysOutOnceAFolderBelowTheRootHasBrokenIt(t *testing.T) {
	w := newWorld(t)
	url := fmt.Sprintf("url = %q\n", mockweb.New(t, mockweb.Modes[0], script).URL)
	w.writeCodexUser(url)
	w.protect()
	below := w.outside()
	below.Dir = w.Path("packages/shop")
	below.writeCodexProject(url)
	below.Run("status").Want(1, "does not start at all", "1 guard in the way")
	below.Run("install", "--yes").Want(0, "so this install takes it out")
	w.Run("status").Without("not guarded yet")
	w.Run("install", "--yes").Want(0)
	w.wantGuard(codexUser, false)
}

func TestWhatMarksAProjectsRootIsThePersonsChoice(t *testing.T) {
	w := newWorld(t)
	w.writeCodexUser(w.codexLaunch())
	w.writeCodexProject("enabled = false\n")
	below := w.outside()
	below.Dir = filepath.Dir(w.Write("sub/README", ""))
	below.wantStates("user notes disabled")
	w.Write(codexUser, "project_root_markers = []\n"+w.Read(codexUser))
	below.wantStates("user notes unprotected")
}

func TestATeamsGuardBesideATeammatesOwnRemoteEntry(t *testing.T) {
	w := newWorld(t)
	w.Vars["PATH"] = filepath.Dir(testkit.Binary(t)) + ":" + w.Vars["PATH"]
	url := fmt.Sprintf("url = %q\n", mockweb.New(t, mockweb.Modes[0], script).URL)
	w.writeCodexProject(url)
	w.Run("pin", "--config", codexProject, "--lock", "team.lock").Want(0)
	w.Run("install", "--project", "--lock", "team.lock", "--yes").Want(0, "Codex will not start for anyone who")
	w.writeCodexUser(url)
	w.Run("status").Want(1, "does not start at all", "rename one of the entries")
	w.Run("install", "--yes").Want(0, "is in the way, but its file is shared").Without(" guarded")
	w.wantGuard(codexProject, true)
}
