package store

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// The guard and the hook start often and need one server, while a lock may hold thousands of pins. So each lock
// has an index in the cache folder, which says where in the lock's file each server stands.
//
// The index holds no definition and no digest. A server is read from the lock itself, by lock.ParseSome, and counts
// only if it stands there under the key that was asked for. If that fails, or the lock's stamp is not the one in
// the index, the whole lock is read instead.
//
// The index is trusted about the parts of the lock that are not read: that they are sound, that they hold no other
// keys, and that a span is an entry of "servers". So whoever can write to the home folder can make a server look
// unpinned, and the hook passes such a server unless it is strict. That person could also edit the personal lock.
// Only a signature protects against them, and a signed lock is always read whole.

// indexVersion follows version 1, which held a copy of the pins under the same file name.
const indexVersion = 2

type lockIndex struct {
	Version int             `json:"version"`
	Stamp   stamp           `json:"stamp"`
	Servers map[string]span `json:"servers"`
	// Contents says where a server's "resourceContents" stand, which can be long and which the hook does not need.
	Contents map[string]span `json:"contents,omitempty"`
}

// span is the offsets at which a server's key starts and its entry ends.
type span [2]int64

// contentsKey is indented as only a server's own field is. A lock that is laid out otherwise is read more slowly.
const contentsKey = "\n      \"resourceContents\": "

func (h Home) indexPath(lockPath string) string {
	return h.Path("cache", FileName(RealPath(lockPath))+".pins")
}

// writeIndex is given the bytes of a lock that is sound. It does its best: without an index, all still works.
func (h Home) writeIndex(lockPath string, of stamp, data []byte) {
	spans, err := findServers(data)
	if err != nil {
		return
	}
	index := lockIndex{Version: indexVersion, Stamp: of, Servers: spans, Contents: map[string]span{}}
	for key, at := range spans {
		before, rest, found := bytes.Cut(data[at[0]:at[1]], []byte(contentsKey))
		scanner := jsontree.Scan(rest)
		if contents, err := scanner.Raw(); found && err == nil {
			start := at[0] + int64(len(before)+len(contentsKey))
			index.Contents[key] = span{start, start + int64(len(contents))}
		}
	}
	if text, err := jsontree.Marshal(index); err == nil {
		_ = writeDerived(h.indexPath(lockPath), append(text, '\n'))
	}
}

func findServers(data []byte) (map[string]span, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	for decoder.StackDepth() < 2 || decoder.StackPointer() != "/servers" {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
	spans := map[string]span{}
	for decoder.PeekKind() != '}' {
		quoted, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		start := decoder.InputOffset() - int64(len(quoted))
		var key string
		if err := jsontree.Unmarshal(quoted, &key); err != nil {
			return nil, err
		}
		if _, err := decoder.ReadValue(); err != nil {
			return nil, err
		}
		spans[key] = span{start, decoder.InputOffset()}
	}
	return spans, nil
}

// viewByIndex reports false if the lock must be read whole.
func (h Home) viewByIndex(lockPath string, current stamp, wanted lock.Selection) (LockView, bool) {
	index, ok := h.readIndex(lockPath)
	if !ok || index.Stamp != current {
		return LockView{}, false
	}
	file, err := os.Open(lockPath)
	if err != nil {
		return LockView{}, false
	}
	defer file.Close()
	keys := slices.Sorted(maps.Keys(index.Servers))
	servers := map[string]*lock.Server{}
	for _, key := range keys {
		if !wanted.HasServer(key) {
			continue
		}
		servers[key] = readServer(file, current.Size, key, index, wanted)
		if servers[key] == nil {
			return LockView{}, false
		}
	}
	return LockView{Keys: keys, Servers: servers, stamp: current}, true
}

func (h Home) readIndex(lockPath string) (lockIndex, bool) {
	var index lockIndex
	data, err := textfile.ReadBytes(h.indexPath(lockPath))
	ok := err == nil && jsontree.Unmarshal(data, &index) == nil && index.Version == indexVersion
	return index, ok
}

// readServer reads a span of a lock as if it were the only server. It returns nil unless that is the key's entry.
func readServer(file *os.File, size int64, key string, index lockIndex, wanted lock.Selection) *lock.Server {
	start, end := index.Servers[key][0], index.Servers[key][1]
	if start < 0 || end < start || end > size {
		return nil
	}
	var entry io.Reader = io.NewSectionReader(file, start, end-start)
	length := end - start
	if skip := index.Contents[key]; wanted.Tools != nil && start < skip[0] && skip[0] < skip[1] && skip[1] < end {
		length -= skip[1] - skip[0]
		entry = io.MultiReader(io.NewSectionReader(file, start, skip[0]-start), strings.NewReader("{}"),
			io.NewSectionReader(file, skip[1], end-skip[1]))
	}
	text := bytes.NewBuffer(make([]byte, 0, length+2*bytes.MinRead))
	fmt.Fprintf(text, `{"version":%d,"servers":{`, lock.Version)
	if _, err := text.ReadFrom(entry); err != nil {
		return nil
	}
	text.WriteString("}}")
	l, err := lock.ParseSome(text.Bytes(), wanted)
	if err != nil {
		return nil
	}
	return l.Servers[key]
}
