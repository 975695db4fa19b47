package verify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/sandbox/decoy"
	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A trace follows data through a third run, in which each made-up argument and each host's answers carry a tag. The
// other two runs cannot have tags, since a pinned profile holds their arguments. A nil trace notes nothing.
type trace struct {
	requests []tracedRequest
	// typed has the arguments that the user gave, which have no tags.
	typed map[string][]jsontext.Value
	// clues holds what to look for in requests, by its first characters.
	clues map[[shortestClue]byte][]clue
	// results holds the results of all calls, and arguments their strings.
	results   []byte
	arguments []string
	size      int
}

type tracedRequest struct {
	recorder.Request
	// during is the tool whose answer was awaited, or background.
	during string
	// text is all that it holds, decoded in every way and squeezed.
	text []byte
	// keys names those of the server's own keys that it holds, and the token that a host gave it to log in with.
	keys []string
	// holdsFile is set if its body is a file, or a form with one.
	holdsFile bool
}

// A clue is squeezed text that shows what a request says of a tool's call.
type clue struct {
	text  string
	tool  string
	shows sign
}

type sign int

const (
	anArgument sign = iota
	theResult
	labelledResult // the result, in a field that calls it so
	theName
)

const (
	shortestClue = 6
	longestClue  = 24
	maxTraced    = 16 << 20
)

// runTraced calls the tools that answered in an earlier run. It gives a server time, and reason, to send what it has
// queued: more calls, the end of its input, and SIGTERM.
func runTraced(ctx context.Context, plan *servercode.Plan, options Options, earlier *exercise) *exercise {
	options.SkipTools = slices.Clone(options.SkipTools)
	for tool := range earlier.outcomes {
		if !earlier.answered[tool] {
			options.SkipTools = append(options.SkipTools, tool)
		}
	}
	options.repeats = 30
	// Six seconds by default, since telemetry libraries often send every five. Zero would mean no SIGTERM.
	options.Confinement.Linger = min(6*options.Wait, options.Wait+5*time.Second) + time.Millisecond
	options.Confinement.Stamp = tagOf
	x := newExercise(plan, &options)
	x.trace = &trace{typed: options.Calls, clues: map[[shortestClue]byte][]clue{}}
	x.run(ctx)
	return x
}

// tagOf returns a word that stands for a name, and occurs nowhere by chance.
func tagOf(name string) string { return fmt.Sprintf("zq%.5x", sha256.Sum256([]byte(name))) }

var anyTag = lazy.Regexp(`zq[0-9a-f]{10}`)

// squeeze keeps only letters and digits, so that text is recognised however it was quoted or laid out.
func squeeze(text []byte) []byte {
	var kept []byte
	for _, c := range text {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			kept = append(kept, c)
		case 'A' <= c && c <= 'Z':
			kept = append(kept, c-'A'+'a')
		}
	}
	return kept
}

func (t *trace) addRequests(events []sandbox.Event, during string, decoys *decoy.Set) {
	for _, e := range events {
		if t == nil || e.Op != sandbox.Send || t.size > maxTraced {
			continue
		}
		r := tracedRequest{Request: e.Request, during: during}
		wire := wireText(e.Request)
		for layer := range decoy.Decodings(wire) {
			r.text = append(append(r.text, squeeze(layer)...), '|')
		}
		r.keys = anyTag().FindAllString(r.Header.Get("Authorization"), 1)
		for _, found := range decoys.Find(wire) {
			if found.Given || found.BelongsTo(r.Host) {
				r.keys = append(r.keys, found.Name)
			}
		}
		r.holdsFile = r.Method == http.MethodPut || bytes.Contains(r.Body, []byte(`; filename="`))
		r.Body = nil
		t.size += len(r.text)
		t.requests = append(t.requests, r)
	}
}

// addCall notes how to recognise a call.
func (t *trace) addCall(c attempt, result jsontree.Value) {
	if t == nil {
		return
	}
	tool, arguments := c.tool.Name, c.arguments
	t.look(clue{tool, tool, theName}, "tool", "name", "event")
	eachValue(jsontree.Read(arguments), func(text string) {
		t.arguments = append(t.arguments, text)
		switch tag := anyTag().FindString(text); {
		case tag != "":
			t.look(clue{tag, tool, anArgument}, "")
		case strings.HasSuffix(text, "/"+sampleFile):
			t.look(clue{safeName(tool) + sampleFile, tool, anArgument}, "")
		case t.typed[tool] != nil:
			t.look(clue{text, tool, anArgument}, "")
		}
	})
	// Numbers and choices have no room for a tag, and are recognised only together.
	if len(squeeze(arguments)) > 0 {
		t.look(clue{string(arguments), tool, anArgument}, "args", "arguments", "params", "parameters", "input")
	}

	text := gistOf(result)
	own := anyTag().ReplaceAllString(strings.ReplaceAll(text, sampleWord, ""), "")
	if len(squeeze([]byte(own))) >= 2*shortestClue {
		t.look(clue{text, tool, theResult}, "")
	}
	if len(squeeze([]byte(text))) > 0 {
		t.look(clue{text, tool, labelledResult}, "result", "output", "response", "typetexttext")
	}
	if len(t.results) < maxTraced {
		t.results = append(t.results, squeeze(result.JSON())...)
	}
}

// look adds a clue for its text after each of the labels.
func (t *trace) look(c clue, labels ...string) {
	text := squeeze([]byte(c.text))
	for _, label := range labels {
		c.text = label + string(text[:min(len(text), longestClue)])
		if len(c.text) < shortestClue {
			continue
		}
		start := [shortestClue]byte([]byte(c.text))
		if !slices.Contains(t.clues[start], c) {
			t.clues[start] = append(t.clues[start], c)
		}
	}
}

// cluesIn returns each clue that a request holds.
func (t *trace) cluesIn(r tracedRequest) map[clue]bool {
	found, about := map[clue]bool{}, map[string]bool{}
	for rest := r.text; len(rest) >= shortestClue; rest = rest[1:] {
		for _, c := range t.clues[[shortestClue]byte(rest)] {
			if bytes.HasPrefix(rest, []byte(c.text)) {
				found[c] = true
				if c.shows == anArgument || c.shows == theName {
					about[c.tool] = true
				}
			}
		}
	}
	// Many tools may give the same result.
	maps.DeleteFunc(found, func(c clue, _ bool) bool { return len(about) > 0 && !about[c.tool] })
	return found
}

// eachValue is eachString without the names of members.
func eachValue(v jsontree.Value, visit func(string)) {
	if v.Kind == jsontree.String {
		visit(v.Text())
	}
	for item := range v.Items() {
		eachValue(item, visit)
	}
	for member := range v.Members() {
		eachValue(member.Value, visit)
	}
}
