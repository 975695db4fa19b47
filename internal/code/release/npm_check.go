package release

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

var (
	npmName    = lazy.Regexp(`^(@[\w-][\w.-]*/[\w-]|\w)[\w.-]*$`)
	npmVersion = lazy.Regexp(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	npmRange   = lazy.Regexp(`^([\w^~<>=*][\w.+^~<>=*| -]*)?$`)
	// npm doesn't check a hash that it cannot read, and passes over a weaker one if the registry offers a stronger.
	npmHash = lazy.Regexp(`^sha512-[A-Za-z0-9+/]{86}==$`)
)

// isFileToNPM reports whether npm would take a word such as "notes.tgz" for a file on this machine.
func isFileToNPM(word string) bool {
	return launch.ParsePackage(launch.NPM, word).Origin != launch.FromRegistry
}

func isNPMName(name string) bool {
	const maxLength = 214 // npm's own limit
	return len(name) <= maxLength && npmName().MatchString(name) && !isFileToNPM(name) && name != "node_modules"
}

// IsNPMVersion reports whether version is written as an npm registry lists it, so is neither a range nor a tag.
func IsNPMVersion(version string) bool {
	return npmVersion().MatchString(version) && !isFileToNPM(version)
}

// IsNPMSpec reports whether p is a plain name in a registry, with a version, range or tag at most. npm is given
// nothing else, since it runs the scripts of a repository or a folder to pack it, even when told to run none.
func IsNPMSpec(p launch.Package) bool {
	return p.Origin == launch.FromRegistry && isNPMName(p.Name) && npmRange().MatchString(p.Version)
}

const restoreLock = "if the lock was edited or merged by hand, put back an earlier copy of it"

// checkNPMRelease checks each word of a release before npm sees it, since a lock may come from anyone.
func checkNPMRelease(release *lock.Release) error {
	earlier := map[string]lock.Part{}
	for _, part := range release.Tree {
		if fault := problemWith(part, earlier); fault != "" {
			return quote.Errorf("the release's line for %q %s; "+restoreLock, quote.Words(part.Place), fault)
		}
		earlier[part.Place] = part
	}
	for _, name := range append([]string{release.Package}, release.With...) {
		part, isListed := earlier[name]
		hasOtherVersion := name == release.Package && part.Version != release.Version
		if !isListed || !isNPMName(name) || hasOtherVersion || part.Name() != name || part.Has(markOptional) {
			return quote.Errorf("the release's tree has no fitting line for %q; "+restoreLock, quote.Words(name))
		}
	}
	return nil
}

// problemWith says what is wrong with a part, given those on the lines before it, or returns "".
func problemWith(part lock.Part, earlier map[string]lock.Part) string {
	parentPlace, name := splitPlace(part.Place)
	parent, hasParent := earlier[parentPlace]
	_, isRepeated := earlier[part.Place]
	switch {
	case !isNPMName(name):
		return "has no valid name"
	case isRepeated:
		return "is there twice"
	case !hasParent && (name != part.Place || part.Has(markBundled)):
		return "does not follow the package that holds it"
	case parent.Has(markBundled) && !part.Has(markBundled):
		return "is inside a bundled package, and is not bundled itself"
	case !IsNPMVersion(part.Version):
		return "has no exact version"
	case len(part.Hashes) != 1 || !npmHash().MatchString(part.Hashes[0]):
		return "needs exactly one whole SHA-512 hash"
	case slices.ContainsFunc(part.Marks, isUnknownMark):
		return "has a mark that this version of mcptack does not know"
	case !npmCondition().MatchString(part.Condition):
		return "has a condition that this version of mcptack does not know"
	}
	return ""
}

func isUnknownMark(mark string) bool {
	if name, isAlias := strings.CutPrefix(mark, markAlias); isAlias {
		return !isNPMName(name)
	}
	return mark != markOptional && mark != markBundled && mark != lock.MarkScript
}

// checkNPMLine refuses a launch that does more than run a program of packages in a registry.
func checkNPMLine(line *launch.Line) error {
	for _, p := range line.Packages {
		if !IsNPMSpec(p) {
			return Unfreezable("it does not name its package as a registry does")
		}
	}
	for _, option := range line.Options {
		if slices.Contains([]string{"-w", "--workspace", "--workspaces", "-C", "--prefix", "--dir"}, option.Name) {
			return Unfreezable("its option " + option.Name + " points to a project on this machine")
		}
	}
	return nil
}
