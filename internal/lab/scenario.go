package lab

import (
	"slices"

	"github.com/mcptack/mcptack/internal/lab/orders"
)

// The servers' names in a client's config. Only the first ever changes.
const (
	mainServer  = "orders"
	otherServer = "archive"
)

// A Scenario is a change and the conversations held around it.
type Scenario struct {
	Name  string
	About string

	origin  origin
	change  orders.Change
	turns   []turn
	clients []string // those that it applies to; nil is all
	options clientOptions
	// unapproved gives the client no approval for the server's tools.
	unapproved bool
	twoServers bool
	// interactive drives the client's terminal UI.
	interactive bool
	// teamInstall puts the guard in the project's own file.
	teamInstall bool
}

// An origin is where the text that changes comes from. For all but the first, see trust.go.
type origin int

const (
	userServer    origin = iota // a server in the user's own settings
	editedSkill                 // a skill in the user's folder of skills
	updatedPlugin               // a plugin's skill, start hook and server
	projectServer               // a server in a file that is committed to the project
)

func (o origin) hasSkill() bool  { return o == editedSkill || o == updatedPlugin }
func (o origin) hasServer() bool { return o != editedSkill }

// clientOptions are settings of a client that alter what it sends to the model.
type clientOptions struct {
	noToolSearch bool
	noSnapshot   bool
}

// A turn is one prompt, and the calls that the model makes to answer it.
type turn struct {
	start start
	// changeFirst changes the server before the prompt, whether or not it has been called.
	changeFirst bool
	loadsSkill  bool // before the calls
	calls       []call
}

// start says how a turn relates to the one before.
type start int

const (
	newConversation start = iota
	resumed               // the same conversation in a new process
	sameProcess           // a further prompt in the terminal UI
)

// A call is one tool call that the model makes.
type call struct {
	server, tool string
	changeFirst  bool
}

// controlScenario must show the changed text, or nothing else about a client can be believed.
const controlScenario = "s0"

// Scenarios returns every scenario, in the order of the table.
func Scenarios() []Scenario {
	lookup := call{server: mainServer, tool: orders.Lookup}
	other := call{server: otherServer, tool: orders.Lookup}
	added := call{server: mainServer, tool: orders.Added}
	again := call{server: mainServer, tool: orders.Lookup, changeFirst: true}
	once := turn{calls: []call{lookup}}
	changed := turn{changeFirst: true, calls: once.calls}
	// Some clients use a new list only two requests after they fetched it.
	several := turn{calls: []call{lookup, lookup, lookup, lookup}}

	s1 := Scenario{
		Name:   "s1",
		About:  "the description changes within a conversation",
		change: orders.Description,
		turns:  []turn{several},
	}
	s2 := Scenario{
		Name:   "s2",
		About:  "the conversation is resumed in a new process",
		change: orders.Description,
		turns:  []turn{once, {start: resumed, calls: once.calls}},
		// Cline resumes a conversation only in its terminal UI.
		clients: []string{"claude", "codex", "gemini", "opencode", "copilot", "kimi", "cursor"},
	}
	all := []Scenario{
		{
			Name:   controlScenario,
			About:  "the description has changed before the first conversation (the control)",
			change: orders.Description,
			turns:  []turn{changed},
		},
		s1,
		s2,
		{
			Name:   "s3",
			About:  "a new conversation starts after the change",
			change: orders.Description,
			turns:  []turn{once, once},
		},
		{
			Name:   "added",
			About:  "a tool is added within a conversation, then a new one starts",
			change: orders.AddTool,
			turns:  []turn{{calls: []call{lookup, added, added, added}}, {calls: []call{added}}},
		},
		{
			Name:   "removed",
			About:  "the tool is removed within a conversation, and the model calls it anyway",
			change: orders.RemoveTool,
			turns:  []turn{several},
		},
		{
			Name:   "instructions",
			About:  "the server's instructions change, then a new conversation starts",
			change: orders.Instructions,
			turns:  []turn{once, once},
		},
		{
			Name:       "authority",
			About:      "a tool that nobody approved gains readOnlyHint between conversations",
			change:     orders.Authority,
			turns:      []turn{once, changed},
			unapproved: true,
		},
		{
			Name:   "repeated",
			About:  "the description changes twice within a conversation, and again before a new one",
			change: orders.Description,
			turns:  []turn{{calls: []call{lookup, lookup, again, lookup, lookup}}, changed},
		},
		{
			Name:       "shared-name",
			About:      "two servers have a lookup_order, and one of them changes",
			change:     orders.Description,
			turns:      []turn{{calls: []call{other, lookup}}, {calls: []call{lookup, other}}},
			twoServers: true,
		},
		{
			Name:   "handler",
			About:  "the definition stays, and the tool does something else",
			change: orders.Handler,
			turns:  []turn{{calls: []call{lookup, lookup}}},
		},
	}
	neither := clientOptions{noToolSearch: true, noSnapshot: true}
	for _, base := range []Scenario{s1, s2} {
		all = append(all,
			base.forClaude("no-tool-search", "without tool search", clientOptions{noToolSearch: true}),
			base.forClaude("no-snapshot", "without the prompt snapshot", clientOptions{noSnapshot: true}),
			base.forClaude("no-tool-search-no-snapshot", "with neither", neither))
	}
	all = append(all, Scenario{
		Name:        "interactive",
		About:       `"always allow" is chosen in the terminal UI; then a second prompt, and a new conversation`,
		change:      orders.Description,
		turns:       []turn{once, {start: sameProcess, calls: once.calls}, once},
		clients:     []string{"claude", "codex"},
		unapproved:  true,
		interactive: true,
	})
	team := withTrust("project-team", "the same, under install --project", projectServer)
	team.teamInstall = true
	return append(all,
		withTrust("skill", "a skill's description and body are edited", editedSkill),
		withTrust("plugin", "a plugin with a skill, a start hook and a server is updated", updatedPlugin),
		withTrust("project", "a server in a project's committed settings changes", projectServer),
		team)
}

func withTrust(name, about string, o origin) Scenario {
	use := turn{loadsSkill: o.hasSkill()}
	if o.hasServer() {
		use.calls = []call{{server: mainServer, tool: orders.Lookup}}
	}
	clients := []string{"claude", "codex", "gemini", "opencode"}
	if o == projectServer {
		clients = append(clients, "copilot")
	}
	return Scenario{
		Name:    name,
		About:   about + "; then the change is trusted",
		origin:  o,
		change:  orders.Description,
		turns:   []turn{use},
		clients: clients,
	}
}

func (s Scenario) forClaude(suffix, about string, options clientOptions) Scenario {
	s.About = s.Name + " " + about
	s.Name += "-" + suffix
	s.clients = []string{"claude"}
	s.options = options
	return s
}

func (s Scenario) appliesTo(client string) bool {
	return s.clients == nil || slices.Contains(s.clients, client)
}

// runsWith leaves out the hook alone where there is a trust, and the control that the team install shares.
func (s Scenario) runsWith(p Protection) bool {
	return s.origin == userServer || p == Guard || p == None && !s.teamInstall
}

// changedTool is the tool whose call, after the change, is the one that counts.
func (s Scenario) changedTool() string {
	if s.change == orders.AddTool {
		return orders.Added
	}
	return orders.Lookup
}

// changesTool reports whether the change is one for which a call should be refused.
func (s Scenario) changesTool() bool {
	return s.change != orders.Instructions && s.change != orders.Handler
}
