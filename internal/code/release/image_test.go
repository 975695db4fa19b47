package release_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// A host is a machine with a stand-in for the container clients.
type host struct {
	*testkit.Docker
	t   *testing.T
	env *testkit.Env
}

func newHost(t *testing.T) host {
	t.Parallel()
	env := testkit.New(t)
	return host{env.Docker(), t, env}
}

func (h host) request(line string) *release.Request {
	h.t.Helper()
	words := strings.Fields(line)
	r, err := release.Read(transport.Endpoint{Command: filepath.Join(h.Bin, words[0]), Args: words[1:]})
	testkit.Check(h.t, err)
	return r
}

func (h host) resolve(line, version string) *lock.Release {
	h.t.Helper()
	resolved, err := h.request(line).Resolve(h.t.Context(), release.Choice{Version: version})
	testkit.Check(h.t, err)
	return resolved
}

func (h host) install(line string, frozen *lock.Release) (*release.Copy, error) {
	return release.StoreIn(store.Home{Dir: h.env.Path("~/.mcptack")}).Install(h.t.Context(), h.request(line), frozen)
}

// run returns the digest of the image that a command starts.
func (h host) run(program string, args ...string) string {
	h.t.Helper()
	argv := append([]string{filepath.Join(h.Bin, filepath.Base(program))}, args...)
	h.env.Finish(h.env.Program(argv...), "").Want(0)
	started := h.Started()
	return started[len(started)-1]
}

func TestAnImageIsFrozenAtItsIndex(t *testing.T) {
	for _, c := range []struct{ tag, line, frozen string }{
		{"notes", "docker run -i notes", "run -i notes@D"},
		{"notes", "docker run -i docker.io/library/notes:latest", "run -i docker.io/library/notes@D"},
		{"acme/notes:1", "podman run -i acme/notes:1 --pull x", "run -i acme/notes@D --pull x"},
		{"r.test:5000/notes", "podman run --pull=newer r.test:5000/notes", "run r.test:5000/notes@D"},
		{"r.test:5000/notes:2", "docker run --pull always -e A r.test:5000/notes:2", "run -e A r.test:5000/notes@D"},
		{"notes", "docker --context far container run notes", "--context far container run notes@D"},
	} {
		t.Run(c.line, func(t *testing.T) {
			h := newHost(t)
			first := h.Push(c.tag, mock.Script{})
			frozen := h.resolve(c.line, "")
			h.Push(c.tag, mock.Script{})
			second := host{t: t, env: testkit.New(t)}
			second.Docker = h.On(second.env)
			copied, err := second.install(c.line, frozen)
			testkit.Check(t, err)
			h.Down()
			if got := strings.Join(copied.Endpoint.Args, " "); got != strings.Replace(c.frozen, "D", first.Digest, 1) {
				t.Errorf("it starts as %s, and the index is %s", got, first.Digest)
			}
			if got := second.run(copied.Endpoint.Command, copied.Endpoint.Args...); got != first.Digest {
				t.Errorf("%s ran", got)
			}
		})
	}
}

func TestLookingForAnUpdateLeavesTheLocalTag(t *testing.T) {
	for _, client := range []string{"docker", "podman"} {
		t.Run(client, func(t *testing.T) {
			h, line := newHost(t), client+" run acme/notes"
			first := h.Push("acme/notes", mock.Script{})
			h.run(client, "run", "acme/notes")
			made := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
			second := h.PushAs("acme/notes", mock.Script{}, "1.4.2", made)
			frozen := h.resolve(line, "")
			if release.Label(frozen) != frozen.Package+" "+first.Digest[:19] {
				t.Errorf("froze %s, and the launch runs %s", release.Label(frozen), first.Digest)
			}
			var looking sync.WaitGroup
			for range 4 {
				looking.Go(func() {
					versions, err := h.request(line).Versions(t.Context())
					if len(versions) != 1 || versions[0].Version != second.Digest || !versions[0].At.Equal(made) {
						t.Errorf("versions: %v, %v", versions, err)
					}
				})
			}
			looking.Wait()
			for _, version := range []string{second.Digest, "latest"} {
				got := release.Label(h.resolve(line, version))
				if !strings.HasSuffix(got, " 1.4.2 ("+second.Digest[:19]+")") {
					t.Errorf("%s resolves to %s", version, got)
				}
			}
			if h.run(client, "run", "acme/notes") != first.Digest {
				t.Error("an entry with no guard now runs the update")
			}
		})
	}
}

func TestTheClientsOptionsReachEveryCommand(t *testing.T) {
	h := newHost(t)
	h.Push("notes", mock.Script{})
	h.resolve("docker -H ssh://far run --platform=linux/arm64 -e A notes", "")
	var pulls []string
	for _, args := range h.Commands() {
		if !slices.Equal(args[:2], []string{"-H", "ssh://far"}) {
			t.Errorf("%v went to another engine", args)
		}
		if args[2] == "pull" {
			pulls = append(pulls, strings.Join(args[3:], " "))
		}
	}
	if !slices.Equal(pulls, []string{"--platform linux/arm64 notes"}) {
		t.Errorf("pulled %q", pulls)
	}
}

