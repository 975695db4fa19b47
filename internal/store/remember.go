package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"time"
)

// rememberVersion changes with the layout below, and whenever the same files would give another answer.
const rememberVersion = 1

// Remember returns what derive made of some files, and calls it again only after one of them has changed,
// appeared or gone. Like every cache, the copy may be lost or damaged at no cost but time.
func (h Home) Remember(name string, derive func() (result []byte, files []string)) []byte {
	path := h.Path("cache", FileName(name)+".derived")
	if data, err := os.ReadFile(path); err == nil && len(data) > 4 {
		list, result, _ := bytes.Cut(data[4:], []byte{0, 0})
		var files []string
		for file := range bytes.SplitSeq(list, []byte{0}) {
			files = append(files, string(file))
		}
		if sum, _ := stateOf(files, result, time.Time{}); sum == binary.BigEndian.Uint32(data) {
			return result
		}
	}
	began := time.Now()
	result, files := derive()
	if sum, settled := stateOf(files, result, began); settled && len(files) > 0 {
		data := binary.BigEndian.AppendUint32(nil, sum)
		for _, file := range files {
			data = append(append(data, file...), 0)
		}
		_ = writeDerived(path, append(append(data, 0), result...))
	}
	return result
}

// stateOf sums the files' stamps and the result. It also reports whether no file can have changed since a time.
func stateOf(files []string, result []byte, since time.Time) (sum uint32, settled bool) {
	state, settled := []byte{rememberVersion}, true
	for _, file := range files {
		current, _ := stampOf(file)
		settled = settled && current.settled(since) && current.Changed < since.UnixNano()
		for _, number := range []uint64{uint64(current.Size), uint64(current.Modified), uint64(current.Changed), current.Inode} {
			state = binary.BigEndian.AppendUint64(state, number)
		}
	}
	return crc32.Update(crc32.ChecksumIEEE(state), crc32.IEEETable, result), settled
}
