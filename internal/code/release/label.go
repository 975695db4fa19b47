package release

import (
	"slices"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// ShortVersion returns a release's version for a person to read: an image's digest is cut to 12 digits, as container
// clients show it. It is not escaped.
func ShortVersion(version string) string {
	if imageDigest().MatchString(version) {
		return version[:len("sha256:")+12]
	}
	return truncate(version)
}

// Label names a release, as in "notes 1.4.2". An image's version label, or else its tag, stands before its digest:
// "acme/notes 1.4.2 (sha256:3f1d6c17773a)". It is not escaped.
func Label(release *lock.Release) string {
	version := ShortVersion(release.Version)
	if tag := tagOf(release); tag != "" {
		return release.Package + " " + tag + " (" + version + ")"
	}
	return release.Package + " " + version
}

// tagOf returns an image's version label, or else the tag that it was asked for by, or "".
func tagOf(release *lock.Release) string {
	if release.Registry != string(launch.Image) {
		return ""
	}
	var names []string
	for _, part := range release.Tree {
		names = append(names, part.Version)
	}
	for _, spec := range release.For {
		names = append(names, launch.ParsePackage(launch.Image, spec).Version)
	}
	if i := slices.IndexFunc(names, imageTag().MatchString); i >= 0 {
		return names[i]
	}
	return ""
}