func TestAnImageThatWasBuiltHereIsNotFrozenOrReplaced(t *testing.T) {
	h := newHost(t)
	h.Push("notes", mock.Script{}) // a stranger's, of the same name
	built := h.Build("notes", mock.Script{})
	h.Build("localhost/notes", mock.Script{})
	for _, line := range []string{
		"docker run notes", "podman run notes", "podman run localhost/notes", "docker run " + built.Digest,
	} {
		_, err := h.request(line).Resolve(t.Context(), release.Choice{})
		if _, ok := errors.AsType[release.Unfreezable](err); !ok {
			t.Errorf("%s: %v", line, err)
		}
	}
	if h.run("docker", "run", "notes") != built.Digest {
		t.Error("the tag was moved")
	}
}

func TestAnImageThatOthersCannotPullIsNotFrozen(t *testing.T) {
	h := newHost(t)
	image := h.Push("notes", mock.Script{})
	h.run("docker", "run", "notes")
	isNamed := func() bool {
		_, err := h.request("docker run notes").Resolve(t.Context(), release.Choice{})
		if err == nil {
			t.Fatal("it was frozen")
		}
		_, ok := errors.AsType[release.Unfreezable](err)
		return ok
	}
	h.Down()
	if isNamed() {
		t.Error("a registry that is down is a failure, and no reason to leave the server as it is")
	}
	h.Up()
	h.Delete(image)
	if !isNamed() {
		t.Error("an image that its registry lacks is not named as such")
	}
}

func TestTheClientIsFoundOnTheEntrysPath(t *testing.T) {
	h := newHost(t)
	image := h.Push("notes", mock.Script{})
	testkit.Check(t, os.Symlink(filepath.Join(h.Bin, "docker"), filepath.Join(h.Bin, "finch")))
	entry := transport.Endpoint{Command: "finch", Args: []string{"run", "notes"}, Env: []string{"PATH=" + h.Bin}}
	r, err := release.Read(entry)
	testkit.Check(t, err)
	frozen, err := r.Resolve(t.Context(), release.Choice{})
	if err != nil || frozen.Version != image.Digest {
		t.Errorf("got %v, %v", frozen, err)
	}
}

func TestAnImageNamedByDigestStaysThere(t *testing.T) {
	h := newHost(t)
	first := h.PushAs("notes:1", mock.Script{}, "a label\nof many words", time.Unix(0, 0))
	h.Push("notes:1", mock.Script{})
	line := "docker run notes:1@" + first.Digest
	versions, err := h.request(line).Versions(t.Context())
	testkit.Check(t, err)
	if !slices.Equal(versions, []release.Published{{Version: first.Digest, Allowed: true}}) {
		t.Errorf("versions: %v", versions)
	}
	if got := release.Label(h.resolve(line, "")); !strings.HasSuffix(got, " 1 ("+first.Digest[:19]+")") {
		t.Errorf("froze %s", got)
	}
}

func TestAnImageStartsOnlyAtAWholeDigest(t *testing.T) {
	h := newHost(t)
	first := h.Push("notes", mock.Script{})
	frozen := h.resolve("docker run notes", "")
	if _, err := h.install("docker run --label --pull notes other", frozen); err == nil {
		t.Error("the line would have started another image")
	}
	for _, version := range []string{"latest", "", first.Digest[:19], first.Digest + " --privileged"} {
		edited := *frozen
		edited.Version = version
		if _, err := h.install("docker run notes", &edited); err == nil {
			t.Errorf("%q was taken for a digest", version)
		}
	}
}

// These lines have the shapes that servers' READMEs give.
func TestOnlyTheImageOfALineIsReplaced(t *testing.T) {
	h := newHost(t)
	for _, line := range []string{
		"run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN -e GITHUB_TOOLSETS=repos,issues IMAGE stdio --read-only",
		"run -i --rm --mount type=bind,src=/work,dst=/projects/work,ro IMAGE /projects",
		"run --rm -i -v ${workspaceFolder}:/data -w /data --network=host IMAGE --db-path /data/test.db",
		"run -i --rm --init -e DOCKER_CONTAINER=true --cap-add=SYS_ADMIN --shm-size 2g IMAGE",
		"run --rm -i --env-file /work/.env --add-host host.docker.internal:host-gateway IMAGE -t stdio",
		"run -ie TOKEN -p127.0.0.1:8080:8080 --name notes --user 1000:1000 --entrypoint node IMAGE cli.js --headless",
		"run --interactive=true --rm=true --cpus 1 --memory 2Gb --security-opt no-new-privileges -l a=b -- IMAGE",
	} {
		pushed := h.Push("r.test/acme/notes:1", mock.Script{})
		launch := "docker " + strings.Replace(line, "IMAGE", "r.test/acme/notes:1", 1)
		copied, err := h.install(launch, h.resolve(launch, "1"))
		testkit.Check(t, err)
		want := strings.Replace(line, "IMAGE", "r.test/acme/notes@"+pushed.Digest, 1)
		if got := strings.Join(copied.Endpoint.Args, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, line := range []string{
		"exec -i notes serve", "compose run --rm notes", "mcp gateway run", "run -i node:22 npx -y notes",
		"run -i ${IMAGE}", "run -i --not-yet-known word notes",
	} {
		if r, err := release.Read(transport.Endpoint{Command: "docker", Args: strings.Fields(line)}); err == nil {
			t.Errorf("docker %s would be frozen as %s", line, r.Main.Spec)
		}
	}
}
