package mockdocker

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// A client is one call of docker or podman.
type client struct {
	world    *World
	machine  *Machine
	isPodman bool
	options  map[string]string
	// server is the folder of the script to serve, once the World is saved.
	server string
}

// Main acts as the program "docker" or "podman" on a machine of the World in file, and returns its exit code.
func Main(file, machine, program string, args []string) int {
	c := &client{isPodman: program == "podman", options: map[string]string{}}
	var failure error
	err := Edit(file, func(w *World) {
		c.world, c.machine = w, w.Machine(machine)
		c.machine.Commands = append(c.machine.Commands, args)
		failure = c.do(args)
	})
	if err = errors.Join(err, failure); err != nil {
		if c.isPodman {
			fmt.Fprintln(os.Stderr, "Error:", err)
			return 125
		}
		fmt.Fprintln(os.Stderr, "Error response from daemon:", err)
		return 1
	}
	if c.server != "" {
		mock.ServeStdio(c.server)
	}
	return 0
}

var switches = strings.Fields("-i -t -it -q -D --quiet --interactive --rm --init --debug --remote --read-only")

// readOptions returns what follows the options at the start of args.
func (c *client) readOptions(args []string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, isAttached := strings.Cut(args[0], "=")
		args = args[1:]
		if !isAttached && !slices.Contains(switches, name) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		c.options[name] = value
	}
	return args
}

func (c *client) do(args []string) error {
	args = c.readOptions(args)
	if len(args) > 0 && (args[0] == "image" || args[0] == "container") {
		args = args[1:]
	}
	if len(args) > 1 && args[0] == "manifest" && args[1] == "inspect" {
		args = append([]string{"manifest"}, args[2:]...)
	}
	if len(args) == 0 {
		return errors.New("a command is needed")
	}
	command, operands := args[0], c.readOptions(args[1:])
	switch {
	case command == "run" && len(operands) > 0:
		return c.run(operands[0])
	case command == "pull" && len(operands) == 1:
		return c.pullAloud(operands[0])
	case command == "inspect" && len(operands) > 0:
		c.readOptions(operands[1:])
		return c.inspect(operands[0])
	case command == "manifest" && len(operands) == 1:
		return c.printManifest(operands[0])
	case command == "tag" && len(operands) == 2:
		return c.tag(operands[0], operands[1])
	}
	return fmt.Errorf("the stand-in does not know the command %q", args)
}

func (c *client) askRegistry(name string) (Image, error) {
	c.world.Requests++
	if c.world.IsDown {
		return Image{}, errors.New("pinging the registry: dial tcp: connect: connection refused")
	}
	if image, ok := c.world.Registry.Find(name); ok {
		return image, nil
	}
	return Image{}, fmt.Errorf("manifest for %s not found: manifest unknown", name)
}

func (c *client) pull(name string) (Image, error) {
	image, err := c.askRegistry(name)
	if err == nil {
		c.machine.Add(image, Parse(name))
	}
	return image, err
}

func (c *client) pullAloud(name string) error {
	image, err := c.pull(name)
	_, isShort := c.options["-q"]
	_, isQuiet := c.options["--quiet"]
	switch {
	case err != nil:
		return err
	case c.isPodman:
		fmt.Fprintf(os.Stderr, "Trying to pull %s...\nWriting manifest to image destination\n", name)
		fmt.Println(strings.TrimPrefix(image.ID, "sha256:"))
	case isShort || isQuiet:
		fmt.Println(Parse(name).tagged())
	default:
		fmt.Printf("%s: Pulling from %s\nDigest: %s\nStatus: Downloaded newer image for %s\n%s\n",
			Parse(name).Tag, image.Repository, image.Digest, name, Parse(name).tagged())
	}
	return nil
}

func (c *client) run(name string) (err error) {
	image, isThere := c.machine.Find(name)
	switch policy := c.options["--pull"]; {
	case policy == "never" && !isThere:
		err = c.noSuchImage(name)
	case policy == "always" || policy == "newer" || !isThere:
		image, err = c.pull(name)
	}
	if err == nil {
		c.machine.Started = append(c.machine.Started, image.Digest)
		c.server = image.Dir
	}
	return err
}

func (c *client) noSuchImage(name string) error {
	if c.isPodman {
		return fmt.Errorf("%s: image not known", name)
	}
	return fmt.Errorf("No such image: %s", name) //nolint:staticcheck // docker's words
}

func (c *client) tag(source, target string) error {
	image, ok := c.machine.Find(source)
	if !ok {
		return c.noSuchImage(source)
	}
	ref := Parse(target)
	if c.isPodman && !strings.HasPrefix(target, ref.Repository) { // it takes a short name for a local one
		ref = Parse("localhost/" + target)
	}
	c.machine.Add(image, ref)
	return nil
}

// shown is a name as the client prints it. Docker leaves out what goes without saying.
func (c *client) shown(name string) string {
	if c.isPodman {
		return name
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "docker.io/"), "library/")
}

type description struct {
	ID                    string `json:"Id"`
	RepoTags, RepoDigests []string
	Created               string
	Config                struct{ Labels map[string]string }
}

func (c *client) inspect(name string) error {
	image, ok := c.machine.Find(name)
	if !ok {
		return c.noSuchImage(name)
	}
	d := description{ID: image.ID, Created: image.Created.Format(time.RFC3339Nano)}
	if image.Version != "" {
		d.Config.Labels = map[string]string{"org.opencontainers.image.version": image.Version}
	}
	for tag, digest := range c.machine.Tags {
		if digest == image.Digest {
			d.RepoTags = append(d.RepoTags, c.shown(tag))
		}
	}
	if c.isPodman { // it lists the platform's manifest as well, even for an image that it built
		d.ID = strings.TrimPrefix(d.ID, "sha256:")
		d.RepoDigests = append(d.RepoDigests, image.Repository+"@"+image.Instance)
	}
	if !image.IsLocal {
		d.RepoDigests = append(d.RepoDigests, c.shown(image.Repository)+"@"+image.Digest)
	}
	format := c.options["--format"] + c.options["-f"]
	if format == "" || format == "json" {
		return jsontree.MarshalWrite(os.Stdout, []description{d})
	}
	asJSON := func(v any) (string, error) {
		text, err := jsontree.Marshal(v)
		return string(text), err
	}
	layout, err := template.New("").Funcs(template.FuncMap{"json": asJSON}).Parse(format + "\n")
	if err != nil {
		return err
	}
	return layout.Execute(os.Stdout, d)
}

func (c *client) printManifest(name string) error {
	image, err := c.askRegistry(name)
	switch {
	case err != nil:
		return err
	case Parse(name).Digest != image.Instance:
		fmt.Printf(`{"schemaVersion": 2, "manifests": [{"digest": %q}]}`+"\n", image.Instance)
	case c.isPodman:
		return errors.New("parsing manifest blob: Treating single images as manifest lists is not implemented")
	default:
		fmt.Printf(`{"schemaVersion": 2, "config": {"digest": %q}}`+"\n", image.ID)
	}
	return nil
}
