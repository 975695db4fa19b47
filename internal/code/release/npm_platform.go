package release

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// An npm part's condition has the terms of package.json: "os=linux cpu=x64,arm64", or "os=!win32".
//
// We apply it ourselves, since npm would have to be told that the part is optional. It would then drop the part without
// a word if its tarball had been replaced, or could not be fetched.
var (
	npmCondition  = lazy.Regexp(`^((os|cpu|libc)=!?[\w.-]+(,!?[\w.-]+)*( |$))*$`)
	platformValue = lazy.Regexp(`^!?[\w.-]+$`)
)

// condition returns the platforms that the package itself names.
func (e npmEntry) condition() string {
	terms := []string{termOf("os", e.OS), termOf("cpu", e.CPU), termOf("libc", e.Libc)}
	return strings.Join(strings.Fields(strings.Join(terms, " ")), " ")
}

func termOf(key string, field jsontext.Value) string {
	values := stringList(jsontree.Read(field))
	values = slices.DeleteFunc(values, func(value string) bool { return !platformValue().MatchString(value) })
	if len(values) == 0 || slices.Equal(values, []string{"any"}) {
		return ""
	}
	return key + "=" + strings.Join(values, ",")
}

// stringList reads a list of texts, in which npm writes a single one bare.
func stringList(list jsontree.Value) []string {
	if list.Kind == jsontree.String {
		return []string{list.Str()}
	}
	var texts []string
	for item := range list.Items() {
		texts = append(texts, item.Str())
	}
	return texts
}

// An npmPlatform has the value of "os", "cpu" and, on Linux, "libc".
type npmPlatform map[string]string

func (p npmPlatform) meets(condition string) bool {
	return !slices.ContainsFunc(strings.Fields(condition), p.fails)
}

// fails follows npm: the value must not be excluded, and must be listed unless there are only exclusions.
func (p npmPlatform) fails(term string) bool {
	key, list, _ := strings.Cut(term, "=")
	values := strings.Split(list, ",")
	listsSome := slices.ContainsFunc(values, func(value string) bool { return value[0] != '!' })
	return p[key] == "" || slices.Contains(values, "!"+p[key]) || listsSome && !slices.Contains(values, p[key])
}

// partsFor returns those of a checked tree that are installed on the platform.
func (p npmPlatform) partsFor(tree []lock.Part) ([]lock.Part, error) {
	var parts []lock.Part
	isInstalled := map[string]bool{"": true}
	for _, part := range tree {
		parent, _ := splitPlace(part.Place)
		switch {
		case !isInstalled[parent]:
		case part.Has(markBundled) || p.meets(part.Condition):
			isInstalled[part.Place] = true
			parts = append(parts, part)
		case !part.Has(markOptional):
			return nil, quote.Errorf("the package %s is only for %s, and this machine is os=%s cpu=%s",
				quote.Words(part.Place), quote.Words(part.Condition), p["os"], p["cpu"])
		}
	}
	return parts, nil
}

// platformScript asks Node, which may be built for another processor than we are.
const platformScript = `
process.report.excludeNetwork = true
const libc = process.platform != 'linux' ? '' : process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl'
console.log(JSON.stringify({os: process.platform, cpu: process.arch, libc}))`

func (c *npmClient) partsForThisPlatform(ctx context.Context, tree []lock.Part) ([]lock.Part, error) {
	if !slices.ContainsFunc(tree, func(part lock.Part) bool { return part.Condition != "" }) {
		return tree, nil
	}
	if err := writeFile(c.scratch, "platform.cjs", platformScript); err != nil {
		return nil, err
	}
	out, err := runInstaller(ctx, c.scratch, []string{"PATH=" + c.path, c.nodeOptions()}, c.node, "platform.cjs")
	if err != nil {
		return nil, err
	}
	var platform npmPlatform
	if err := readLoosely(out, &platform); err != nil {
		return nil, quote.Errorf("asking node for its platform: %w", err)
	}
	return platform.partsFor(tree)
}
