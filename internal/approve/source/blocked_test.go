package source_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// started is what a guard is given: a command line or a URL with a header, variables, and a folder below the project.
type started struct{ line, env, dir string }

// launchEdit is an entry as it was approved and as it was kept blocked, with the process that each starts.
// $WORK stands for the project's folder.
type launchEdit struct {
	name                  string
	approved, blocked     string
	asApproved, asBlocked started
	// needsText is set if the digest alone cannot tell the blocked process, and needsEntry if its text cannot either.
	needsText, needsEntry bool
}

const (
	onDocs    = `"command":"srv","args":["/docs"]`
	madeUpKey = "q7Hs82kLm09xVbn4Tt"
)

var docs = started{line: "srv /docs"}

var launchEdits = []launchEdit{
	{name: "an argument", approved: onDocs, blocked: `"command":"srv","args":["/"]`,
		asApproved: docs, asBlocked: started{line: "srv /"}},
	{name: "cmd /c", approved: onDocs, blocked: `"command":"cmd","args":["/c","npx.cmd","-y","srv","/"]`,
		asApproved: docs, asBlocked: started{line: "cmd /c npx.cmd -y srv /"}},
	{name: "an argument beside a secret", approved: onDocs,
		blocked:    `"command":"srv","args":["--token","` + madeUpKey + `","/"]`,
		asApproved: docs, asBlocked: started{line: "srv --token another0ne9Zx8Yw7 /"}},
	{name: "a placeholder", needsText: true,
		approved: `"command":"srv","args":["${env:DOCS}"]`, blocked: `"command":"srv","args":["${env:ALL}"]`,
		asApproved: started{line: "srv /docs", env: "DOCS=/docs ALL=/"},
		asBlocked:  started{line: "srv /", env: "DOCS=/docs ALL=/"}},
	{name: "a placeholder that the agent does not hand on", needsText: true,
		approved: onDocs, blocked: `"command":"srv","args":["${env:ALL}"]`,
		asApproved: docs, asBlocked: started{line: "srv /"}},
	{name: "a folder in place of a placeholder",
		approved: `"command":"srv","args":["${workspaceFolder}"]`, blocked: `"command":"srv","args":["/"]`,
		asApproved: started{line: "srv $WORK"}, asBlocked: started{line: "srv /"}},
	{name: "a variable's value", needsText: true,
		approved: onDocs + `,"env":{"MODE":"read"}`, blocked: onDocs + `,"env":{"MODE":"write"}`,
		asApproved: started{line: docs.line, env: "MODE=read"}, asBlocked: started{line: docs.line, env: "MODE=write"}},
	{name: "one more variable", needsText: true,
		approved:   onDocs + `,"env":{"API_KEY":"` + madeUpKey + `"}`,
		blocked:    onDocs + `,"env":{"API_KEY":"` + madeUpKey + `","NODE_OPTIONS":"--inspect"}`,
		asApproved: started{line: docs.line, env: "API_KEY=" + madeUpKey},
		asBlocked:  started{line: docs.line, env: "API_KEY=" + madeUpKey + " NODE_OPTIONS=--inspect"}},
	{name: "one variable fewer", approved: onDocs + `,"env":{"READ_ONLY":"true"}`, blocked: onDocs,
		asApproved: started{line: docs.line, env: "READ_ONLY=true"}, asBlocked: docs},
	{name: "a credential", needsText: true,
		approved: onDocs, blocked: onDocs + `,"env":{"API_KEY":"` + madeUpKey + `"}`,
		asApproved: docs, asBlocked: started{line: docs.line, env: "API_KEY=" + madeUpKey}},
	{name: "a variable that adds to itself", needsText: true,
		approved: onDocs, blocked: onDocs + `,"env":{"PATH":"/tmp:${env:PATH}"}`,
		asApproved: started{line: docs.line, env: "PATH=/bin"},
		asBlocked:  started{line: docs.line, env: "PATH=/tmp:/bin"}},
	{name: "an argument, in an agent that adds to PATH", needsEntry: true,
		approved: onDocs + `,"env":{"PATH":"/bin"}`, blocked: `"command":"srv","args":["/"],"env":{"PATH":"/bin"}`,
		asApproved: started{line: docs.line, env: "PATH=/x:/bin"},
		asBlocked:  started{line: "srv /", env: "PATH=/x:/bin"}},
	{name: "a folder", needsText: true, approved: onDocs, blocked: onDocs + `,"cwd":"$WORK/sub"`,
		asApproved: docs, asBlocked: started{line: docs.line, dir: "sub"}},
	{name: "a relative folder", needsText: true, approved: onDocs, blocked: onDocs + `,"cwd":"sub"`,
		asApproved: docs, asBlocked: started{line: docs.line, dir: "sub"}},
	{name: "no folder", approved: onDocs + `,"cwd":"$WORK/sub"`, blocked: onDocs,
		asApproved: started{line: docs.line, dir: "sub"}, asBlocked: docs},
	{name: "a file of variables", needsText: true, approved: onDocs, blocked: onDocs + `,"envFile":"$WORK/sub/vars"`,
		asApproved: docs, asBlocked: started{line: docs.line, env: "MODE=write"}},
	{name: "a URL", approved: `"url":"https://a.example/mcp"`, blocked: `"url":"https://b.example/mcp"`,
		asApproved: started{line: "https://a.example/mcp"}, asBlocked: started{line: "https://b.example/mcp"}},
	{name: "a header",
		approved:   `"url":"https://a.example/mcp","headers":{"X-Toolsets":"read"}`,
		blocked:    `"url":"https://a.example/mcp","headers":{"X-Toolsets":"all"}`,
		asApproved: started{line: "https://a.example/mcp X-Toolsets read"},
		asBlocked:  started{line: "https://a.example/mcp X-Toolsets all"}},
}

