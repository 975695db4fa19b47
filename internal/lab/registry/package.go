package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A Package is one version to publish.
type Package struct {
	Name, Version string
	// Files has each file's content by its path. A package.json is added.
	Files map[string]string
	// Bin has each program's file by its name.
	Bin          map[string]string
	Dependencies map[string]string
	Scripts      map[string]string
	// Manifest holds any further fields of package.json.
	Manifest map[string]any

	// Published is left out of the registry's answer if it is zero.
	Published time.Time
	// Tag is "latest" if it is empty.
	Tag           string
	Publisher     string
	HasProvenance bool
	// Listed holds fields that the registry gives in place of the manifest's, or beside them, such as "deprecated".
	Listed map[string]any
	// DistLacks names the hashes that the registry doesn't give: "integrity", "shasum" or both.
	DistLacks []string
}

// TarballPath is where the tarball is served, under the registry's URL.
func (p Package) TarballPath() string {
	return p.Name + "/-/" + path.Base(p.Name) + "-" + p.Version + ".tgz"
}

func (p Package) manifest() map[string]any {
	manifest := map[string]any{"name": p.Name, "version": p.Version}
	tables := map[string]map[string]string{"bin": p.Bin, "dependencies": p.Dependencies, "scripts": p.Scripts}
	for field, table := range tables {
		if len(table) > 0 {
			manifest[field] = table
		}
	}
	maps.Copy(manifest, p.Manifest)
	return manifest
}

// tarball gives the same bytes for the same package, so that two registries can serve one release.
func (p Package) tarball() []byte {
	manifest, err := jsontree.Marshal(p.manifest())
	if err != nil {
		panic(err) // the caller's literal is no JSON
	}
	files := map[string]string{"package.json": string(manifest)}
	maps.Copy(files, p.Files)

	// Writing to memory cannot fail.
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = archive.Write([]byte(files[name]))
	}
	_ = archive.Close()
	_ = zipper.Close()
	return packed.Bytes()
}
