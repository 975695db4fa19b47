package agent

import (
	"errors"
	"strings"

	"golang.org/x/sys/windows/registry"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// registryValues returns the values of a key below HKLM or HKCU. The numbers in these policies are all switches.
func registryValues(path string) (values tree.Fields, err error) {
	hive, path, _ := strings.Cut(path, `\`)
	hives := map[string]registry.Key{"HKLM": registry.LOCAL_MACHINE, "HKCU": registry.CURRENT_USER}
	key, err := registry.OpenKey(hives[hive], path, registry.QUERY_VALUE)
	if errors.Is(err, registry.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer key.Close()
	names, err := key.ReadValueNames(0)
	for _, name := range names {
		if text, _, err := key.GetStringValue(name); err == nil {
			values = values.With(name, text)
		} else if lines, _, err := key.GetStringsValue(name); err == nil {
			values = values.With(name, strings.Join(lines, "\n"))
		} else if number, _, err := key.GetIntegerValue(name); err == nil {
			values = values.With(name, number != 0)
		}
	}
	return values, err
}
