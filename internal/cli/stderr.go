package cli

import (
	"errors"
	"log"

	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// withQueuedStderr runs a command that must keep serving, and must end, even if nobody reads its standard error.
// All that it prints there goes through a queue, its final error included.
func (a *app) withQueuedStderr(serve func(*transport.Stderr) error) error {
	transport.SurviveBrokenPipe()
	stderr := transport.NewStderr(a.stderr)
	defer stderr.Flush()
	a.stderr = stderr
	defer log.SetOutput(log.Writer())
	log.SetOutput(stderr) // net/http reports there what a peer did wrong

	err := serve(stderr)
	if _, silent := errors.AsType[exitStatus](err); err == nil || silent {
		return err
	}
	report.WriteProblems(stderr, "mcptack", []report.Problem{{Message: err.Error()}})
	return exitTrouble
}
