package agent

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

func entryRunning(line string) *Server {
	words := launch.SplitWords(line)
	return &Server{Agent: "claude", Transport: transport.Stdio, Command: words[0], Args: words[1:]}
}

func frozenAs(t *testing.T, lines ...string) *lock.Server {
	pins := &lock.Server{}
	for _, line := range lines {
		pinned := entryRunning(line).Launch()
		if err := pins.ApproveVariant(pinned); err != nil {
			t.Fatal(err)
		}
		request := RequestOf(pinned)
		pins.Releases = append(pins.Releases, &lock.Release{
			Registry: string(request.Main.Registry), Package: request.Main.CanonicalName(),
			For: []string{request.Spec()},
		})
	}
	return pins
}

func TestOnlyTheVersionOfAFrozenLaunchMayDiffer(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for pinned, others := range map[string]map[string]bool{
		"npx -y @acme/notes@latest /data": {
			"npx -y @acme/notes /data":                                true,
			"npx @acme/notes@1.2.3-beta.1+x /data":                    true,
			"npx --yes '@acme/notes@>=1 <3 || ^4' /data":              true,
			"npm exec -- @acme/notes@next /data":                      true,
			"npx -y @acme/notes@2 /etc":                               false,
			"npx -y @acme/notes2@2 /data":                             false,
			"npx -y @acme/notes@npm:evil /data":                       false,
			"npx -y @acme/notes@github:evil/notes /data":              false,
			"npx -y @acme/notes@evil/notes /data":                     false,
			"npx -y @acme/notes@https://evil.example/n.tgz /data":     false,
			"npx -y @acme/notes@./notes /data":                        false,
			"npx -y @acme/notes@${VERSION} /data":                     false,
			"npx -y @acme/notes@%VERSION% /data":                      false,
			"npx -y --registry https://r.example @acme/notes@2 /data": false,
			"env A=b npx -y @acme/notes@2 /data":                      false,
			"./npx -y @acme/notes@2 /data":                            false,
		},
		"op run -- npx -y notes@1 --token abcdefgh12345678": {
			"op run -- npx -y notes@2 --token 87654321hgfedcba": true,
			"npx -y notes@2 --token abcdefgh12345678":           false,
		},
		"uvx notes": {
			"uvx notes@2":                             true,
			"uvx --from notes>=2,<3 notes":            true,
			"uv tool run notes==2.0.post1":            true,
			"uvx notes[cli]==2":                       false,
			"uvx --with evil notes==2":                false,
			"uvx --index https://r.example notes==2":  false,
			"uvx --from 'notes @ https://e/n' notes":  false,
			"uvx --from notes==2 another-of-its-bins": false,
		},
		"docker run -i --rm acme/notes:1": {
			"docker run --rm -i acme/notes":                true,
			"docker run -i --rm acme/notes" + digest:       true,
			"docker run -i --rm acme/notes:2" + digest:     true,
			"docker run -i --rm r.example/acme/notes:2":    false,
			"docker run -i --rm --privileged acme/notes:2": false,
			"docker run -i --rm acme/notes:${TAG}":         false,
		},
	} {
		for line, want := range others {
			pins, entry := frozenAs(t, pinned), entryRunning(line)
			if got := entry.ApprovedLaunch(pins) != nil; got != want {
				t.Errorf("%q approves %q: got %v", pinned, line, got)
			}
			pins.Releases = nil
			if entry.ApprovedLaunch(pins) != nil {
				t.Errorf("%q approves %q though it is not frozen", pinned, line)
			}
		}
	}
}

func TestAnEditedVersionGoesByTheLaunchOfTheReleaseThatRuns(t *testing.T) {
	pins := frozenAs(t, "npx notes@1", "npx notes@2")
	pins.Releases[0], pins.Releases[1] = pins.Releases[1], pins.Releases[0]
	got := entryRunning("npx notes@3").ApprovedLaunch(pins)
	if got.Digest != entryRunning("npx notes@2").Launch().Digest {
		t.Errorf("got %s", got.JSON)
	}
}
