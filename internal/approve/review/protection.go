package review

// Protection is what mcptack status says, in its own words, for a screen that lays them out differently.
// Nothing in it is escaped, and commands stand in backticks.
type Protection struct {
	// Entries are those in the agents' settings. Unlisted are servers that have none, and need a word all the same.
	Entries, Unlisted []Claim
	Hooks             []Claim
	// Problems are about what could not be read or used, and Locks about the locks that could.
	Problems, Locks []Remark
	// Freezing tells of updates, and of the servers that are not frozen.
	Freezing []Remark
	Summary  string
}

// Claim is what is said of one entry, server or hook.
type Claim struct {
	Lock, Server string // the lock's id, and the key in it
	Agent        string
	// Entry is the entry's name and scope, or "" if the key says as much.
	Entry string
	// State and Reason are as in the JSON of status. Label and Remarks are as in its text.
	State, Reason string
	Label         Remark
	Remarks       []Remark
	Policy        string
	// Facts say who saw the server, how often it changed, and what was decided.
	Facts        []string
	LockUnusable bool
	CanForget    bool
}

// Remark is some words with their tone.
type Remark struct{ Tone, Text string }

// The tones of a Remark.
const (
	Bad    = "bad"
	Warn   = "warn"
	Good   = "good"
	Normal = "normal"
	Plain  = "plain" // quieter than Normal
)
