package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockdocker"
)

const dockerArgument = "act-as-docker"

// Docker is a stand-in for the docker and podman clients of one machine, and for the registry behind them.
//
//	docker := env.Docker()
//	first := docker.Push("acme/notes", mock.Script{Tools: ...})
//	env.Write("mcp.json", `{"mcpServers": {"notes": `+docker.Entry("acme/notes")+`}}`)
//	... freeze ...
//	docker.Push("acme/notes", reworded)
//	docker.Down()
//	... docker.Started() holds only first.Digest ...
type Docker struct {
	// Bin holds the two programs, and is first on the Env's PATH.
	Bin   string
	env   *Env
	world string
}

// An Image is a scripted server in an image.
type Image struct {
	*Server
	// Digest is that of its index, which is what a lock holds.
	Digest string
}

// Docker puts the stand-in on the Env's PATH, with an empty registry.
func (e *Env) Docker() *Docker {
	e.T.Helper()
	return (&Docker{world: filepath.Join(e.T.TempDir(), "docker.json")}).On(e)
}

// On returns the clients of another machine, which has no image yet and uses the same registry.
func (d *Docker) On(e *Env) *Docker {
	e.T.Helper()
	self, err := os.Executable()
	Check(e.T, err)
	other := &Docker{Bin: e.T.TempDir(), env: e, world: d.world}
	// A child that is forked while a script is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, program := range []string{"docker", "podman"} {
		script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s %s %s \"$@\"\n",
			quote.ForShell(self), dockerArgument, quote.ForShell(d.world), quote.ForShell(other.Bin), program)
		Check(e.T, os.WriteFile(filepath.Join(other.Bin, program), []byte(script), 0o700))
	}
	e.Vars["PATH"] = other.Bin + string(os.PathListSeparator) + e.Vars["PATH"]
	return other
}

func (d *Docker) edit(change func(*mockdocker.World, *mockdocker.Machine)) {
	d.env.T.Helper()
	Check(d.env.T, mockdocker.Edit(d.world, func(w *mockdocker.World) { change(w, w.Machine(d.Bin)) }))
}

func (d *Docker) newImage(name string, script mock.Script) (*Image, mockdocker.Image) {
	server := d.env.Server(script)
	digest := func(of string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(of+server.dir))) }
	image := mockdocker.Image{
		Repository: mockdocker.Parse(name).Repository,
		Digest:     digest("index"), Instance: digest("instance"), ID: digest("id"),
		Dir: server.dir,
	}
	return &Image{server, image.Digest}, image
}

// Push points a tag in the registry, such as "acme/notes:1", to a new image that was made a month ago.
func (d *Docker) Push(name string, script mock.Script) *Image {
	return d.PushAs(name, script, "", time.Now().AddDate(0, -1, 0))
}

// PushAs is Push for an image with that version label and that date.
func (d *Docker) PushAs(name string, script mock.Script, version string, created time.Time) *Image {
	pushed, image := d.newImage(name, script)
	image.Version, image.Created = version, created
	d.edit(func(w *mockdocker.World, _ *mockdocker.Machine) { w.Registry.Add(image, mockdocker.Parse(name)) })
	return pushed
}

// Build gives the machine an image that no registry has.
func (d *Docker) Build(name string, script mock.Script) *Image {
	built, image := d.newImage(name, script)
	image.IsLocal = true
	d.edit(func(_ *mockdocker.World, m *mockdocker.Machine) { m.Add(image, mockdocker.Parse(name)) })
	return built
}

// Down makes the registry refuse connections.
func (d *Docker) Down() { d.edit(func(w *mockdocker.World, _ *mockdocker.Machine) { w.IsDown = true }) }

// Up undoes Down.
func (d *Docker) Up() { d.edit(func(w *mockdocker.World, _ *mockdocker.Machine) { w.IsDown = false }) }

// Delete takes an image out of the registry.
func (d *Docker) Delete(image *Image) {
	isIt := func(other mockdocker.Image) bool { return other.Digest == image.Digest }
	d.edit(func(w *mockdocker.World, _ *mockdocker.Machine) {
		w.Registry.All = slices.DeleteFunc(w.Registry.All, isIt)
	})
}

// Prune removes every image from the machine.
func (d *Docker) Prune() {
	d.edit(func(_ *mockdocker.World, m *mockdocker.Machine) { m.Images = mockdocker.Images{} })
}

// Started returns the digest of each image that was run on the machine, in order.
func (d *Docker) Started() (digests []string) {
	d.edit(func(_ *mockdocker.World, m *mockdocker.Machine) { digests = m.Started })
	return digests
}

// Commands returns the arguments of each call of a client on the machine.
func (d *Docker) Commands() (commands [][]string) {
	d.edit(func(_ *mockdocker.World, m *mockdocker.Machine) { commands = m.Commands })
	return commands
}

// Requests counts how often any machine asked the registry.
func (d *Docker) Requests() (count int) {
	d.edit(func(w *mockdocker.World, _ *mockdocker.Machine) { count = w.Requests })
	return count
}

// Argv is a launch of the image. It names the client by its path, so it also works outside the Env.
func (d *Docker) Argv(name string) []string {
	return []string{filepath.Join(d.Bin, "docker"), "run", "-i", "--rm", name}
}

// Entry returns a launch of the image as an entry of an mcpServers object. It is the same on every machine.
func (d *Docker) Entry(name string) string {
	return `{"command":"docker","args":["run","-i","--rm",` + string(jsontree.Quote(name)) + `]}`
}
