package review_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func signed(t *testing.T) (o ops, key, signers string) {
	o = pinned(t, uptime(approved))
	key, signers = o.SSHKey("ada")
	o.Run("sign", "--lock", "team.lock", "--key", key).Want(0, "1 pin of 1 server", "team.lock.sig")
	return o, key, signers
}

func TestTheGuardRefusesAnEditedOrUnsignedLockAndSaysWhy(t *testing.T) {
	o, _, signers := signed(t)
	client := o.guard("claude-code", "--signers", signers)
	wantCall := func(answer string) {
		t.Helper()
		if text, _ := client.Call("get_uptime"); !strings.Contains(text, answer) {
			t.Fatalf("the call gave %q, want %q", text, answer)
		}
	}
	check := o.server.After("check", "--lock", "team.lock", "--server", "ops", "--signers", signers)
	wantCall("ran get_uptime")
	o.Run(check...).Want(0)

	text := o.Read("team.lock")
	o.Write("team.lock", strings.Replace(text, "sha256-", "sha257-", 1))
	wantCall("edited after it was signed")
	o.Run(check...).Want(2, "edited after it was signed")

	o.Write("team.lock", text)
	wantCall("ran get_uptime")
	testkit.Check(t, os.Remove(o.Path("team.lock.sig")))
	wantCall("its signature is missing")
	o.Run(check...).Want(2, "its signature is missing")
	want(t, "tools listed", len(client.List("tools/list")), 0)
	want(t, "calls that reached the server", len(o.server.Calls()), 2)
	client.Close()
	o.Run("log").Want(0, "you signed", "since the lock could not be used").Without("appeared")
}

func TestDecideSignsAsItSaves(t *testing.T) {
	o, key, signers := signed(t)
	o.lists(uptime(reworded))
	before := o.Read("team.lock")
	other := o.Server(mock.Script{})
	o.Run(other.After("pin", "--lock", "unsigned.lock")...).Want(0)
	other.Set(mock.Script{Tools: []string{uptime(approved)}})
	o.Run(other.After("check", "--lock", "unsigned.lock")...).Want(1)
	o.decide("t").Want(2, "Trusted default.get_uptime", "pass --key")
	want(t, "the lock", o.Read("team.lock"), before)

	o.Terminal("decide", "--terminal", "--lock", "team.lock", "--key", key, "--signers", signers).
		Expect("signed with SHA256:").Expect(prompt).Type("t\n").Wait().Want(0)
	want(t, "the call ran", o.calls("get_uptime", "--signers", signers), true)

	// With no flags, it finds the key that signed last.
	o.Write("~/.ssh/id_ed25519", o.Read(key))
	o.Write("~/.ssh/id_ed25519.pub", o.Read(key+".pub"))
	o.lists(uptime("Third."))
	o.decide("t").Want(0)
	want(t, "the call ran", o.calls("get_uptime", "--signers", signers), true)
}

func TestAnUpdateWithNoKeyWaitsForASigner(t *testing.T) {
	o, key, signers := signed(t)
	o.server.Set(mock.Script{Tools: []string{uptime(reworded)}})
	o.Run(o.server.After("pin", "--lock", "team.lock", "--server", "ops", "--update")...).Want(0, "no longer matches")
	want(t, "the call ran", o.calls("get_uptime", "--signers", signers), false)
	o.Run("sign", "--lock", "team.lock", "--key", key).Want(0)
	want(t, "the call ran", o.calls("get_uptime", "--signers", signers), true)
}

func TestSignRefuses(t *testing.T) {
	o, key, signers := signed(t)
	otherKey, _ := o.SSHKey("bob")
	before := o.Read("team.lock") + o.Read("team.lock.sig")
	o.Run("sign", "--lock", "team.lock", "--key", key).Want(0, "already")
	o.Run("sign", "--lock", "team.lock").Want(2, "--key")
	o.Run("sign", "--lock", "none.lock", "--key", key).Want(2, "there is no lock")
	o.Run("sign", "--lock", "team.lock", "--key", "team.lock").Want(2, "not an SSH key")
	o.Run("sign", "--lock", "team.lock", "--key", otherKey, "--signers", signers).Want(2, "not in the signers file")
	o.Write("~/.mcptack/lock.json", o.Read("team.lock"))
	o.Run("sign", "--key", key).Want(2, "needs a person")
	o.Vars["CLAUDECODE"] = "1"
	o.Run("sign", "--lock", "team.lock", "--key", otherKey).Want(2, "agent's shell")
	want(t, "the lock and its signature", o.Read("team.lock")+o.Read("team.lock.sig"), before)
}

func TestSignShowsEditsMadeBehindAPersonsBack(t *testing.T) {
	o, key, _ := signed(t)
	const personal = "~/.mcptack/lock.json"
	o.Write(personal, o.Read("team.lock"))
	o.Terminal("sign", "--key", key).Wait().Want(0)
	signature := o.Read(personal + ".sig")

	o.Write(personal, strings.Replace(o.Read(personal), approved, reworded, 1))
	o.Terminal("sign", "--key", key).Expect(reworded).Expect("Sign these edits?").
		Type("\n").Wait().Want(2, "not signed")
	want(t, "the signature", o.Read(personal+".sig"), signature)
	o.Terminal("sign", "--key", key).Expect("Sign these edits?").Type("y\n").Wait().Want(0, "Signed")
}

func TestTheHookAcceptsOnlyASignedLock(t *testing.T) {
	o, _, signers := signed(t)
	hook := func() testkit.Result {
		input := `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__get_uptime","tool_input":{}}`
		return o.Finish(o.Command("hook", "claude", "--lock", o.Path("team.lock"), "--signers", signers), input)
	}
	hook().Want(0).Without("refused")
	o.Write("team.lock", o.Read("team.lock")+" ")
	result := hook()
	result.Want(result.Code, "refused", "edited after it was signed")
}
