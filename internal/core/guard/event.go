package guard

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Recorder is told what a Session sees and does. It is called in the path of every message, so it must not block.
type Recorder interface {
	// Saw reports whole parts of the server's catalog, as listed to the named client. They never change afterwards.
	Saw(client string, parts catalog.Catalog)
	// Called reports a call that was let through or refused.
	Called(call Call)
	// Noted reports trouble. The text may be the server's own.
	Noted(text string)
	// Tolerated reports a quirk of the server, each time that it shows.
	Tolerated(quirk protocol.Quirk)
	// Dropped reports a line that was not passed on, because it is not sound JSON-RPC.
	// The line is valid only during the call.
	Dropped(line []byte)
}

// Records is what the viewers of a server have put on record, such as check and other guards.
// It is asked in the path of every call, so it must be quick while nothing is recorded.
type Records interface {
	// Count rises whenever a sighting is recorded.
	Count() int
	// Differ reports whether a sighting that was recorded since Count returned count has def in another form, or
	// lacks it.
	Differ(def *catalog.Definition, count int) bool
}

type noRecords struct{}

func (noRecords) Count() int                           { return 0 }
func (noRecords) Differ(*catalog.Definition, int) bool { return false }

// Call is the record of one call. It holds no arguments and no result.
type Call struct {
	Client string
	Kind   catalog.Kind
	Name   string
	Digest catalog.Digest // of the live definition, if there is one
	Status Status
	Ran    bool // it was sent to the server
}
