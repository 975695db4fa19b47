package secret

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// MaskOldPin masks the passwords that the first recipe left in a stored launch. If there are none, or it is no
// launch, it returns the definition as it is.
func MaskOldPin(launch catalog.Definition) catalog.Definition {
	var fields map[string]jsontext.Value
	if launch.Kind != catalog.Launch || jsontree.Unmarshal(launch.JSON, &fields) != nil || fields["recipe"] != nil {
		return launch
	}
	m := newQuoter()
	changed := false
	// A field that is missing or of another type reads as empty, and so is never set.
	set := func(key string, value any) {
		fields[key], _ = jsontree.Marshal(value)
		changed = true
	}
	var command string
	var args []string
	_ = jsontree.Unmarshal(fields["command"], &command)
	_ = jsontree.Unmarshal(fields["args"], &args)
	line, _ := m.CommandLine(append([]string{command}, args...), false)
	if line[0] != command {
		set("command", line[0])
	}
	if !slices.Equal(line[1:], args) {
		set("args", line[1:])
	}
	for key, mask := range map[string]func(string) string{"url": m.URL, "headersHelper": m.Script} {
		var text string
		_ = jsontree.Unmarshal(fields[key], &text)
		if masked := mask(text); masked != text {
			set(key, masked)
		}
	}
	var loads map[string]string
	_ = jsontree.Unmarshal(fields["loads"], &loads)
	for name, value := range loads {
		if loads[name] = m.Loads(value); loads[name] != value {
			set("loads", loads)
		}
	}
	if !changed {
		return launch
	}
	raw, _ := jsontree.Marshal(fields) // what was read can be written
	masked, _ := catalog.Parse(catalog.Launch, raw)
	return masked
}
