package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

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
	listed := textsOf(views[0].Get("versions"))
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
	tag, versionRange := cmp.Or(client.settings["tag"], "latest"), r.Main.Version
	switch {
	case versionRange == "", versionRange == "*":
		versionRange = ""
	case isNPMTag(versionRange):
		tag, versionRange = versionRange, ""
	}

	var isDeprecated map[string]bool
	var rangeErr error
	var asking sync.WaitGroup
	if r.Main.Exact == "" {
		asked := cmp.Or(versionRange, ">=0.0.0")
		asking.Go(func() { isDeprecated, rangeErr = client.matching(ctx, r.Main.Name, asked) })
	}
	listing, err := client.listing(ctx, r.Main.Name)
	asking.Wait()
	if err != nil {
		return nil, err
	}
	hasOnlyPreReleases := !slices.ContainsFunc(listing.versions, func(v string) bool { return seriesOf(v) == "" })
	if rangeErr != nil && (versionRange != "" || !hasOnlyPreReleases) {
		return nil, rangeErr
	}

	var allowed []string
	switch tagged := listing.tags.Get(tag).Str(); {
	case r.Main.Exact != "":
		allowed = []string{r.Main.Exact}
	case versionRange != "":
		allowed = listing.inRange(tagged, isDeprecated)
	case !slices.Contains(listing.versions, tagged):
		return nil, quote.Errorf("the registry has no version of %s with the tag %q", r.Main.Name, tag)
	default:
		allowed = listing.upTo(tagged, isDeprecated)
	}
	isAllowed := map[string]bool{}
	for _, version := range allowed {
		isAllowed[version] = true
	}
	published := make([]Published, len(listing.versions))
	for i, version := range listing.versions {
		published[i] = Published{Version: version, At: listing.times[version], Allowed: isAllowed[version]}
	}
	return published, nil
}

var (
	npmTag           = lazy.Regexp(`^\w[\w.-]*$`)
	bareRange        = lazy.Regexp(`^v?(\d+|[xX])(\.|$)`)
	preReleaseSeries = lazy.Regexp(`^[\d.]+(-[A-Za-z]*)`)
)

// isNPMTag tells "next" from ranges such as "^1", "v1.2" and "x".
func isNPMTag(version string) bool {
	return npmTag().MatchString(version) && !bareRange().MatchString(version)
}

// upTo returns the versions that a tag may have stood for: the tagged one, and earlier ones that are not deprecated.
// A pre-release counts only if the tag is on one of the same series, such as "beta".
func (l npmListing) upTo(tagged string, isDeprecated map[string]bool) []string {
	earlier := slices.Clone(l.versions[:slices.Index(l.versions, tagged)])
	earlier = slices.DeleteFunc(earlier, func(version string) bool {
		return isDeprecated[version] || seriesOf(version) != "" && seriesOf(version) != seriesOf(tagged)
	})
	return append(earlier, tagged)
}

// seriesOf is "-beta" for "2.0.0-beta.3", and "" for a version that is no pre-release.
func seriesOf(version string) string { return firstMatch(preReleaseSeries(), version) }

// inRange follows npm, which takes the tagged version if the range has it, and a deprecated one only as a last resort.
func (l npmListing) inRange(tagged string, isDeprecated map[string]bool) []string {
	var current, deprecated []string
	for _, version := range l.versions {
		switch isOld, isInRange := isDeprecated[version]; {
		case !isInRange:
		case isOld:
			deprecated = append(deprecated, version)
		case version == tagged:
			return append(current, version)
		default:
			current = append(current, version)
		}
	}
	if len(current) == 0 {
		return deprecated
	}
	return current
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
		Publisher:     shortened(publisher),
		HasProvenance: view.Get("dist").Get("attestations").Get("provenance").Kind == jsontree.Object,
		Deprecated:    shortened(deprecationOf(view)),
	}, nil
}

// shortened keeps a registry's text to one short line. It must still be escaped where it is shown.
func shortened(text string) string {
	const maxLength = 300
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > maxLength {
		return string(letters[:maxLength]) + "…"
	}
	return string(letters)
}
