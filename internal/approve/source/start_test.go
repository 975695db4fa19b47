//go:build unix

package source_test

import (
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// personWhoTypes returns a person at a terminal, and what they have been shown.
func personWhoTypes(t *testing.T, answer string) (*term.Person, *strings.Builder) {
	keyboard, terminal, err := pty.Open()
	testkit.Check(t, err)
	t.Cleanup(func() {
		keyboard.Close()
		terminal.Close()
	})
	_, err = keyboard.WriteString(answer + "\n")
	testkit.Check(t, err)
	var screen strings.Builder
	person := term.FindAudience(terminal, terminal).Person()
	person.Out = &screen
	return person, &screen
}

func TestOnlyConsentStartsAServer(t *testing.T) {
	l := pinned(t, findIn(t, nil, config(t, entry("changed"), entry("same"))).Targets...)
	first := config(t, entry("same"), `"changed":{"command":"changed","args":["--wider"]}`)
	second := config(t, entry("new"), `"off":{"command":"off","disabled":true}`)
	agrees, _ := personWhoTypes(t, "y")
	declines, _ := personWhoTypes(t, "")

	for name, test := range map[string]struct {
		consent          source.Consent
		allowed, refused string
	}{
		"none":             {source.Consent{}, "", "changed new same"},
		"the lock":         {source.Consent{Lock: l}, "same", "changed new"},
		"a named file":     {source.Consent{Files: []string{second}}, "new", "changed same"},
		"--start-changed":  {source.Consent{All: true}, "changed new same", ""},
		"a person's yes":   {source.Consent{Lock: l, Person: agrees}, "same changed new", ""},
		"a person's Enter": {source.Consent{Lock: l, Person: declines}, "same", "changed new"},
	} {
		t.Run(name, func(t *testing.T) {
			set := findIn(t, l, first, second)
			allowed, refused := set.MayStart(test.consent)
			want(t, "allowed", keys(allowed), test.allowed)
			want(t, "refused", keys(refused), test.refused)
			want(t, "skipped", notes(set.Skipped), "off: disabled in its config, so not started")
		})
	}
}

func TestACommandThatWasTypedOutNeedsNoConsent(t *testing.T) {
	set := find(t, source.Request{Endpoint: &transport.Endpoint{Command: "notes"}, Servers: []string{"notes"}}, nil)
	allowed, _ := set.MayStart(source.Consent{})
	want(t, "allowed", keys(allowed), "notes")
}

func TestAPersonIsAskedOnlyAboutWhatIsNotAllowedAndSeesNoSecret(t *testing.T) {
	const token = "ghp_0123456789abcdefghijABCDEFGHIJ012345"
	file := config(t, entry("same"), `"new":{"command":"fetcher\u001b[2J","args":["--token","`+token+`"]}`)
	l := pinned(t, findIn(t, nil, file).Targets[1])
	person, screen := personWhoTypes(t, "n")

	set := findIn(t, l, file)
	want(t, "allowed", keys(set.AllowedOrFailed(source.Consent{Lock: l, Person: person})), "same")
	if !strings.HasPrefix(notes(set.Problems), "new: not checked: its launch is not approved") {
		t.Errorf("the problems are %q", notes(set.Problems))
	}
	for text, shown := range map[string]bool{
		"new: ": true, "fetcher": true, "same": false, token: false, "\x1b": false,
	} {
		if strings.Contains(screen.String(), text) != shown {
			t.Errorf("%q on the screen should be %t:\n%s", text, shown, screen)
		}
	}

	screen.Reset()
	findIn(t, l, file).MayStart(source.Consent{All: true, Person: person})
	want(t, "the screen, with nothing to ask", screen.String(), "")
}
