package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A Choice picks versions. The zero Choice takes them all.
type Choice struct {
	Last     int
	Versions []string
}

// among returns the chosen versions, oldest first. One that is named is returned even if it is not known.
func (c Choice) among(known []string) []string {
	if len(c.Versions) > 0 {
		known = c.Versions
	}
	known = slices.Compact(slices.SortedFunc(slices.Values(known), servercode.CompareVersions))
	if c.Last > 0 {
		return known[max(0, len(known)-c.Last):]
	}
	return known
}

// ReadFolder reads the saved catalogs named VERSION.json in dir, which gives the package its name.
func ReadFolder(dir string, choice Choice) (name string, releases []Release, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", nil, explainFolder(dir, err)
	}
	files := map[string]string{}
	var versions []string
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden || entry.IsDir() || !strings.EqualFold(ext, ".json") {
			continue
		}
		version := strings.TrimSuffix(entry.Name(), ext)
		files[version] = filepath.Join(dir, entry.Name())
		versions = append(versions, version)
	}
	if len(versions) == 0 {
		return "", nil, fmt.Errorf("%s has no saved catalogs named VERSION.json; "+
			"give one folder for each package, as in %s", dir, filepath.Join(dir, "*"))
	}
	for _, version := range choice.among(versions) {
		release := Release{Version: version, Err: fmt.Errorf("there is no %s.json in %s", version, dir)}
		if file, saved := files[version]; saved {
			release.Catalog, release.Err = readCatalog(file)
		}
		releases = append(releases, release)
	}
	abs, err := filepath.Abs(dir)
	return filepath.Base(abs), releases, err
}

func explainFolder(dir string, err error) error {
	info, statErr := os.Stat(dir)
	if statErr != nil {
		return fmt.Errorf("there is no folder %s; a package is named as npm:%[1]s", dir)
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is a file: history takes folders of saved catalogs, and diff compares two files", dir)
	}
	return err
}

func readCatalog(file string) (catalog.Catalog, error) {
	saved, err := source.ReadSaved(file, nil)
	if err != nil {
		return nil, err
	}
	for _, c := range saved.Servers {
		if len(saved.Servers) == 1 && c.Has(catalog.Tool) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%s must list the tools of one server; save one with mcptack dump --server NAME", file)
}

// Save writes each release that worked to dir, as ReadFolder reads it.
func Save(dir, name string, releases []Release) error {
	if err := saveAll(dir, name, releases); err != nil {
		return fmt.Errorf("cannot save the catalogs: %w", err)
	}
	return nil
}

func saveAll(dir, name string, releases []Release) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var failures []error
	for _, release := range releases {
		if release.Err != nil {
			continue
		}
		data, err := catalog.Servers{name: release.Catalog}.Marshal()
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, release.Version+".json"), data, 0o666)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
