//go:build unix

package addon

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// pinnedSkill returns a world whose lock "l" has the skill with those files.
func pinnedSkill(t *testing.T, files tree) *world {
	t.Parallel()
	w := newWorld(t)
	w.install(skill, files)
	w.Run("pin", "--lock", "l", "--skills", w.Path(skill)).Want(0)
	return w
}

func TestPinSaysWhenNoHookKeepsASkillAsApproved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pin := func(name string) testkit.Result {
		w.install("~/.claude/skills/"+name, tree{"SKILL.md": approvedText})
		return w.Run("pin", "--lock", "l", "--skills", w.Path("~/.claude/skills/"+name)).Want(0)
	}
	pin("a").Want(0, "Claude Code", "mcptack install --lock")
	w.Run("install", "--lock", "l", "--agent", "claude", "--yes").Want(0)
	pin("b").Without("install")
}

func TestPinningAfreshApprovesTheFilesInPlaceAndNotThoseSetAside(t *testing.T) {
	one := tree{"SKILL.md": approvedText}
	w := pinnedSkill(t, one)
	w.install(skill, tree{"SKILL.md": changedText})
	w.startConversation("--lock", "l").Want(0)
	w.Run("revoke", "--lock", "l", "skill:pdf").Want(0, "stays set aside")
	w.Run("pin", "--lock", "l", "--skills", w.Path(skill)).Want(0)
	w.want(skill, one)
	w.Run("changes", "--lock", "l").Want(1, "bob@other.example")
}

func TestASkillWhoseMainFileWasSwitchedOffComesBack(t *testing.T) {
	files := tree{"SKILL.md": approvedText, "more.md": "More.\n"}
	w := pinnedSkill(t, files)
	w.Run("revoke", "--lock", "l", "skill:pdf/SKILL.md").Want(0)
	w.startConversation("--lock", "l").Want(0)
	w.want(skill, tree{"more.md": "More.\n"})
	w.Run("undo", "--lock", "l").Want(0)
	w.want(skill, files)
}

func TestAnUpdateThatMovesTheSkillIntoASubfolderIsAnUpdate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	one, two := tree{"SKILL.md": approvedText}, tree{"skills/inner/SKILL.md": changedText}
	w.install(skill, one)
	w.approve(skill)
	w.install(skill, two)
	w.settle()
	w.want(skill, one)
	w.approve(skill)
	w.settle()
	w.want(skill, two)
	if unpinned := w.settle().Unpinned; len(unpinned) > 0 {
		t.Errorf("unpinned: %v", unpinned)
	}
}

