package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// image freezes a container at the digest of its index, which is the same on every platform. The engine keeps and
// verifies the image, so the release's folder in the store stays empty.
type image struct{}

var (
	imageDigest = lazy.Regexp(`^sha256:[0-9a-f]{64}$`)
	imageTag    = lazy.Regexp(`^\w[\w.+-]{0,127}$`)
)

// noLabel stands in the tree for the version of an image that has no version label.
const noLabel = "-"

const builtHere = Unfreezable("its image was built on this machine, and has no digest in a registry")

// versions gives the one image that the tag points to now: a client cannot list a tag's past.
func (image) versions(ctx context.Context, r *Request) ([]Published, error) {
	e := engineOf(r)
	digest := r.Main.Exact
	if digest == "" {
		var err error
		if digest, err = e.lookUpTag(ctx, r.Main.Version); err != nil {
			return nil, err
		}
	}
	found, err := e.describe(ctx, digest)
	if err != nil {
		return nil, err
	}
	return []Published{{Version: digest, At: found.created(), Allowed: true}}, nil
}

// resolve takes a digest or a tag for the choice's version.
func (image) resolve(ctx context.Context, r *Request, choice Choice) (*lock.Release, error) {
	e := engineOf(r)
	digest, err := e.choose(ctx, choice.Version)
	if err != nil {
		return nil, err
	}
	found, err := e.describe(ctx, digest)
	if err != nil {
		return nil, err
	}
	release := r.newRelease()
	release.Version = digest
	release.Tree = []lock.Part{{Place: r.Main.Name, Version: cmp.Or(found.label(), noLabel), Hashes: []string{digest}}}
	return release, nil
}

// choose returns the digest for a version, which is a digest, a tag, or "" for what the launch would run now.
func (e engine) choose(ctx context.Context, version string) (string, error) {
	main := e.r.Main
	version = cmp.Or(version, main.Exact)
	switch {
	case main.Name == "sha256":
		return "", Unfreezable("it names its image by an ID, which no registry knows")
	case imageDigest().MatchString(version):
		return version, nil
	case imageTag().MatchString(version):
		return e.lookUpTag(ctx, version)
	case version != "":
		return "", fmt.Errorf("%q is neither a tag nor a whole digest, which is sha256: and 64 digits", version)
	}
	// A client runs the image that it has under a tag, however old that is.
	local, err := e.inspect(ctx, main.Spec)
	if err != nil {
		return e.lookUpTag(ctx, main.Version)
	}
	digest, err := e.digestOf(ctx, local, main.Spec)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(e.r.Line.Options, pullsAtEachStart) {
		return e.lookUpTag(ctx, main.Version)
	}
	// Some engines give a digest to what they build, so only the registry can tell that others can fetch it.
	_, err = e.pull(ctx, main.At(digest))
	if err != nil && unknownToRegistry().MatchString(err.Error()) {
		return "", Unfreezable("its image cannot be pulled again: it was built here, was deleted, or needs a login")
	}
	return digest, err
}

var unknownToRegistry = lazy.Regexp(`manifest unknown|: not found|does not exist|resource is denied`)

func pullsAtEachStart(o launch.Option) bool {
	return o.Name == "--pull" && (o.Value == "always" || o.Value == "newer")
}

func (image) facts(ctx context.Context, r *Request, release *lock.Release) (Facts, error) {
	if err := checkImage(release); err != nil {
		return Facts{}, err
	}
	found, err := engineOf(r).describe(ctx, release.Version)
	return Facts{Published: found.created()}, err
}

// fetch pulls by digest even what is there under a tag, for some engines forget a digest when its tag moves on.
func (image) fetch(ctx context.Context, r *Request, release *lock.Release, _ string) error {
	if err := checkImage(release); err != nil {
		return err
	}
	e, name := engineOf(r), r.Main.At(release.Version)
	_, err := e.pull(ctx, name)
	if err != nil {
		if _, missing := e.inspect(ctx, name); missing == nil {
			return nil
		}
	}
	return err
}

func (image) runScripts(context.Context, *Request, *lock.Release, string) error { return nil }

// start leaves out --pull. The client then asks the registry only if the image is gone, and gets the same bytes.
func (image) start(r *Request, release *lock.Release, _ string) (transport.Endpoint, error) {
	if err := checkImage(release); err != nil {
		return transport.Endpoint{}, err
	}
	frozen, args := r.Endpoint, r.Runner[1:]
	frozen.Command, frozen.Args = r.Runner[0], nil
	for i, word := range args[:r.Main.Arg] {
		isPull := word == "--pull" || strings.HasPrefix(word, "--pull=") || i > 0 && args[i-1] == "--pull"
		if !isPull {
			frozen.Args = append(frozen.Args, word)
		}
	}
	name := r.Main.At(release.Version)
	frozen.Args = slices.Concat(frozen.Args, []string{name}, args[r.Main.Arg+1:])
	if line := launch.Parse(frozen.Command, frozen.Args); line != nil {
		if main, _ := line.Main(); main.Spec == name {
			return frozen, nil
		}
	}
	return transport.Endpoint{}, errors.New(`the launch has "--pull" as another option's value; join the two with "="`)
}

func checkImage(release *lock.Release) error {
	if !imageDigest().MatchString(release.Version) {
		return fmt.Errorf("the lock has %q where the image's digest belongs; freeze the server again", release.Version)
	}
	return nil
}
