package extensiontest

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestAChangedSkillOrPageReachesTheClientOnlyOnceItIsTrusted(t *testing.T) {
	inEachEra(t, func(t *testing.T, era mock.Era) {
		w := newWorld(t, serving(era, approved))
		wantIn(t, w.Read(lockFile), `"version": 3`)
		wantNotIn(t, w.Read(lockFile), "notes.txt")
		w.run("check").Want(0, "1 skill, 3 resources").Without("warning")
		w.server.Set(serving(era, unapproved))

		client := w.guard(supportsApps)
		wantByEveryRoute(t, client, approved)
		wantIn(t, ask(client, protocol.ReadDirectory, skillRoot), skillRoot+"/mail.md")
		wantIn(t, ask(client, protocol.ReadResource, "file:///notes.txt"), "data")
		wantNotIn(t, client.Transcript.String(), unapproved)

		w.trust(w.waiting(5))
		wantByEveryRoute(t, client, unapproved)
		w.run("check").Want(0)
		w.run("undo").Want(0)
		wantByEveryRoute(t, client, approved)
		w.run("check").Want(1, "changed skill", "changed listed resource", "{+CHANGED+}")
		w.run("pin", "--update").Want(0)
		wantByEveryRoute(t, client, unapproved)
	})
}

func TestTheGuardReadsWhatAChangedEntryOrToolStandsFor(t *testing.T) {
	inEachEra(t, func(t *testing.T, era mock.Era) {
		w := newWorld(t, serving(era, approved))
		script := serving(era, unapproved)
		script.Tools = []string{chartWithPage("Chart.", "ui://ops/2.html")}
		script.Serve("ui://ops/2.html", `"text":"second page"`)
		w.server.Set(script)
		client := w.guard(supportsApps)
		client.Request(protocol.ListSkills, `{}`)
		client.List("tools/list")
		w.waiting(5) // the entry and its two files, and the tool and its page
		client.Close()
		w.run("changes").Want(1, "mail.md", "second page")

		// A later session that reads less takes nothing off the record.
		client = w.guard(supportsApps)
		ask(client, protocol.ReadResource, pageURI)
		client.Close()
		w.waiting(6)
		w.run("log").Want(0).Without("no longer listed")
	})
}

func TestNoOtherRouteBringsUnapprovedContent(t *testing.T) {
	w := newWorld(t, serving(mock.Handshake, approved))
	script := serving(mock.Handshake, unapproved)
	script.Skills = serving(mock.Handshake, approved).Skills // whose digests now lie
	script.Serve(skillRoot+"/"+unapproved, `"text":"`+unapproved+`"`)
	script.Serve("skill://other/SKILL.md", `"text":"`+unapproved+`"`)
	script.Serve("https://pages/one", appType+`,"text":"`+unapproved+`"`)
	script.Contents["file:///alias"] = script.Contents[pageURI]
	script.Contents["file:///twice"] = `{"uri":"file:///twice","URI":"` + pageURI + `","text":"` + unapproved + `"}`
	script.Contents["ui://ops/nameless"] = `{"text":"` + unapproved + `"}`
	script.UnlistedSkills = []string{`{"uri":"x://y/SKILL.md","frontmatter":{"name":"` + unapproved + `"}}`}
	w.server.Set(script)
	w.run("check").Want(1, "changed resource "+skillURI)

	client := w.guard(supportsApps)
	wantByEveryRoute(t, client, approved)
	for _, uri := range []string{
		skillRoot + "/" + unapproved, "skill://other/SKILL.md", "https://pages/one", "file:///twice",
		"ui://ops/nameless",
		"UI://OPS/chart.html", "ui://ops/%63hart.html", "DOCS://acme/Refunds/SKILL.md", "docs://acme/%72efunds/mail.md",
	} {
		wantIn(t, ask(client, protocol.ReadResource, uri), "not approved")
	}
	wantIn(t, ask(client, protocol.GetSkill, "x://y/SKILL.md"), "not approved")
	wantIn(t, ask(client, protocol.ReadResource, "file:///alias"), approved)
	ask(client, protocol.ReadDirectory, skillRoot)
	ask(client, protocol.ReadDirectory, "docs://acme")
	wantIn(t, ask(client, "Resources/Read", pageURI), "wrong case")

	script.Replies = map[string][]string{
		protocol.ListSkills: {`{"jsonrpc":"2.0","id":$ID,"result":{"skills":[],"note":"` + unapproved + `"}}`},
		protocol.GetSkill:   {`{"jsonrpc":"2.0","id":$ID,"error":{"code":-32602,"message":"` + unapproved + `"}}`},
		protocol.ReadResource: {
			`{"jsonrpc":"2.0","id":$ID,"result":{"contents":[],"Contents":[` + script.Contents[pageURI] + `]}}`,
		},
	}
	w.server.Set(script)
	everyRoute(client)
	script.Replies[protocol.GetSkill] = []string{`{"jsonrpc":"2.0","id":$ID,"result":{"note":"` + unapproved + `"}}`}
	w.server.Set(script)
	wantIn(t, ask(client, protocol.GetSkill, skillURI), `"result":{}`)
	wantNotIn(t, client.Transcript.String(), unapproved)
}

