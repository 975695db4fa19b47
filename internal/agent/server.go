package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Scope says for whom an entry applies.
type Scope string

// The scopes.
const (
	User    Scope = "user"    // everywhere, for one person
	Project Scope = "project" // from a file in the project, which a repository may bring
	Local   Scope = "local"   // in one project, from the person's own settings
	Plugin  Scope = "plugin"  // from a plugin or extension, whose files are not the person's to edit
	Managed Scope = "managed" // from an administrator's file, which is not the person's to edit either
)

// IsOwn reports whether the person wrote the scope's entries, and not a repository or a plugin.
func (s Scope) IsOwn() bool { return s == User || s == Local }

// Rank orders the scopes from the one that is most the person's own to the one that is least.
func (s Scope) Rank() int { return slices.Index([]Scope{User, Local, Managed, Project, Plugin}, s) }

// Server is one entry in an agent's settings. Placeholders are as written, and
// "cmd /c" and our own guard are looked through. Args, Env, URL and Headers may
// hold secrets: show Launch or Redacted instead.
type Server struct {
	Name    string
	Agent   string // an Agent's ID, or "other"
	Scope   Scope
	Project string // the folder that a Project or Local entry belongs to
	File    string
	Line    int

	Transport transport.Kind
	Command   string
	Args      []string
	Env       map[string]string
	PassEnv   []string // variables that the agent hands on from its own environment
	EnvFile   string
	Cwd       string
	URL       string
	Headers   map[string]string
	// HeadersHelper is a shell command that the agent runs to get more headers.
	HeadersHelper string

	Disabled     bool
	Untrusted    bool          // the agent ignores its file until the person trusts the project
	Unapproved   bool          // the agent would ask first, or its settings here don't switch its plugin on
	StartTimeout time.Duration // zero if the entry sets none
	Guarded      bool
	Guard        *Wrapper // the guard's own settings, if Guarded
	// Forbidden says why a policy keeps the agent from loading the entry as it stands, and is "" if none does.
	Forbidden string
	// ReplacedBy is a file whose entry of the same name outranks it in every folder, if its agent obeys that file.
	ReplacedBy string
	// IgnoredSwitch is a key that seems to switch it off, and that its agent pays no heed to.
	IgnoredSwitch string
	// Fixed says why mcptack cannot edit the entry where it stands, and is "" if it can.
	Fixed string
	// Base is set if it only adds variables or a folder to another entry, whose command line and guard it runs.
	Base *Server
	// Clash says why its agent cannot start it here: see LayersAgainst.
	Clash string
	// Override is set if its guard is one. HidesGuard is then set if a team has given the entry a guard too.
	Override   *Override
	HidesGuard bool

	// Entry is the entry as parsed and merged, for settings that have no field here. Path is where it stands in File.
	Entry *configtree.Node
	Path  []string
	stack stack // empty unless its agent merges entries

	written        []string          // the command line with nothing looked through
	shell          []string          // the "cmd /c" that was looked through
	transportSaid  bool              // the entry names its transport
	envHeaders     map[string]string // header name to the variable that the agent takes it from
	headerOf       map[string]string // in a guarded entry, the header that each of its own variables holds
	literalHeaders []string          // in a guarded entry, the headers on the command line
	bearerVar      string            // the variable that holds a bearer token
	urlVar         string            // the variable that holds the URL
	variables      map[string]string // placeholders of the plugin that brought the entry
	exported       []string          // those that the agent also sets for its server, as KEY=VALUE
	policy         *configtree.Node  // the person's own settings for a plugin's server
	policyPath     []string          // where Codex keeps those
	options        map[string]string // the values of its plugin's options, by the names that placeholders use
	optionNames    []string          // the options that Gemini CLI also sets as variables
	handed         *Server           // see handedByOpenCode
	hasRival       bool              // see HasRival
	defaultCwd     string            // where its plugin starts it
	workspace      string            // what ${workspaceFolder} means, if not the working folder
	home           string            // the home folder of the person who reads the entry
	readOn         *Machine          // nil for an entry that was not read from a file

	needsSecretOption bool // the agent keeps one of its plugin's options among its credentials
}

// Problem is a file or an entry that could not be read.
type Problem struct {
	Agent   string
	File    string
	Line    int    // zero if the whole file is at fault
	Server  string // "" if the whole file is at fault
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Inventory is what was found in one file or on a whole machine.
type Inventory struct {
	Servers  []*Server
	Problems []Problem
	// Overrides are all in the person's settings, whether or not they stand for one of Servers.
	Overrides []*Override
	// Files are all the paths that were tried, missing ones and listed folders
	// included: while none of them changes, neither does the inventory.
	Files []string
}
