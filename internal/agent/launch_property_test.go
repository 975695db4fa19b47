package agent

import (
	"context"
	"io"
	"math/rand"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit/secrets"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// effects is the programs that a launch runs, the files that it opens and the hosts that it names.
// Nothing is run: scripts go through an interpreter whose programs and files are stand-ins.
type effects []string

func (e *effects) run(ctx context.Context, argv, env []string) {
	*e = append(*e, "run "+argv[0])
	switch {
	case argv[0] == "sh" && len(argv) > 2 && argv[1] == "-c":
		e.interpret(ctx, argv[2], argv[min(4, len(argv)):], env)
		return
	case argv[0] == "env" && len(argv) > 1:
		i := slices.IndexFunc(argv[1:], func(word string) bool { return !strings.Contains(word, "=") })
		if i >= 0 {
			e.run(ctx, argv[1+i:], slices.Concat(env, argv[1:1+i]))
		}
		return
	case argv[0] == "npx":
		if i := slices.IndexFunc(argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
			*e = append(*e, "package "+argv[1+i])
		}
	}
	for _, word := range argv[1:] {
		e.dial(word)
	}
}

func (e *effects) dial(address string) {
	if !strings.HasPrefix(address, "https://") {
		return
	}
	if parsed, err := url.Parse(address); err == nil {
		*e = append(*e, "host "+parsed.Host)
	}
}

func (e *effects) interpret(ctx context.Context, script string, args, env []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return
	}
	execute := func(interp.ExecHandlerFunc) interp.ExecHandlerFunc {
		return func(ctx context.Context, argv []string) error {
			e.run(ctx, argv, env)
			return nil
		}
	}
	open := func(_ context.Context, path string, _ int, _ os.FileMode) (io.ReadWriteCloser, error) {
		*e = append(*e, "open "+path)
		return nil, &os.PathError{Op: "open", Path: path, Err: os.ErrPermission}
	}
	runner, err := interp.New(interp.Env(expand.ListEnviron(env...)), interp.ExecHandlers(execute),
		interp.OpenHandler(open), interp.Params(append([]string{"-f", "--"}, args...)...))
	if err == nil {
		_ = runner.Run(ctx, file)
	}
}

func effectsOf(t *testing.T, entry *Server) (e effects) {
	endpoint, err := entry.Endpoint(&Machine{})
	switch {
	case err != nil:
	case endpoint.URL != "":
		e.dial(endpoint.URL)
	default:
		e.run(t.Context(), append([]string{endpoint.Command}, endpoint.Args...), endpoint.Env)
	}
	return e
}

func TestLaunchesWithEqualDigestsRunTheSameProgramsAgainstTheSameHosts(t *testing.T) {
	pieces := []string{
		"a", "Xy9", "evil", "evil.example", "443",
		"Zk3mQ9vXb2LpT7wYc4Rn", "a8f3k2j9x7q1m5n4b6v8c0z2", "[secret]", " ", ";",
		"&&", "||", "\n", "'", `"`, `\`, "`", "$(", ")", "${", "}", "$B", ">", "#", "?", "/", "@", ":", "=", "-", ";evil;",
		"$(evil)", "`evil`", "';evil;'", `";evil;"`, "@evil.example/", "${B:-;}", "${B:-'}",
	}
	random := rand.New(rand.NewSource(1))
	compared := 0
	for _, template := range []string{
		"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server",
		`sh ¦ -c ¦ KEY="${API_KEY:-§}" server`,
		"sh ¦ -c ¦ KEY='${API_KEY:-§}' server",
		"sh ¦ -c ¦ TOKEN=§ server",
		"sh ¦ -c ¦ server --token § x",
		"sh ¦ -c ¦ server --token '§' x",
		`sh ¦ -c ¦ server --header "Authorization: Bearer §"`,
		`sh ¦ -c ¦ sh -c "server --token '§'"`,
		`sh ¦ -c ¦ eval server --token '§'`,
		`sh ¦ -c ¦ server "$(login --password '§')"`,
		"sh ¦ -c ¦ server `login --password '§'`",
		"sh ¦ -c ¦ server 'https://u:§@good.example/?key=§'",
		"sh ¦ -c ¦ TOKEN='§'; $TOKEN",
		"sh ¦ -c ¦ $2 ¦ sh ¦ --token ¦ §",
		"sh ¦ -c ¦ §",
		"E:API_KEY=§ ¦ sh ¦ -c ¦ $API_KEY",
		"E:API_KEY=§ ¦ sh ¦ -c ¦ eval server $API_KEY",
		"E:API_KEY=§ ¦ sh ¦ -c ¦ server §",
		"env ¦ TOKEN=§ ¦ sh ¦ -c ¦ npx $TOKEN",
		"npx ¦ --auth ¦ §",
		"npx ¦ -y ¦ §",
		"npx ¦ mcp-remote ¦ https://u:§@good.example/mcp",
		"https://§@good.example/mcp",
		"https://u:§@good.example/mcp",
		"https://u:${PASSWORD:-§}@good.example/mcp",
		"https://${KEY:-§}/mcp",
		"https://good.example§",
		"https://good.example:443/?key=§",
	} {
		type run struct {
			value   string
			effects effects
		}
		seen := map[catalog.Digest]run{}
		for range 400 {
			var value strings.Builder
			for range 1 + random.Intn(4) {
				value.WriteString(pieces[random.Intn(len(pieces))])
			}
			if strings.Contains(value.String(), `\&`) || strings.Contains(value.String(), `\|`) {
				continue // commands in the background or in a pipe are noted in any order
			}
			entry := entryOf(template, value.String())
			digest, now := entry.Launch().Digest, effectsOf(t, entry)
			before, known := seen[digest]
			// A launch may do less than its equal: a URL that no client can read is not dialled.
			if !known || dialsAny(now) && !dialsAny(before.effects) &&
				slices.Equal(before.effects, slices.DeleteFunc(slices.Clone(now), isDial)) {
				seen[digest] = run{value.String(), now}
				continue
			}
			compared++
			if !isPartOf(now, before.effects) {
				t.Errorf("%s: %q and %q have one digest, and do %q and %q", template, before.value, value.String(),
					before.effects, now)
				break
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d launches had an equal", compared)
	}
}

func isDial(effect string) bool { return strings.HasPrefix(effect, "host ") }
func dialsAny(e effects) bool   { return slices.ContainsFunc(e, isDial) }

func isPartOf(part, all effects) bool {
	return !slices.ContainsFunc(part, func(effect string) bool { return !slices.Contains(all, effect) })
}

func TestACredentialIsNotStoredAndANewOneIsNoChange(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, place := range secrets.Places {
		pins := pinsOf(t, entryOf(place.Template, place.Generate(random)))
		for range 60 {
			value := place.Generate(random)
			entry := entryOf(place.Template, value)
			stored := string(entry.Launch().JSON)
			if part := secrets.PartIn(stored, value); part != "" {
				t.Errorf("%s: %q of %q is in %s", place.Template, part, value, stored)
				break
			}
			if entry.ApprovedLaunch(pins) == nil {
				t.Errorf("%s: %q is a change, to %s", place.Template, value, stored)
				break
			}
			if again := secret.MaskOldPin(entry.Launch()); string(again.JSON) != stored {
				t.Errorf("%s is taken for an old pin with a password, and becomes %s", stored, again.JSON)
				break
			}
		}
	}
}