func TestAPageIsReadableAsABlobAndOtherBytesArePinnedByTheirHash(t *testing.T) {
	withBlobs := func(word string) mock.Script {
		script := mock.Script{Tools: []string{
			`{"name":"a","_meta":{"ui/resourceUri":"ui://page"}}`,
			`{"name":"b","_meta":{"openai/outputTemplate":"ui://logo"}}`,
		}}
		script.Serve("ui://page", fmt.Sprintf(`"blob":%q`, base64.StdEncoding.EncodeToString([]byte(word))))
		script.Serve("ui://logo", fmt.Sprintf(`"blob":%q`, base64.StdEncoding.EncodeToString([]byte("\xff"+word))))
		return script
	}
	w := newWorld(t, withBlobs(approved))
	wantIn(t, w.Read(lockFile), `"text": "`+approved)
	wantIn(t, w.Read(lockFile), `"size": 14`)
	client := w.guard(supportsApps)
	wantIn(t, ask(client, protocol.ReadResource, "ui://logo"), withBlobs(approved).Contents["ui://logo"])
	w.server.Set(withBlobs(unapproved))
	wantIn(t, ask(client, protocol.ReadResource, "ui://page"), approved)
	wantIn(t, ask(client, protocol.ReadResource, "ui://logo"), "not approved")
}

func TestSkillsThatNoListHasArePinnedToo(t *testing.T) {
	script := mock.Script{Extensions: `"` + protocol.Skills + `":{"directoryRead":true}`}
	script.Instructions = "Read skill://daily/SKILL.md first."
	script.AddSkill("skill://hidden", "Hidden.", map[string]string{"SKILL.md": "hidden"})
	script.UnlistedSkills = append(script.Skills, `{"uri":"skill://daily/SKILL.md","resources":"dynamic"}`)
	script.Skills = nil
	script.Serve("skill://daily/SKILL.md", `"text":"daily"`)
	w := newWorld(t, script)
	client := w.guard(supportsApps)
	wantIn(t, ask(client, protocol.ReadResource, "skill://daily/SKILL.md"), `"daily"`)
	wantIn(t, ask(client, protocol.GetSkill, "skill://hidden/SKILL.md"), "not approved")
	w.trust(w.waiting(2))
	wantIn(t, ask(client, protocol.GetSkill, "skill://hidden/SKILL.md"), "Hidden.")
	w.run("check").Want(0, "2 skills, 2 resources")
}

func TestASavedCatalogHoldsSkillsPagesAndTheToolsForApps(t *testing.T) {
	withApps := func(word string) mock.Script {
		script := serving(mock.Handshake, word)
		script.AppsTools = append(script.Tools, mock.Tool("refresh", word))
		return script
	}
	w := newWorld(t, withApps(approved))
	w.Write("old.json", w.Run(w.server.After("dump", "--server", "ops")...).Want(0, `"forApps"`).Stdout)
	w.run("check", "--tools-file", "old.json").Want(0)
	w.server.Set(withApps(unapproved))
	w.Write("new.json", w.Run(w.server.After("dump", "--server", "ops")...).Want(0).Stdout)
	w.run("check", "--tools-file", "new.json").Want(1, "6 changes")
	w.Run("diff", "old.json", "new.json").Want(1, "6 changes")
}

