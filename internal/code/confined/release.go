package confined

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// PlanFor says how to run a release in the sandbox. The copy must come from Store.Fetch, so that it holds none of the
// user's data. The error is sandbox.ErrUnavailable for a container.
func PlanFor(ctx context.Context, c *release.Copy, options servercode.Options) (*servercode.Plan, error) {
	if slices.Contains([]string{"docker", "podman"}, servercode.ProgramName(c.Bare.Command)) {
		return nil, fmt.Errorf("%w for a container, which needs its daemon", sandbox.ErrUnavailable)
	}
	plan, err := servercode.PrepareStored(ctx, c.Dir, c.Bare, options)
	if err != nil {
		return nil, quote.Edit(err, c.Bare.Secrets().Mask)
	}
	return plan, nil
}

// List reads the catalog of a release that need not be approved, with no real secret.
// An error that is sandbox.ErrUnavailable means that the release was not tried. Any other means that it didn't start.
func List(ctx context.Context, c *release.Copy, options Options) (catalog.Catalog, error) {
	if err := sandbox.Available(); err != nil {
		return nil, err
	}
	plan, err := PlanFor(ctx, c, servercode.Options{})
	if err != nil {
		return nil, err
	}
	options.LikeOurs = true
	server := New(plan, options)
	server.onlyLists = true
	defer server.Close()
	found, err := server.Open(ctx)
	if err != nil {
		return nil, err
	}
	// A decoy differs in each run, so a definition that repeats one could never be approved.
	found = secret.Known(nil).With(server.Decoys.Values()...).Echoes().MaskCatalog(found, nil)
	return found, secret.RefuseEchoes(found, nil)
}

// likeOurs stands in for the variables that a server would inherit from us, as far as they decide what it lists: which
// keys it has, the language and the time zone.
func likeOurs() []string {
	var env []string
	link, _ := os.Readlink("/etc/localtime") // without it, the zone is UTC
	if _, zone, found := strings.Cut(link, "zoneinfo/"); found {
		env = append(env, "TZ="+zone)
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case name == "TZ", name == "LANG", name == "LC_ALL":
			env = append(env, pair)
		case secret.Name(name) && value != "" && !strings.HasPrefix(value, "/"):
			env = append(env, pair) // the caller puts a decoy in its place
		}
	}
	return env
}

// installFirst is a shell script. Its arguments are a folder and a command for each install script, then "--" and the
// server's command line. A script that fails doesn't stop the server, which may not need it.
const installFirst = `
while [ "$1" != -- ]; do
	(cd "$1" && PATH="$1/node_modules/.bin:${1%%/node_modules/*}/node_modules/.bin:$PATH" &&
		eval "$2") </dev/null >&2 ||
		echo "` + scriptFailed + `${1##*/node_modules/}" >&2
	shift 2
done
shift
exec "$@"`

const scriptFailed = "an install script failed: "

// afterScripts returns a command line that runs the scripts, and then becomes argv.
func afterScripts(scripts []servercode.Script, argv []string) []string {
	if len(scripts) == 0 {
		return argv
	}
	line := []string{"/bin/sh", "-c", installFirst, "install"}
	for _, script := range scripts {
		line = append(line, script.Dir, script.Command)
	}
	return slices.Concat(line, []string{"--"}, argv)
}

// blameScripts names the install script that failed before the server did.
func blameScripts(err error, stderr string) error {
	_, rest, failed := strings.Cut(stderr, scriptFailed)
	if !failed {
		return err
	}
	name, _, _ := strings.Cut(rest, "\n")
	return quote.Errorf("the install script of %s failed in the sandbox, which has no network, and %w",
		quote.Words(name), err)
}
