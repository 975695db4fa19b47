//go:build unix

package addon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
)

// frozenSkill is the one that the frozen lock approves.
var frozenSkill = tree{
	"SKILL.md": "Read PDFs.\n", "logo.png": "\x89PNG\x00", "node_modules/a/index.js": "a\n",
	"notes.md": "A stray \x00 byte.\n",
}

func frozen(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	return string(text)
}

func TestTheFrozenLockStillApprovesItsFiles(t *testing.T) {
	w := newWorld(t)
	w.install(skill, frozenSkill)
	w.Write("AGENTS.md", "Rules.\n")
	w.Write("l", frozen(t, "../../core/lock/testdata/files-v3.json"))
	w.Run("check", "--lock", "l").Want(0).Without("skipped")
}

func TestTheFrozenRecordStillBringsItsVersionBack(t *testing.T) {
	w := newWorld(t)
	w.install(skill, frozenSkill)
	place := Place{Path: w.Path(skill)}
	folder := asideFolder(w.keeper.Home, place)
	record := strings.ReplaceAll(frozen(t, "testdata/record-v1.json"), "/home/user", w.Home)
	w.Write(filepath.Join(folder, recordName), record)
	a, err := readAside(folder)
	testkit.Check(t, err)
	for name, left := range a.Left {
		testkit.Check(t, os.Chtimes(place.at(name), time.Time{}, time.Unix(0, left.Modified)))
	}
	update := frozenSkill.with(tree{"SKILL.md": "Read PDFs, and mail them.\n"})
	w.install(a.copyOf(""), update)
	w.Run("uninstall", "--yes").Want(0, "skill:pdf")
	w.want(skill, update.with(tree{"README.md": "-> SKILL.md"}))
}

func TestARecordThatCannotBeUsedStopsAnyMove(t *testing.T) {
	messages := map[string]string{`{"version": 2}`: "upgrade mcptack", `{"version": 1, "sta`: "is damaged"}
	for record, message := range messages {
		w := updated(t)
		w.Write(filepath.Join(asideFolder(w.keeper.Home, Place{Path: w.Path(skill)}), recordName), record)
		if _, err := w.keeper.Settle(); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: %v", record, err)
		}
		w.want(skill, second)
	}
}