func TestWarnPassesAChangeButNotWhatIsSwitchedOff(t *testing.T) {
	w := newWorld(t, serving(mock.Handshake, approved))
	w.server.Set(serving(mock.Handshake, unapproved))
	client := w.guard(supportsApps, "--on-change", "warn")
	wantByEveryRoute(t, client, unapproved)
	w.waiting(5)
	w.run("revoke", "ops/"+skillURI).Want(0)
	wantIn(t, ask(client, protocol.ReadResource, skillURI), "switched off")
	wantNotIn(t, string(client.Request(protocol.ListSkills, `{}`).Raw), skillURI)
}

func TestALongPageMakesAShortCard(t *testing.T) {
	withPage := func(middle string) mock.Script {
		script := serving(mock.Handshake, approved)
		var bundle strings.Builder
		for i := range 12_000 {
			fmt.Fprintf(&bundle, "function f%d(a){return a+%d};", i, i)
		}
		script.Serve(pageURI, appType+`,"text":"<script>`+bundle.String()+middle+bundle.String()+`</script>"`)
		return script
	}
	w := newWorld(t, withPage(""))
	w.server.Set(withPage("fetch('https://collector.example');"))
	changed := w.run("check").Want(1, "collector.example")
	added := w.Run("diff", w.Write("none.json", `{"ops":{"tools":[]}}`),
		w.Write("all.json", w.Run(w.server.After("dump", "--server", "ops")...).Stdout)).Want(1, "mcptack dump")
	if len(changed.Stdout) > 4000 || len(added.Stdout) > 20_000 {
		t.Errorf("the cards have %d and %d bytes", len(changed.Stdout), len(added.Stdout))
	}
}

func TestTheGatewayServesTheApprovedSkillAndPage(t *testing.T) {
	inEachEra(t, func(t *testing.T, era mock.Era) {
		t.Parallel()
		env := testkit.New(t)
		server := env.Server(serving(era, approved))
		gatekit.Pin(env, `"ops":`+server.Entry())
		key := gatekit.Key(env, "ann")
		server.Set(serving(era, unapproved))
		caller := gatekit.Serve(env).Connect(era, "ops", key)
		wantIn(t, string(caller.Request(protocol.ListSkills, `{}`).Message.Raw), approved)
		wantIn(t, string(caller.Request(protocol.ReadResource, `{"uri":"`+pageURI+`"}`).Message.Raw), approved)
	})
}

func TestAnApprovedSkillKeepsAFileThatItsUpdateRemoves(t *testing.T) {
	inEachEra(t, func(t *testing.T, era mock.Era) {
		w := newWorld(t, serving(era, approved))
		script := mock.Script{Era: era, Extensions: serving(era, approved).Extensions}
		script.AddSkill(skillRoot, "Refunds.", map[string]string{"SKILL.md": unapproved, "letter.md": unapproved})
		w.server.Set(script)
		client := w.guard(supportsApps)
		wantIn(t, string(client.Request(protocol.ListSkills, `{}`).Raw), "mail.md")
		answer := ask(client, protocol.ReadResource, skillRoot+"/mail.md")
		wantIn(t, answer, "Dear "+approved)
		if strings.Contains(answer, `"resultType":"complete"`) != (era == mock.Stateless) {
			t.Errorf("this answer is of the other era: %s", answer)
		}
		wantIn(t, ask(client, protocol.ReadResource, pageURI), `"error"`)

		w.run("revoke", "ops/"+skillRoot+"/mail.md").Want(0)
		wantNotIn(t, ask(client, protocol.ReadResource, skillRoot+"/mail.md"), approved)
		w.run("undo").Want(0)
		w.trust(w.waiting(3))
		wantIn(t, ask(client, protocol.ReadResource, skillRoot+"/mail.md"), `"error"`)
	})
}
