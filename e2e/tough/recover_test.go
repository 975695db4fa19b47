//go:build e2e

package tough_test

import (
	"slices"
	"strings"
	"testing"
)

// The guard gets no further message once there is room, so it must try again by itself.
func TestAGuardCatchesUpWhenThereIsRoomAgain(t *testing.T) {
	s := newScene(t)
	s.Write("conversation", conversation)
	wrapper := inMountNamespace(`rm -rf kept; cp -a "$HOME" kept; mount -t tmpfs -o size=1m tmpfs "$HOME"; ` +
		`cp -a kept/. "$HOME"; cat /dev/zero > "$HOME/filler" 2>/dev/null || true`)
	const client = `await() { for i in $(seq 300); do grep -rqs "$1" "$2" && return; sleep 0.1; done; echo TIMEOUT >&3; }
		exec 3>&1
		{
			cat conversation
			await "changed since it was approved" answers; await "no space left" warnings
			rm "$HOME/filler"
			await UNAPPROVED "$HOME/.mcptack/sightings"; await UNAPPROVED "$HOME/.mcptack/definitions"
		} | "$@" > answers 2> warnings
		cat "$HOME/.mcptack/log/log.jsonl"`
	argv := slices.Concat(wrapper, []string{"sh", "-c", client, "sh"}, s.argv("guard"))
	log := s.Finish(s.Program(argv...), "").Want(0).Without("TIMEOUT").Stdout
	for _, event := range []string{"changed", "allowed", "refused"} {
		if count := strings.Count(log, `"event":"`+event+`"`); count != 1 {
			t.Errorf("the log has %d entries that say %s", count, event)
		}
	}
}
