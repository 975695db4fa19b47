// Package mockdocker stands in for the docker and podman clients, with an engine and a registry behind them.
//
// It follows their documented commands and output as far as pulling, inspecting, tagging and running an image go. No
// container is made: to run an image is to serve its script.
package mockdocker

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// An Image is one build, for all platforms.
type Image struct {
	// Repository is its name in full: "docker.io/library/notes".
	Repository string
	// Digest is that of its index, and Instance that of this platform's manifest. ID is that of its configuration.
	Digest, Instance, ID string
	Created              time.Time
	// Version is its version label, or "".
	Version string
	// Dir is the folder of the scripted server that it runs.
	Dir string
	// IsLocal is set if it was built on the machine, and never pushed.
	IsLocal bool
}

// Images is what a registry or an engine holds.
type Images struct {
	All []Image
	// Tags gives the digest for a full name and tag.
	Tags map[string]string
}

// World is the registry, and the engine of each machine.
type World struct {
	Registry Images
	IsDown   bool
	// Requests counts how often the registry was asked.
	Requests int
	Machines map[string]*Machine
}

// A Machine is one engine.
type Machine struct {
	Images
	// Commands has the arguments of each call of a client, and Started the digest of each image that was run.
	Commands [][]string
	Started  []string
}

// Machine returns the engine of that name, which starts out empty.
func (w *World) Machine(name string) *Machine {
	if w.Machines == nil {
		w.Machines = map[string]*Machine{}
	}
	if w.Machines[name] == nil {
		w.Machines[name] = &Machine{}
	}
	return w.Machines[name]
}

// Edit changes the World in a file, one process at a time.
func Edit(file string, change func(*World)) error {
	mutex := flock.New(file + ".lock")
	if err := mutex.Lock(); err != nil {
		return err
	}
	defer mutex.Close()
	var world World
	data, err := os.ReadFile(file)
	if err == nil {
		err = jsontree.Unmarshal(data, &world)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	change(&world)
	if data, err = jsontree.Marshal(world); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// A Reference names an image. If it has a digest, its tag doesn't count.
type Reference struct{ Repository, Tag, Digest string }

// Parse fills in what a short name leaves out.
func Parse(text string) Reference {
	name, digest, _ := strings.Cut(text, "@")
	ref := Reference{Repository: name, Tag: "latest", Digest: digest}
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		ref.Repository, ref.Tag = name[:colon], name[colon+1:]
	}
	first, _, hasSlash := strings.Cut(ref.Repository, "/")
	switch {
	case !hasSlash:
		ref.Repository = "docker.io/library/" + ref.Repository
	case !strings.ContainsAny(first, ".:") && first != "localhost":
		ref.Repository = "docker.io/" + ref.Repository
	}
	return ref
}

func (r Reference) tagged() string { return r.Repository + ":" + r.Tag }

// Find looks an image up by name and tag, by name and digest, or by ID.
func (s *Images) Find(text string) (Image, bool) {
	ref := Parse(text)
	for _, image := range s.All {
		hasDigest := ref.Digest == image.Digest || ref.Digest == image.Instance
		switch {
		case text == image.ID || "sha256:"+text == image.ID,
			ref.Digest == "" && s.Tags[ref.tagged()] == image.Digest,
			hasDigest && ref.Repository == image.Repository:
			return image, true
		}
	}
	return Image{}, false
}

// Add stores an image, and points the reference's tag to it unless the reference has a digest.
func (s *Images) Add(image Image, ref Reference) {
	if _, isThere := s.Find(image.ID); !isThere {
		s.All = append(s.All, image)
	}
	if s.Tags == nil {
		s.Tags = map[string]string{}
	}
	if ref.Digest == "" {
		s.Tags[ref.tagged()] = image.Digest
	}
}
