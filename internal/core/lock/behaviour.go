package lock

import "github.com/mcptack/mcptack/internal/core/catalog"

// Profile is what a server was seen to do in the sandbox.
type Profile struct {
	// Background is what it did outside any call, or during no call in particular.
	Background Behaviour            `json:"background,omitzero"`
	Tools      map[string]Behaviour `json:"tools"`
}

// Behaviour is what one tool did. Lists are sorted, and "*" stands for a part that differs between runs.
type Behaviour struct {
	Hosts []string `json:"hosts,omitempty"`
	// NotExercised marks a tool that could not be made to work, so that little is known of it.
	NotExercised bool               `json:"notExercised,omitzero"`
	Programs     []string           `json:"programs,omitempty"`
	Reads        []string           `json:"reads,omitempty"`
	Requests     map[string]Request `json:"requests,omitempty"` // by method and URL
	Writes       []string           `json:"writes,omitempty"`
}

// Request is the shape of an outgoing request. It holds no values but who it is addressed to.
type Request struct {
	Fields     []string `json:"fields,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
}

// Package identifies the code that a server runs.
type Package struct {
	// Dependencies covers the installed packages that it needs. It is empty when a runner such as npx chooses them.
	Dependencies catalog.Digest `json:"dependencies,omitzero"`
	Integrity    catalog.Digest `json:"integrity"`
	// Launch is the digest of the launch, or of the typed command, that ran this code.
	Launch  catalog.Digest `json:"launch,omitzero"`
	Name    string         `json:"name"`
	Version string         `json:"version,omitzero"`
}
