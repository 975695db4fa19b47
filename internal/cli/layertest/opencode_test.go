//go:build unix

package layertest

import (
	"fmt"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestAProjectCanSwitchOnAnEntryOfThePersons(t *testing.T) {
	w := newWorld(t)
	w.Write(opencodeUser, w.opencodeEntry(`, "enabled": false`))
	w.Write(opencodeProject, `{"mcp": {"notes": {"enabled": true}}}`)
	w.Run("status").Want(1, "1 unprotected")
	w.outside().Run("status").Want(0, "1 disabled")
	w.Run("pin", "--config", w.Path(opencodeUser), "--lock", "here.lock").Want(0, "Pinned notes")
	w.outside().Run("pin", "--config", w.Path(opencodeUser), "--lock", "there.lock").Want(0, "disabled")
	w.protect()
	w.wantStates("user notes guarded")
}

func TestAProjectsCommandIsNotBehindThePersonsGuard(t *testing.T) {
	w := newWorld(t)
	w.Write(opencodeUser, w.opencodeEntry(`, "environment": {"OWN": "yes"}`))
	w.protect()
	w.Write(opencodeProject, w.opencodeEntry(`, "environment": {"TEAM": "shop"}`))
	w.wantStates("user notes guarded", "project notes@project unprotected")
	w.protect()
	w.wantStates("user notes guarded", "project notes@project guarded")
	w.wantGuard(opencodeProject, false)
	w.Run("status").Want(0)

	w.Vars["OPENCODE_PURE"] = "1"
	w.wantStates("user notes guarded", "project notes@project unprotected")
	w.Run("status").Want(1, "OpenCode loads no plugin")
}

func TestAProjectKeepsTheHeadersThatItInherits(t *testing.T) {
	w := newWorld(t)
	url := mockweb.New(t, mockweb.Modes[0], script).URL
	const entry = `{"mcp": {"notes": {"type": "remote", "url": %q%s}}}`
	w.Write(opencodeUser, fmt.Sprintf(entry, url, `, "headers": {"X-Key": "own"}`))
	w.Write(opencodeProject, fmt.Sprintf(entry, url+"?team=shop", ""))
	w.protect().Want(0, "a guard would break it")
	w.outside().Run("install", "--yes").Want(0, "a guard would break it")
	w.wantGuard(opencodeUser, false)
}

func TestTheGuardGoesIntoTheFileThatWins(t *testing.T) {
	w := newWorld(t)
	w.Write(opencodeUser, `{"mcp": {"notes": {"type": "local", "command": ["old"], "environment": {"OWN": "yes"}}}}`)
	w.Write(opencodeUser+"c", w.opencodeEntry(""))
	w.protect()
	w.wantStates("user notes guarded")
	w.wantGuard(opencodeUser, false)

	w.Write("~/.opencode/opencode.json", w.opencodeEntry(""))
	w.wantStates("user notes hook-only")
}

func TestOpenCodesNewerFormAndItsVariable(t *testing.T) {
	w := newWorld(t)
	entry := `{"type": "local", "command": ` + quoted(w.server.Argv) + `}`
	w.Write(opencodeUser, `{"mcp": {"timeout": {"catalog": 9}, "servers": {"notes": `+entry+`}}}`)
	before := w.Read(opencodeUser)
	w.Vars["OPENCODE_CONFIG_CONTENT"] = `{"mcp": {"servers": ` + entry + `}}`
	w.protect().Want(0, "it comes from a variable")
	w.wantStates("user servers hook-only", "user notes guarded")
	w.Write(opencodeUser, w.Read(opencodeUser)+"\n") // so that uninstall has to edit it
	w.Run("uninstall", "--yes").Want(0)
	if w.Read(opencodeUser) != before+"\n" {
		t.Errorf("uninstall left:\n%s", w.Read(opencodeUser))
	}
}
