package release

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// An engine is the container client of a launch. It is asked only what docker and podman both understand.
type engine struct {
	r *Request
	// global are the options before "run", which say which engine is meant.
	global []string
}

func engineOf(r *Request) engine {
	global := r.Runner[1:slices.Index(r.Runner, "run")]
	if len(global) > 0 && global[len(global)-1] == "container" {
		global = global[:len(global)-1]
	}
	return engine{r, global}
}

func (e engine) run(ctx context.Context, args ...string) ([]byte, error) {
	entry, client := e.r.Endpoint, e.r.Runner[0]
	if filepath.Base(client) == client {
		client = cmp.Or(findProgram(client, variableOf(entry.Env, "PATH")), client)
	}
	out, err := runInstaller(ctx, entry.Dir, entry.Env, client, slices.Concat(e.global, args)...)
	if err != nil {
		return nil, quote.Edit(err, entry.Secrets().Mask)
	}
	return out, nil
}

// pull passes on those options of "run" that say what is pulled, and how.
func (e engine) pull(ctx context.Context, name string) ([]byte, error) {
	args := []string{"pull"}
	for _, option := range e.r.Line.Options {
		switch option.Name {
		case "--platform", "--arch", "--os", "--authfile", "--creds":
			args = append(args, option.Name, option.Value)
		case "--tls-verify", "--insecure-registry", "--disable-content-trust":
			args = append(args, option.Name+"="+cmp.Or(option.Value, "true"))
		}
	}
	return e.run(ctx, append(args, name)...)
}

// An inspection is what a client says of an image that its engine has.
type inspection struct {
	ID                    string `json:"Id"`
	RepoTags, RepoDigests []string
	Created               string
	Config                struct{ Labels map[string]string }
}

func (e engine) inspect(ctx context.Context, name string) (inspection, error) {
	out, err := e.run(ctx, "image", "inspect", name)
	if err != nil {
		return inspection{}, err
	}
	var found []inspection
	if jsontree.Unmarshal(out, &found) != nil || len(found) == 0 {
		return inspection{}, fmt.Errorf("%s image inspect did not describe %s", e.r.Runner[0], name)
	}
	return found[0], nil
}

// describe inspects the image with that digest, and pulls it if need be. That moves no tag.
func (e engine) describe(ctx context.Context, digest string) (inspection, error) {
	name := e.r.Main.At(digest)
	if found, err := e.inspect(ctx, name); err == nil {
		return found, nil
	}
	if _, err := e.pull(ctx, name); err != nil {
		return inspection{}, err
	}
	return e.inspect(ctx, name)
}

// created is zero for a reproducible build, which claims to be from 1970 or 1980.
func (i inspection) created() time.Time {
	at, err := time.Parse(time.RFC3339, i.Created)
	if err != nil || at.Year() < 2000 {
		return time.Time{}
	}
	return at
}

func (i inspection) label() string {
	if label := i.Config.Labels["org.opencontainers.image.version"]; imageTag().MatchString(label) {
		return label
	}
	return ""
}

var pulledDigest = lazy.Regexp(`(?m)^Digest: (sha256:[0-9a-f]{64})\s*$`)

// tagMutex keeps one look-up from taking the tag that another has moved for the one to put back.
var tagMutex sync.Mutex

// lookUpTag returns the digest that a tag has in the registry. The pull moves the engine's own tag, and an entry with
// no guard would then run what nobody approved. So the tag is put back.
func (e engine) lookUpTag(ctx context.Context, tag string) (string, error) {
	name := e.r.Main.Name
	if tag != "" {
		name += ":" + tag
	}
	tagMutex.Lock()
	defer tagMutex.Unlock()
	before, _ := e.inspect(ctx, name) // the engine need not have it
	out, err := e.pull(ctx, name)
	if err != nil {
		return "", err
	}
	after, err := e.inspect(context.WithoutCancel(ctx), name)
	if before.ID != after.ID {
		e.restoreTag(context.WithoutCancel(ctx), before, cmp.Or(tag, "latest"))
	}
	if match := pulledDigest().FindSubmatch(out); match != nil {
		return string(match[1]), nil
	}
	if err != nil {
		return "", err
	}
	return e.digestOf(ctx, after, name)
}

// restoreTag uses the name that the engine gave, since podman takes a short one for a name on this machine.
func (e engine) restoreTag(ctx context.Context, before inspection, tag string) {
	for _, name := range before.RepoTags {
		if known := launch.ParsePackage(launch.Image, name); known.Version == tag && e.isLaunchRepository(known.Name) {
			_, _ = e.run(ctx, "tag", before.ID, name) // the digest that was asked for is right either way
		}
	}
}

// isLaunchRepository reports whether a repository, as a client prints it, is the launch's. Podman adds the host that
// it chose for a short name, and docker leaves out its own.
func (e engine) isLaunchRepository(repository string) bool {
	short := func(name string) string {
		name = strings.TrimPrefix(strings.TrimPrefix(name, "index."), "docker.io/")
		return strings.TrimPrefix(name, "library/")
	}
	wanted := short(e.r.Main.Name)
	_, withoutHost, _ := strings.Cut(repository, "/")
	isPodman := launch.ProgramName(e.r.Runner[0]) == "podman"
	return short(repository) == wanted || isPodman && withoutHost == wanted
}

// digestOf returns the digest under which an image came from the launch's repository.
func (e engine) digestOf(ctx context.Context, found inspection, name string) (string, error) {
	var repository string
	var digests []string
	for _, known := range found.RepoDigests {
		from, digest, _ := strings.Cut(known, "@")
		if e.isLaunchRepository(from) && imageDigest().MatchString(digest) && !strings.HasPrefix(from, "localhost/") {
			repository, digests = from, append(digests, digest)
		}
	}
	switch len(digests) {
	case 0:
		return "", builtHere
	case 1:
		return digests[0], nil
	}
	// Podman lists the digests of the platform's manifest and of each index that held it, in no useful order.
	tag := cmp.Or(launch.ParsePackage(launch.Image, name).Version, "latest")
	current, _ := e.run(ctx, "manifest", "inspect", repository+":"+tag) // it fails for what is no index
	chosen := digests[0]
	for _, digest := range digests {
		manifest, _ := e.run(ctx, "manifest", "inspect", repository+"@"+digest)
		if isIndex(manifest) {
			chosen = digest
			if bytes.Equal(manifest, current) {
				break
			}
		}
	}
	return chosen, nil
}

func isIndex(manifest []byte) bool {
	var index struct {
		Manifests []struct{} `json:"manifests"`
	}
	return jsontree.Unmarshal(manifest, &index) == nil && len(index.Manifests) > 0
}
