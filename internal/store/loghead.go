package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// logHead is the file head: a line for each link, in this order. A link whose line is missing or damaged is zero.
// Older releases read and replace the first line, and leave the others alone.
type logHead struct {
	last     Link // the log's last entry
	searched Link // every decision up to this entry is kept
	kept     Link // the last decision that is kept
}

// headLineSize is the length of each line, so that one is replaced by one small write.
const headLineSize = 82

func headLine(link Link) []byte {
	line := fmt.Appendf(nil, "%d %019d %s", LogVersion, link.Seq, link.Hash)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

func readHead(file *os.File) logHead {
	data := make([]byte, 3*headLineSize)
	_, _ = file.ReadAt(data, 0) // it may have fewer lines
	line := func(i int) Link { return parseHeadLine(data[i*headLineSize:][:headLineSize]) }
	return logHead{last: line(0), searched: line(1), kept: line(2)}
}

func parseHeadLine(line []byte) Link {
	fields := bytes.Fields(line)
	if len(fields) < 4 {
		return Link{}
	}
	seq, _ := strconv.ParseInt(string(fields[1]), 10, 64)
	link := Link{seq, catalog.Digest(fields[2])}
	if !bytes.Equal(line, headLine(link)) {
		return Link{}
	}
	return link
}

// noteKept writes the lines of head that are about decisions. They may lag behind, so a failure costs only time.
func (h Home) noteKept(searched, kept Link) {
	file, err := os.OpenFile(h.headPath(), os.O_WRONLY, PrivateFile)
	if err != nil {
		return
	}
	defer file.Close()
	for i, link := range []Link{searched, kept} {
		if line := headLine(link); len(line) == headLineSize {
			_, _ = file.WriteAt(line, int64(i+1)*headLineSize)
		}
	}
}
