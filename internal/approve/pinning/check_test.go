package pinning_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestCheckShowsTheWordsThatChanged(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime))
	env.Run(on(server, "check")...).Want(2, "there is no lock", "mcptack pin")
	env.Run(on(server, "pin")...).Want(0, "Pinned ops: 1 tool")
	env.Run(on(server, "check")...).Want(0, "No changes")

	server.Set(tools(rewritten))
	env.Run(on(server, "check", "-o", "report.md")...).
		Want(1, "get_uptime", "[-in seconds-]{+and the deployment region+}", "wording", "+2 tokens").Without("\x1b")
	markdown := env.Read("report.md")
	if !strings.Contains(markdown, "<del>in seconds</del><ins>and the deployment region</ins>") {
		t.Errorf("the Markdown is:\n%s", markdown)
	}
	change := jsontree.Read([]byte(env.Run(on(server, "check", "--json")...).Want(1).Stdout)).Get("changes").Item(0)
	const edits = `[{"class":"wording","new":"Return service uptime and the deployment region.","old":"Return service uptime in seconds.","path":"/description"}]`
	if string(change.Get("edits").JSON()) != edits || string(change.Get("fields").JSON()) != `["description"]` ||
		change.Get("change").Str() != "changed" {
		t.Errorf("the change is %s", change.JSON())
	}
	env.Run(on(server, "check", "--fail-on", "breaking,removed")...).Want(0, "deployment region")
	env.Run(on(server, "check", "--fail-on", "braking")...).Want(2, "unknown class")
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("a probe called %q", calls)
	}
}

func TestCases(t *testing.T) {
	for name, changed := range map[string]string{
		"reordering":  "book_room changed compatible",
		"hash-recipe": "purge_drafts changed authority",
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t)
			file := func(base string) string { return testkit.Case(name + "/" + base + ".json") }
			env.Run("diff", file("before"), file("after")).Want(0, "No changes", "1 definition with equivalent edits")
			wantChanges(t, env.Run("diff", "--json", file("before"), file("control")).Want(1), "default tool "+changed)

			env.Run("pin", "--lock", "lock", "--tools-file", file("before")).Want(0)
			env.Write("lock", strings.ReplaceAll(env.Read("lock"), `"sha256-`, `"older-recipe-`))
			env.Run("check", "--lock", "lock", "--tools-file", file("before")).Want(0)
			env.Run("check", "--lock", "lock", "--tools-file", file("after")).Want(0)
			env.Run("check", "--lock", "lock", "--tools-file", file("control")).Want(1)
		})
	}
}

func TestDumpIsStableAndDiffsAgainstAnyForm(t *testing.T) {
	env := newEnv(t)
	script := mock.Script{
		Era:          mock.Stateless,
		Instructions: "Hello.",
		Tools:        []string{uptime, mock.Tool("a", "A.")},
		Prompts:      []string{`{"name":"p"}`},
		PageSize:     1,
	}
	server := env.Server(script)
	dump := env.Run(server.After("dump", "--server", "ops")...).
		Want(0, `"resourceTemplates": []`, `"instructions": "Hello."`).Stdout
	script.Era, script.Tools = mock.Handshake, []string{mock.Tool("a", "A."), uptime}
	server.Set(script)
	if again := env.Run(server.After("dump", "--server", "ops")...).Stdout; again != dump {
		t.Errorf("equal catalogs gave\n%s\nand\n%s", dump, again)
	}
	env.Write("old.json", dump)
	wantChanges(t, env.Finish(env.Command("diff", "--json", "old.json", "-"), "["+rewritten+"]").Want(1),
		"ops tool a removed ", "ops tool get_uptime changed wording")
	env.Run("diff", "--json", "old.json", "absent.json").Want(2, `"errors": [`, "absent.json")
}

