package store

import (
	"strconv"
	"time"
)

// stamp tells one state of a file from the next without reading it.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed"`
	Inode    uint64 `json:"inode"`
}

// tooRecent reports whether the file could be written again and keep this stamp, because its clock has not ticked
// since. File clocks are coarse, and those that count whole seconds show it by their round values.
func (s stamp) tooRecent(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.Changed)).Abs() <= tick
}

// Stamp returns a text that changes whenever the file does. It is "" if the file is missing, or was written so lately
// that its next change might not show. It leaves out the inode, which a shared folder may number anew.
func Stamp(path string) string {
	s, err := stampOf(path)
	if err != nil || s.tooRecent(time.Now()) {
		return ""
	}
	text := strconv.AppendInt(make([]byte, 0, 48), s.Size, 10)
	text = strconv.AppendInt(append(text, ':'), s.Modified, 10)
	return string(strconv.AppendInt(append(text, ':'), s.Changed, 10))
}
