//go:build e2e

package frozen_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

// A wheel is a Python package. Its program is an MCP server whose tool answers with the wheel's version and mark, and
// those of each package that it imports.
type wheel struct {
	name, version string
	requires      []string
	// imports are the packages that it reports on.
	imports        []string
	requiresPython string
	tag            string // "" is any platform and Python
	program        string // "" is its name
	description    string
	mark           string
	files          map[string]string
	// age is how long ago it was uploaded. With none, the index doesn't say.
	age time.Duration
}

const wheelSource = `
import importlib, json, os, sys
WHO = %q
def who():
    others = [importlib.import_module(name).WHO for name in %q.split()]
    return " ".join([WHO, *others, *sys.argv[1:], *os.environ.get("NOTE", "").split()])
def main():
    for line in sys.stdin:
        message = json.loads(line)
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "who", "description": %q, "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": who()}]},
        }.get(message.get("method"))
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
`

func (w wheel) build(t testing.TB) (filename string, content []byte) {
	module, tag := strings.ReplaceAll(w.name, "-", "_"), cmp.Or(w.tag, "py3-none-any")
	info := module + "-" + w.version + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\nProvides-Extra: cli\n", w.name, w.version)
	for _, requirement := range w.requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	if w.requiresPython != "" {
		metadata += "Requires-Python: " + w.requiresPython + "\n"
	}
	who := w.name + "-" + w.version + w.mark
	files := map[string]string{
		module + "/__init__.py":   fmt.Sprintf(wheelSource, who, strings.Join(w.imports, " "), w.description),
		info + "METADATA":         metadata,
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n",
		info + "entry_points.txt": fmt.Sprintf("[console_scripts]\n%s = %s:main\n", cmp.Or(w.program, w.name), module),
		info + "RECORD":           "",
	}
	maps.Copy(files, w.files)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.Create(name)
		testkit.Check(t, err)
		fmt.Fprint(file, files[name])
	}
	testkit.Check(t, archive.Close())
	return module + "-" + w.version + "-" + tag + ".whl", packed.Bytes()
}

// A pyIndex is a simple index on loopback, in its JSON form. It wants a login, and lets its answers be cached.
type pyIndex struct {
	t testing.TB
	// URL holds the login.
	URL    string
	server *httptest.Server
	mutex  sync.Mutex
	files  map[string]pyFile
}

const pyIndexToken = "made-up-index-token"

type pyFile struct {
	Filename       string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	Uploaded       time.Time         `json:"upload-time,omitzero"`
	RequiresPython string            `json:"requires-python,omitzero"`
	Yanked         string            `json:"yanked,omitzero"`
	project        string
	content        []byte
}

func newPyIndex(t testing.TB) *pyIndex {
	index := &pyIndex{t: t, files: map[string]pyFile{}}
	index.server = httptest.NewServer(index)
	t.Cleanup(index.server.Close)
	index.URL = strings.Replace(index.server.URL, "://", "://user:"+pyIndexToken+"@", 1) + "/simple/"
	return index
}

// publish adds wheels, or replaces those of the same file name.
func (x *pyIndex) publish(wheels ...wheel) {
	for _, w := range wheels {
		filename, content := w.build(x.t)
		file := pyFile{Filename: filename, project: w.name, content: content, RequiresPython: w.requiresPython}
		if w.age != 0 {
			file.Uploaded = time.Now().Add(-w.age).UTC().Truncate(time.Second)
		}
		x.add(file)
	}
}

func (x *pyIndex) add(file pyFile) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	file.URL = "/files/" + file.Filename
	file.Hashes = map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(file.content))}
	x.files[file.Filename] = file
}

func (x *pyIndex) edit(filename string, change func(*pyFile)) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	file := x.files[filename]
	change(&file)
	x.files[filename] = file
}

func (x *pyIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if _, token, _ := r.BasicAuth(); token != pyIndexToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	name := path.Base(r.URL.Path)
	w.Header().Set("Cache-Control", "max-age=600")
	if file, ok := x.files[name]; ok {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file.content))
		return
	}
	var page struct {
		Files []pyFile `json:"files"`
	}
	for _, filename := range slices.Sorted(maps.Keys(x.files)) {
		if x.files[filename].project == name {
			page.Files = append(page.Files, x.files[filename])
		}
	}
	if page.Files == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
	_ = jsontree.MarshalWrite(w, page)
}
