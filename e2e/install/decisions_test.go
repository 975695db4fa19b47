//go:build e2e && linux

package install_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAgentsObeyARevokeItsUndoAndABlockedLaunch(t *testing.T) {
	for _, id := range []string{"claude", "codex"} {
		t.Run(id, func(t *testing.T) {
			withAgent(t, id, func(r *trial) {
				r.Mcptack = r.binary
				r.Run("install", "--lock", "lock.json", "--yes").Want(0)

				r.Run("revoke", "--lock", "lock.json", "notes/notes_add").Want(0)
				r.wantOffered("after the revoke", "", "notes_find", "wiki_read")

				r.Run("undo", "--lock", "lock.json").Want(0)
				r.wantOffered("after the undo", "notes_add", "notes_add", "notes_find", "wiki_read")
				if calls := r.notes.Calls(); !slices.Equal(calls, []string{"notes_add"}) {
					t.Errorf("the server got the calls %q", calls)
				}

				approved := r.Read(r.file)
				lastArgument := r.notes.Argv[2] + `"`
				widened := strings.Replace(approved, lastArgument, lastArgument+`, "--wider"`, 1)
				// Codex does not run at all without a server that is required.
				r.Write(r.file, strings.Replace(widened, "required = true\n", "", 1))
				r.Terminal("decide", "--terminal").
					Expect("--wider").Expect("Your choice").Type("k\n").Wait().Want(0, "does not start this launch")
				started := len(r.notes.PIDs())
				r.wantOffered("with the launch kept blocked", "", "wiki_read")
				if len(r.notes.PIDs()) != started {
					t.Error("the launch that was kept blocked was started")
				}

				r.Write(r.file, approved)
				r.Run("status").Want(0, "2 guarded.")
			})
		})
	}
}

// wantOffered runs the agent once, with a tool for the model to call or "". The names must be sorted.
func (r *trial) wantOffered(when, call string, names ...string) {
	r.T.Helper()
	if offered := r.converse(call); !slices.EqualFunc(offered, names, strings.HasSuffix) {
		r.T.Errorf("%s the model was offered %q, want %q", when, offered, names)
	}
}
