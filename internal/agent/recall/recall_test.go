package recall

import (
	"go/build"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

func TestSkimKeepsNamesAndDropsArguments(t *testing.T) {
	got, valid := Skim([]byte(`{"session_id": "s", "tool_name": "a\"}", "tool_input": {"tool_name": ["}", {}]},
		"mcp_context": {"args": ["hunter2"], "server_name": "b"}, "mcp": true}`))
	if want := `{"tool_name":"a\"}","mcp_context":{"server_name":"b"},"mcp":true}`; !valid || string(got) != want {
		t.Errorf("got %s, %v", got, valid)
	}
	for _, input := range []string{"", "[]", `{"a"}`, `{"a":}`, `{"a":1,}`, `{"a":"b`, `{"a":[}`, `{}{}`, "{}\x00"} {
		if _, valid := Skim([]byte(input)); valid {
			t.Errorf("%q is taken for an object", input)
		}
	}
}

// Whatever a real parser takes, the skim must say the same of the tool's name.
func FuzzSkim(f *testing.F) {
	f.Add(`{"tool_input":{"tool_name":"x"},"tool\u005fname":"y","mcp":[1, {"a":"]"}] }`)
	f.Fuzz(func(t *testing.T, input string) {
		var whole, skimmed map[string]any
		names, valid := Skim([]byte(input))
		if json.Unmarshal([]byte(input), &whole) != nil || whole == nil {
			return
		}
		if err := json.Unmarshal(names, &skimmed); !valid || err != nil {
			t.Fatalf("skim %s: %v, %v", names, valid, err)
		}
		if _, isObject := whole["tool_name"].(map[string]any); !isObject && !reflect.DeepEqual(whole["tool_name"], skimmed["tool_name"]) {
			t.Errorf("skim %s", names)
		}
	})
}

func TestAnAnswerFallsWithItsFiles(t *testing.T) {
	dir := t.TempDir()
	present, missing := filepath.Join(dir, "present"), filepath.Join(dir, "missing")
	save := func(file string, data []byte) {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil || os.WriteFile(file, data, 0o600) != nil {
			t.Fatal("cannot write", file)
		}
	}
	q := Question{text: "q\x00\x00", home: dir, asked: time.Now()}
	save(present, []byte("a"))
	if q.Answer("", []string{present}) != nil {
		t.Error("a file that changed after the question was trusted")
	}
	q.asked = time.Now().Add(time.Hour)
	for name, upset := range map[string]func(answer []byte){
		"an edit":     func([]byte) { save(present, []byte("ab")) },
		"a new file":  func([]byte) { save(missing, nil) },
		"a torn file": func(answer []byte) { save(q.Path(), answer[:len(answer)-1]) },
	} {
		answer := q.Answer("{}\n", []string{present, missing})
		save(q.Path(), answer)
		if reply, found := q.Recall(); !found || reply != "{}\n" {
			t.Fatalf("got %q, %v", reply, found)
		}
		upset(answer)
		if _, found := q.Recall(); found {
			t.Errorf("the answer outlived %s", name)
		}
	}
}

func TestImportsStayFew(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, imported := range pkg.Imports {
		if !slices.Contains([]string{"hash/fnv", "io", "os", "slices", "strconv", "syscall", "time"}, imported) {
			t.Errorf("importing %s would let other packages initialise first", imported)
		}
	}
}
