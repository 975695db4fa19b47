package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// An agent gives a server only seconds to start, and then kills it. If that ended the fetch of a release, a large one
// would never arrive. So a guard leaves the fetch to a second process, which outlives it.

const fetchOnlyFlag = "fetch-only"

// fetchApart runs this guard's command line again with the flag. Command is what follows "--" in it, and env is
// the environment that the guard was started with.
func fetchApart(ctx context.Context, command, env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	end := len(os.Args)
	if len(command) > 0 {
		end -= len(command) + 1
	}
	cmd := exec.Command(self, slices.Concat(os.Args[1:end], []string{"--" + fetchOnlyFlag}, os.Args[end:])...)
	cmd.Env = env
	var ours, whole bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &ours, &whole, time.Second
	ended, err := transport.StartDetached(cmd)
	if err != nil {
		return err
	}
	select {
	case err = <-ended:
	case <-ctx.Done():
		return errors.New("the guard was stopped; the fetch goes on, and the next start will use it")
	}
	if err == nil {
		return nil
	}
	forPerson := strings.TrimPrefix(strings.TrimSpace(whole.String()), "mcptack: ")
	return quote.New(cmp.Or(forPerson, err.Error()), cmp.Or(ours.String(), err.Error()))
}

// fetchOnly is the second process. On standard output it gives as much of its error as a model may read.
func (a *app) fetchOnly(ctx context.Context, gate *source.Gate) error {
	reader := &store.PinReader{Home: gate.Home, Lock: gate.Lock, Key: gate.Key}
	pins, _ := reader.Pins() // the guard reads the lock again, and says what is wrong with it
	err := gate.Fill(ctx, pins)
	if err != nil {
		fmt.Fprint(a.stdout, quote.Ours(err))
	}
	return err
}