func TestAnErrorNamesNoUnapprovedFileInAnAgentsShell(t *testing.T) {
	w := pinnedSkill(t, tree{"SKILL.md": approvedText})
	w.edit(skill, tree{`UNAPPROVED\`: "x"})
	w.Run("check", "--lock", "l").Want(2, "UNAPPROVED")
	w.Vars["CLAUDECODE"] = "1"
	for _, command := range [][]string{{"status"}, {"changes"}, {"check"}, {"pin"}, {"watch", "--once"}} {
		for _, format := range []string{"--json=false", "--json"} {
			w.Run(append(command, "--lock", "l", format)...).Want(2, "cannot read").Without("UNAPPROVED")
		}
	}
}

func TestAHomeFolderThatTakesNoFilesStopsNothingWhileNothingChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install(skill, first)
	w.approve(skill)
	for _, folder := range []string{"aside", "approved"} { // a link to nowhere keeps even root from making it
		testkit.Check(t, os.RemoveAll(w.keeper.Home.Path(folder)))
		testkit.Check(t, os.Symlink("missing/missing", w.keeper.Home.Path(folder)))
	}
	w.settle()
	w.install(skill, second)
	if _, err := w.keeper.Settle(); err == nil {
		t.Error("a change that cannot be set aside is no error")
	}
	w.want(skill, second)
}

func (w *world) modeOf(path string) fs.FileMode {
	info, err := os.Stat(w.Path(path))
	testkit.Check(w.T, err)
	return info.Mode().Perm()
}

// onEachStep is for tests that are not parallel.
func onEachStep(t *testing.T, do func()) {
	before := beforeStep
	beforeStep = do
	t.Cleanup(func() { beforeStep = before })
}

func TestAReadOnlyFolderIsRestoredAndStaysReadOnly(t *testing.T) {
	w := newWorld(t)
	one := tree{"SKILL.md": approvedText}
	w.install(skill, one)
	w.approve(skill)
	w.edit(skill, tree{"SKILL.md": changedText})
	testkit.Check(t, os.Chmod(w.Path(skill), 0o555))
	t.Cleanup(func() { _ = os.Chmod(w.Path(skill), 0o755) })
	wasWritable := false // which root would not need
	onEachStep(t, func() { wasWritable = wasWritable || w.modeOf(skill) == 0o755 })
	w.settle()
	w.want(skill, one)
	if mode := w.modeOf(skill); mode != 0o555 || !wasWritable {
		t.Errorf("the mode is %o; it was writable meanwhile: %t", mode, wasWritable)
	}
}

func TestAPrivateFileComesBackPrivate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install(skill, tree{"SKILL.md": approvedText, "login.json": "{}"})
	testkit.Check(t, os.Chmod(w.Path(skill+"/login.json"), 0o600))
	w.approve(skill)
	w.install(skill, tree{"SKILL.md": changedText})
	w.settle()
	if mode := w.modeOf(skill + "/login.json"); mode != 0o600 {
		t.Errorf("the mode is %o", mode)
	}
}

func TestWhatAnInstallerWritesDuringAMoveIsNotLost(t *testing.T) {
	const whileCopying, whileReplacing = 1, 4
	writes := map[int]tree{whileCopying: {"SKILL.md": "Late.\n"}, whileReplacing: {"late.md": "Late.\n"}}
	for step, late := range writes {
		w := newWorld(t)
		one, two := tree{"SKILL.md": approvedText}, tree{"SKILL.md": changedText}
		w.install(skill, one)
		w.approve(skill)
		w.install(skill, two)
		left := step + 1
		onEachStep(t, func() {
			left--
			if left == 0 {
				w.edit(skill, late)
			}
		})
		_, _ = w.keeper.Settle()
		w.settle()
		w.want(skill, one)
		w.approve(skill)
		w.settle()
		w.want(skill, two.with(late))
	}
}

func TestStatusCallsNoPinnedSkillUnpinned(t *testing.T) {
	w := pinnedSkill(t, tree{"SKILL.md": approvedText})
	w.Run("install", "--lock", "l", "--agent", "claude", "--yes").Want(0)
	w.install(skill, tree{"inner/SKILL.md": approvedText})
	w.Run("status").Want(1, "1 of 1 skills").Without("skill:inner")
	w.Write("l", "{")
	w.Run("status").Want(2, "cannot be used").Without("not pinned", "0 of")
}

func TestStatusNamesTheCopyOfThePluginThatIsInstalledNow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, version := range []string{"1", "2", "3", "4"} {
		folder := "~/.claude/plugins/cache/acme/kit/" + version
		w.install(folder, tree{"commands/go.md": version})
		w.Write("~/.claude/plugins/installed_plugins.json",
			`{"version": 2, "plugins": {"kit@acme": [{"installPath": "`+w.Path(folder)+`"}]}}`)
		if version == "1" {
			w.approve(folder)
			continue
		}
		w.settle()
		w.Run("status").Want(1, filepath.Base(asideFolder(w.keeper.Home, Place{Path: w.Path(folder)})))
	}
}

func TestUndoingThePinOfASkillLeavesNothingToReview(t *testing.T) {
	w := pinnedSkill(t, tree{"SKILL.md": approvedText})
	w.Run("undo", "--lock", "l").Want(0, "No longer approved: skill:pdf").Without("waits")
	w.Run("changes", "--lock", "l").Want(0)
}
