package jsontree_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

func TestParsingTakesLittleMoreThanTheCanonicalText(t *testing.T) {
	for _, shape := range costly.Shapes() {
		for _, length := range []int{30_000, 300_000} {
			input := []byte(shape.Tool(length, 1))
			var v jsontree.Value
			parsed := costly.Allocated(func() { v, _ = jsontree.Parse(input) })
			viewed := costly.Allocated(func() { jsontree.View(v.JSON()) })
			if !v.Exists() || parsed > len(v.JSON())+4*len(input) || viewed > 2*len(input) {
				t.Errorf("%s of %d bytes: %d to parse, and %d to view", shape.Name, len(input), parsed, viewed)
			}
		}
	}
}

func TestIndentingCannotMultiplyATextsLength(t *testing.T) {
	deep := strings.Repeat("[", 190) + costly.Fill(100_000, "0") + strings.Repeat("]", 190)
	file := jsontree.Read([]byte(`{"a":{"b":1},"deep":` + deep + `}`))
	text, err := jsontree.MarshalIndent(file.JSON())
	if err != nil || len(text) > 3*len(file.JSON()) || !jsontree.Read(text).Equal(file) {
		t.Errorf("%d bytes became %d (%v)", len(file.JSON()), len(text), err)
	}
	if !bytes.HasPrefix(text, []byte("{\n  \"a\": {\n    \"b\": 1\n  },\n")) {
		t.Errorf("the outer levels are not indented: %.60s", text)
	}
}

func TestSplitStopsAtItsLimit(t *testing.T) {
	zeros := func(count int) []byte { return []byte("[0" + strings.Repeat(",0", count-1) + "]") }
	if items, err := jsontree.Split(zeros(jsontree.MaxItems)); err != nil || len(items) != jsontree.MaxItems {
		t.Errorf("at the limit: %d items, %v", len(items), err)
	}
	for _, array := range [][]byte{zeros(jsontree.MaxItems + 1), zeros(2_000_000)} {
		var err error
		allocated := costly.Allocated(func() { _, err = jsontree.Split(array) })
		if !errors.Is(err, jsontree.ErrTooManyItems) || allocated > 4<<20 {
			t.Errorf("%d bytes: %v, after allocating %d", len(array), err, allocated)
		}
	}
}