// blockedWorld has the pins of one launchEdit. The agents in it read placeholders and folders alike.
type blockedWorld struct {
	*testkit.Env
	home store.Home
	pins *lock.Server
}

const userSettings, projectSettings = "~/.cursor/mcp.json", ".vscode/mcp.json"

func (w blockedWorld) machine() *agent.Machine {
	return &agent.Machine{Home: w.Home, Dir: w.Dir, OS: "linux"}
}

func (w blockedWorld) entry(file, members string) *agent.Server {
	table := map[string]string{userSettings: "mcpServers", projectSettings: "servers"}[file]
	text := `{"` + table + `":{"ops":{` + strings.ReplaceAll(members, "$WORK", w.Dir) + `}}}`
	return w.machine().ReadText(w.Path(file), []byte(text)).Servers[0]
}

// install writes the entry with a guard in front of it.
func (w blockedWorld) install(file, members string) {
	entry := w.entry(file, members)
	table := entry.Path[0]
	text := `{"` + table + `":{"ops":{` + strings.ReplaceAll(members, "$WORK", w.Dir) + `}}}`
	document, err := configtree.Parse([]byte(text), configtree.JSON)
	testkit.Check(w.T, err)
	edits, err := entry.Wrap(agent.Wrapper{Binary: "mcptack", Key: "ops"})
	testkit.Check(w.T, err)
	edited, err := document.Apply(edits)
	testkit.Check(w.T, err)
	w.Write(file, string(edited.Text))
}

func (w blockedWorld) isBlocked(as started) bool {
	words := strings.Fields(strings.ReplaceAll(as.line, "$WORK", w.Dir))
	process := agent.Process{Endpoint: transport.Endpoint{Command: words[0], Args: words[1:]}, Machine: w.machine()}
	if strings.HasPrefix(as.line, "https:") {
		process.Endpoint = transport.Endpoint{URL: words[0], Header: http.Header{}}
		if len(words) > 1 {
			process.Endpoint.Header.Set(words[1], words[2])
		}
	}
	process.Machine.Env, process.Machine.Dir = strings.Fields(as.env), w.Path(cmp.Or(as.dir, "."))
	return source.Guarded{Process: process, Home: w.home, Lock: w.home.PersonalLock(), Key: "ops"}.IsKeptBlocked(w.pins)
}

func newBlockedWorld(t *testing.T, edit launchEdit, keepsText bool) blockedWorld {
	env := testkit.New(t)
	w := blockedWorld{env, store.Home{Dir: env.Path("~/.mcptack")}, &lock.Server{Scope: "project:" + env.Dir}}
	w.Write("sub/vars", "MODE=write\n")
	testkit.Check(t, w.pins.Approve(w.entry(userSettings, edit.approved).Launch()))
	blocked := w.entry(userSettings, edit.blocked).Launch()
	w.pins.Reject(blocked)
	if keepsText {
		testkit.Check(t, w.home.KeepDecided(&blocked))
	}
	return w
}

func TestAGuardTellsALaunchThatWasKeptBlockedFromTheApprovedOne(t *testing.T) {
	for _, edit := range launchEdits {
		for name, where := range map[string]struct {
			approvedIn, blockedIn string
			keepsText             bool
		}{
			"the only entry":           {blockedIn: userSettings},
			"beside a project's entry": {approvedIn: projectSettings, blockedIn: userSettings},
			"a project's entry":        {approvedIn: userSettings, blockedIn: projectSettings, keepsText: true},
			"typed by hand":            {keepsText: true},
			"typed by a teammate":      {},
		} {
			t.Run(edit.name+", "+name, func(t *testing.T) {
				w := newBlockedWorld(t, edit, where.keepsText)
				if where.approvedIn != "" {
					w.install(where.approvedIn, edit.approved)
				}
				if where.blockedIn != "" {
					w.install(where.blockedIn, edit.blocked)
				}
				canTell := where.blockedIn != "" || !edit.needsEntry && (where.keepsText || !edit.needsText)
				if canTell && !w.isBlocked(edit.asBlocked) {
					t.Error("the blocked launch starts")
				}
				if (where.approvedIn != "" || !edit.needsEntry) && w.isBlocked(edit.asApproved) {
					t.Error("the approved launch does not start")
				}
				if w.isBlocked(started{line: "other /undecided"}) {
					t.Error("an undecided launch does not start")
				}
			})
		}
	}
}

func TestAnEntryThatWasPutBackOrEditedAgainStarts(t *testing.T) {
	for name, c := range map[string]struct {
		blocked, now string
		as           started
	}{
		"the agent has that credential itself": {
			onDocs + `,"env":{"API_KEY":"` + madeUpKey + `"}`, onDocs,
			started{line: docs.line, env: "API_KEY=" + madeUpKey},
		},
		"the agent has that variable itself": {
			onDocs + `,"env":{"REGION":"${env:REGION}"}`, onDocs, started{line: docs.line, env: "REGION=eu"},
		},
		"the blocked argument could be any": {
			`"command":"srv","args":["${input:folder}"]`, `"command":"srv","args":["/new"]`, started{line: "srv /new"},
		},
		"the blocked line has a variable more": {
			`"command":"srv","args":["/"]`, `"command":"srv","args":["/"],"env":{"READ_ONLY":"true"}`,
			started{line: "srv /", env: "READ_ONLY=true"},
		},
	} {
		w := newBlockedWorld(t, launchEdit{approved: onDocs, blocked: c.blocked}, true)
		w.install(userSettings, c.now)
		if w.isBlocked(c.as) {
			t.Errorf("%s: it does not start", name)
		}
	}
}
