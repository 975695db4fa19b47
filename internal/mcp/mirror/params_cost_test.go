package mirror_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

func TestDeepAndWideParametersCostLittle(t *testing.T) {
	for property, refused := range map[string]bool{
		`"#":{}`: false,
		`"#":{"type":"string","x-mcp-header":"#"}`: true,
	} {
		const levels = 95
		wide := `{"properties":{` + costly.Fill(400_000, property) + `}}`
		text := strings.Repeat(`{"properties":{"a":`, levels) + wide + strings.Repeat("}}", levels)
		schema := jsontree.Read([]byte(text))
		var err error
		allocated := costly.Allocated(func() { _, err = mirror.Params(schema) })
		if (err != nil) != refused || allocated > 8*len(wide) {
			t.Errorf("%s: %d bytes allocated for %d (%v)", property, allocated, len(wide), err)
		}
	}
}
