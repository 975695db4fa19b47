package update

import (
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

func TestAVersionAboveTheLatestTagIsNotHeldBackByAnEntryThatFollowsIt(t *testing.T) {
	versions := []release.Published{{Version: "1.0.0", Allowed: true}, {Version: "2.0.0"}}
	for spec, want := range map[string]string{"notes": "", "notes@latest": "", "notes@^1": "2.0.0"} {
		request, err := release.Read(transport.Endpoint{Command: "npx", Args: strings.Fields("-y " + spec)})
		if err != nil {
			t.Fatal(err)
		}
		s := &start{request: request, runs: &lock.Release{Version: "1.0.0", For: []string{request.Spec()}}}
		if got := choose(versions, s, time.Now()); got.version != "" || got.held.Version != want {
			t.Errorf("%s: got %+v, want %q held back", spec, got, want)
		}
	}
}
