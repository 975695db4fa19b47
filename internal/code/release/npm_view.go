package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// view returns some fields of each version that fits a spec. It has a cache of its own, since npm answers from the
// user's when the registry is down.
func (c *npmClient) view(ctx context.Context, spec string, fields ...string) ([]jsontree.Value, error) {
	// npm drops the name of a field that stands alone, so two are asked for that every version has.
	args := []string{"view", spec, "name", "version", "--json", anyAge, "--cache=" + filepath.Join(c.scratch, "cache")}
	out, _, err := c.run(ctx, c.scratch, append(args, fields...)...)
	if err != nil {
		return nil, err
	}
	answer := jsontree.Read(out)
	if answer.Kind == jsontree.Object {
		return []jsontree.Value{answer}, nil
	}
	if answer.Len() == 0 {
		return nil, fmt.Errorf("the registry has no version of %s", spec)
	}
	return slices.Collect(answer.Items()), nil
}

// An npmListing is what a registry says of a package as a whole.
type npmListing struct {
	versions []string // in npm's order, lowest first
	tags     jsontree.Value
	times    map[string]time.Time
}

func (c *npmClient) listing(ctx context.Context, name string) (npmListing, error) {
	views, err := c.view(ctx, name+"@latest", "versions", "dist-tags", "time")
	if err != nil {
		return npmListing{}, err
	}
	listing := npmListing{tags: views[0].Get("dist-tags"), times: map[string]time.Time{}}
	listed := stringList(views[0].Get("versions"))
	listing.versions = slices.DeleteFunc(listed, func(version string) bool { return !IsNPMVersion(version) })
	for member := range views[0].Get("time").Members() {
		listing.times[member.Key] = timeOf(member.Value)
	}
	return listing, nil
}

// timeOf is zero for anything but a time.
func timeOf(text jsontree.Value) time.Time {
	at, _ := time.Parse(time.RFC3339, text.Str())
	return at.UTC()
}

// matching returns the versions in a range, and for each whether it is deprecated.
func (c *npmClient) matching(ctx context.Context, name, versionRange string) (map[string]bool, error) {
	views, err := c.view(ctx, name+"@"+versionRange, "deprecated")
	isDeprecated := map[string]bool{}
	for _, view := range views {
		if version := view.Get("version").Str(); IsNPMVersion(version) {
			isDeprecated[version] = deprecationOf(view) != ""
		}
	}
	return isDeprecated, err
}

func deprecationOf(view jsontree.Value) string {
	if view.Get("deprecated").IsTrue() {
		return "deprecated"
	}
	return view.Get("deprecated").Str()
}

func (npm) versions(ctx context.Context, r *Request) ([]Published, error) {
	client, err := newNPMClient(r)
	if err != nil {
		return nil, err
	}
	defer client.close()
	listing, err := client.listing(ctx, r.Main.Name)
	if err != nil {
		return nil, err
	}
	allowed, err := client.allowedVersions(ctx, r.Main, listing)
	if err != nil {
		return nil, err
	}
	published := make([]Published, len(listing.versions))
	for i, version := range listing.versions {
		published[i] = Published{Version: version, At: listing.times[version], Allowed: allowed[version]}
	}
	return published, nil
}

// allowedVersions returns the version that npm would choose for p, and the earlier ones that it may have chosen in
// their day. npm takes the tagged version if the range has it, and a deprecated one only as a last resort.
func (c *npmClient) allowedVersions(ctx context.Context, p launch.Package, l npmListing) (map[string]bool, error) {
	if p.Exact != "" {
		return map[string]bool{p.Exact: true}, nil
	}
	tag, versionRange := cmp.Or(c.settings["tag"], "latest"), p.Version
	if isNPMTag(p.Version) {
		tag = p.Version
	}
	tagged := l.tags.Get(tag).Str()
	followsTag := p.Version == "" || p.Version == "*" || isNPMTag(p.Version)
	if followsTag {
		if !slices.Contains(l.versions, tagged) {
			return nil, quote.Errorf("the registry has no version of %s with the tag %q", p.Name, tag)
		}
		versionRange = "<=" + tagged
	}
	isDeprecated, err := c.matching(ctx, p.Name, versionRange)
	if err != nil {
		return nil, err
	}
	if followsTag {
		isDeprecated[tagged] = false
	}
	current, deprecated := map[string]bool{}, map[string]bool{}
	for _, version := range l.versions {
		isOld, isInRange := isDeprecated[version]
		if isOld {
			deprecated[version] = true
		} else if isInRange {
			current[version] = true
		}
		if current[tagged] {
			break
		}
	}
	if len(current) == 0 {
		return deprecated, nil
	}
	return current, nil
}

var (
	npmTag    = lazy.Regexp(`^\w[\w.-]*$`)
	bareRange = lazy.Regexp(`^v?(\d+|[xX])(\.|$)`)
)

// isNPMTag tells "next" from ranges such as "^1", "v1.2" and "x".
func isNPMTag(version string) bool {
	return npmTag().MatchString(version) && !bareRange().MatchString(version)
}

func (npm) facts(ctx context.Context, r *Request, release *lock.Release) (Facts, error) {
	if !isNPMName(release.Package) || !IsNPMVersion(release.Version) {
		return Facts{}, errors.New("the release has no valid name and version")
	}
	client, err := newNPMClient(r)
	if err != nil {
		return Facts{}, err
	}
	defer client.close()
	views, err := client.view(ctx, release.Package+"@"+release.Version, "time", "_npmUser", "dist", "deprecated")
	if err != nil {
		return Facts{}, err
	}
	view := views[0]
	// npm writes a person as "NAME <ADDRESS>", or leaves the registry's object as it is.
	publisher, _, _ := strings.Cut(cmp.Or(view.Get("_npmUser").Str(), view.Get("_npmUser").Get("name").Str()), " <")
	return Facts{
		Published:     timeOf(view.Get("time").Get(release.Version)),
		Publisher:     truncate(publisher),
		HasProvenance: view.Get("dist").Get("attestations").Get("provenance").Kind == jsontree.Object,
		Deprecated:    truncate(deprecationOf(view)),
	}, nil
}

// truncate keeps a registry's text to one short line. It must still be escaped where it is shown.
func truncate(text string) string {
	const maxLength = 300
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > maxLength {
		return string(letters[:maxLength]) + "…"
	}
	return string(letters)
}