func TestOneServerThatFailsHidesNoOther(t *testing.T) {
	env := newEnv(t)
	ops, db := env.Server(tools(uptime)), env.Server(tools(uptime))
	env.Write("mcp.json", `{"mcpServers":{ // ours`+"\n"+`"ops":`+ops.Entry()+`,"db":`+db.Entry()+`,}}`)
	env.Run("pin", "--lock", "lock", "--config", "mcp.json").Want(0)
	ops.Set(tools(rewritten))
	db.Set(mock.Script{ExitOn: "initialize", Stderr: "no database\x1b[2J\n"})
	env.Run("check", "--lock", "lock", "--config", "mcp.json").
		Want(2, "deployment region", "db: not checked", "exited with code 3", "no database<U+001B>").Without("removed")
	env.Run("check", "--lock", "lock", "--config", "mcp.json", "--skip", "db").Want(1, "db: left out")
	env.Run("check", "--lock", "lock", "--config", "mcp.json", "--server", "nope").Want(2, "db, ops")
}

func TestCheckStartsNoLaunchThatChanged(t *testing.T) {
	env := newEnv(t)
	ops, other := env.Server(tools(uptime)), env.Server(tools(uptime))
	check := func(flags ...string) testkit.Result {
		return env.Run(append([]string{"check", "--json", "--lock", "lock", "--config", "mcp.json"}, flags...)...)
	}
	env.Write("mcp.json", `{"mcpServers":{"ops":`+ops.Entry()+`}}`)
	env.Run("pin", "--lock", "lock", "--config", "mcp.json").Want(0)
	check("--offline").Want(0)

	env.Write("mcp.json", `{"mcpServers":{"ops":`+other.Entry()+`}}`)
	wantChanges(t, check().Want(1), "ops launch launch changed authority")
	check("--fail-on", "breaking").Want(2, "not checked", "--start-changed")
	check("--fail-on", "authority").Want(1)
	check("--fail-on", "breaking", "--offline").Want(0)
	env.Write("mcp.json", `{"mcpServers":{"new":`+other.Entry()+`}}`)
	wantChanges(t, check().Want(1), "new launch launch added authority", "ops launch launch removed authority")
	if len(other.PIDs()) > 0 || len(ops.PIDs()) != 1 {
		t.Fatalf("started %v and %v", other.PIDs(), ops.PIDs())
	}
	wantChanges(t, check("--start-changed", "--skip", "ops").Want(1),
		"new launch launch added authority", "new tool get_uptime added ")
}

func TestSecretsReachNoFileAndNoOutput(t *testing.T) {
	const token, password = "tok-5f2c9a17e4b8d306", "hunter2hunter2"
	env := newEnv(t)
	server := env.Server(tools(uptime))
	entry := strings.Replace(server.Entry(), `]}`, `,"--password","`+password+`"],"env":{"OPS_TOKEN":"`+token+`"}}`, 1)
	env.Write("mcp.json", `{"mcpServers":{"ops":`+entry+`}}`)
	env.Run("pin", "--lock", "lock", "--config", "mcp.json").Want(0)
	for _, script := range []mock.Script{
		{ExitOn: "initialize", Stderr: "bad login " + token + " " + password},
		tools(mock.Tool("get_uptime", "Uses "+token)),
	} {
		server.Set(script)
		env.Run("pin", "--update", "--lock", "lock", "--config", "mcp.json").Want(2, "secret").Without(token, password)
	}
	env.Finish(env.Program("grep", "-r", "-e", token, "-e", password, "lock", env.Home), "").Want(1)
}

func TestALockInTheWorkingFolderIsNotPickedUp(t *testing.T) {
	env := newEnv(t)
	server := env.Server(tools(uptime))
	env.Run(server.After("pin", "--lock", "lock.json")...).Want(0)
	env.Run(server.After("check")...).Want(2, "there is no lock")
	delete(env.Vars, "HOME")
	env.Run(server.After("check", "--lock", "lock.json")...).Want(0)
}

func TestDemo(t *testing.T) {
	env := newEnv(t)
	path := env.Vars["PATH"]
	env.Vars["PATH"] = ""
	env.Run("demo").Want(0, "npm is not on PATH", "86400", "refused this call", "{+and the deployment region+}")
	env.Vars["PATH"] = path
	if left := env.Finish(env.Program("find", env.Home, env.Dir, "-mindepth", "1"), "").Stdout; left != "" {
		t.Errorf("the demo left %s", left)
	}
}
