package release

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// The marks of an npm part, besides lock.MarkScript.
const (
	markOptional = "optional" // the release runs without it
	markBundled  = "bundled"  // it comes inside another part's tarball, whose hash it has
	markAlias    = "npm:"     // followed by its name in the registry, if that is not its place's
)

// An npmLock is a package-lock.json.
type npmLock struct {
	Version int `json:"lockfileVersion"`
	// Packages has each package by its folder, and the project itself under "".
	Packages map[string]npmEntry `json:"packages"`
}

type npmEntry struct {
	Name      string `json:"name,omitzero"`
	Version   string `json:"version,omitzero"`
	Integrity string `json:"integrity,omitzero"`
	Resolved  string `json:"resolved,omitzero"`

	IsLink       bool `json:"link,omitzero"`
	IsOptional   bool `json:"optional,omitzero"`
	IsExtraneous bool `json:"extraneous,omitzero"`
	IsBundled    bool `json:"inBundle,omitzero"`
	HasScript    bool `json:"hasInstallScript,omitzero"`

	Bin  jsontext.Value `json:"bin,omitzero"`
	OS   jsontext.Value `json:"os,omitzero"`
	CPU  jsontext.Value `json:"cpu,omitzero"`
	Libc jsontext.Value `json:"libc,omitzero"`

	Dependencies map[string]string `json:"dependencies,omitzero"`
	Optional     map[string]string `json:"optionalDependencies,omitzero"`
}

// readLoosely reads JSON as npm does.
func readLoosely(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// npmFolder turns a part's place into its folder, with slashes.
func npmFolder(place string) string {
	return "node_modules/" + strings.ReplaceAll(place, ">", "/node_modules/")
}

func npmPlace(folder string) string {
	return strings.ReplaceAll(strings.TrimPrefix(folder, "node_modules/"), "/node_modules/", ">")
}

// splitPlace returns the place that holds this one, or "", and the last name.
func splitPlace(place string) (parent, name string) {
	cut := strings.LastIndex(place, ">")
	return place[:max(cut, 0)], place[cut+1:]
}

// placesOf lists where Node looks when the package at a place asks for a name, nearest first.
func placesOf(name, from string) []string {
	var places []string
	for ; from != ""; from, _ = splitPlace(from) {
		places = append(places, from+">"+name)
	}
	return append(places, name)
}

// find returns the place of the package that Node loads for a name, or "".
func (l *npmLock) find(from, name string) string {
	for _, place := range placesOf(name, from) {
		if _, ok := l.Packages[npmFolder(place)]; ok {
			return place
		}
	}
	return ""
}

// missingOptional names an optional dependency that npm left out, if there is one.
func (l *npmLock) missingOptional() string {
	for folder, entry := range l.Packages {
		for name := range entry.Optional {
			if l.find(npmPlace(folder), name) == "" {
				return name
			}
		}
	}
	return ""
}

// tree returns the lock as the parts of a release.
func (l *npmLock) tree() []lock.Part {
	var parts []lock.Part
	for folder, entry := range l.Packages {
		if folder == "" || entry.IsExtraneous {
			continue
		}
		place := npmPlace(folder)
		parts = append(parts, lock.Part{
			Place:     place,
			Version:   strings.TrimLeft(entry.Version, "=v"),
			Marks:     entry.marks(place),
			Hashes:    []string{l.hashOf(place)},
			Condition: entry.condition(),
		})
	}
	slices.SortFunc(parts, func(a, b lock.Part) int { return cmp.Compare(a.Place, b.Place) })
	return parts
}

func (e npmEntry) marks(place string) []string {
	var marks []string
	if _, name := splitPlace(place); e.Name != "" && e.Name != name {
		marks = append(marks, markAlias+e.Name)
	}
	if e.IsBundled {
		marks = append(marks, markBundled)
	}
	if e.IsOptional {
		marks = append(marks, markOptional)
	}
	if e.HasScript {
		marks = append(marks, lock.MarkScript)
	}
	return marks
}

// hashOf returns the SHA-512 of the tarball that holds a package, or "".
func (l *npmLock) hashOf(place string) string {
	for place != "" && l.Packages[npmFolder(place)].IsBundled {
		place, _ = splitPlace(place)
	}
	for hash := range strings.FieldsSeq(l.Packages[npmFolder(place)].Integrity) {
		if npmHash().MatchString(hash) {
			return hash
		}
	}
	return ""
}

// checkOrigins refuses a tree in which some package comes from Git, an address or a folder, even if it is optional.
func (l *npmLock) checkOrigins() error {
	for _, folder := range slices.Sorted(maps.Keys(l.Packages)) {
		entry, place := l.Packages[folder], npmPlace(folder)
		if !strings.HasPrefix(folder, "node_modules/") || entry.IsExtraneous {
			continue
		}
		isFetched := entry.Resolved == "" || strings.HasPrefix(entry.Resolved, "http")
		if entry.IsLink || !isFetched && !entry.IsBundled {
			return notFromRegistry(place)
		}
		needs := map[string]string{}
		maps.Copy(needs, entry.Dependencies)
		maps.Copy(needs, entry.Optional)
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			origin := launch.ParsePackage(launch.NPM, name+"@"+needs[name]).Origin
			if origin != launch.FromRegistry && !l.Packages[npmFolder(l.find(place, name))].IsBundled {
				return notFromRegistry(name)
			}
		}
	}
	return nil
}

// notFromRegistry is shown to models too, so it names a package only if the name is a plain one.
func notFromRegistry(place string) error {
	_, name := splitPlace(place)
	if !isNPMName(name) {
		return Unfreezable("it needs a package that is in no registry")
	}
	return Unfreezable("it needs the package " + name + ", which is in no registry")
}

// npmLockOf returns a lock from which "npm ci" installs exactly these parts. Each is an exact dependency of the folder
// that holds it, which leaves npm nothing to resolve.
func npmLockOf(parts []lock.Part) *npmLock {
	l := &npmLock{Version: 3, Packages: map[string]npmEntry{"": {Dependencies: map[string]string{}}}}
	for _, part := range parts { // a parent comes before what it holds
		if part.Has(markBundled) {
			continue
		}
		entry := npmEntry{Version: part.Version, Integrity: part.Hashes[0], Dependencies: map[string]string{}}
		spec := part.Version
		parent, name := splitPlace(part.Place)
		if part.Name() != name {
			entry.Name = part.Name()
			spec = markAlias + entry.Name + "@" + part.Version
		}
		l.Packages[npmFolder(part.Place)] = entry
		holder := ""
		if parent != "" {
			holder = npmFolder(parent)
		}
		l.Packages[holder].Dependencies[name] = spec
	}
	return l
}
