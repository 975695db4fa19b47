// Package recall lets the hook pass a call that it has passed before, while none of the files behind that
// answer has changed. It never decides anything: it only repeats what package hook decided.
//
// Most of a hook's cost is starting the program, whose libraries each initialise themselves. Go initialises a
// package as soon as its imports are, so this one, which imports next to nothing, answers from its init function
// before the others have begun. Keep it that way: strings, bytes and fmt would each move it far down the line.
package recall

import (
	"hash/fnv"
	"io"
	"os"
	"slices"
	"strconv"
	"time"
)

// maxInput bounds what is read here. A larger input takes the usual path.
const maxInput = 1 << 20

// taken is what init read from standard input before it found no answer.
var taken []byte

func init() {
	args := os.Args
	if len(args) < 3 || args[1] != "hook" || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return
	}
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return
	}
	taken, _ = io.ReadAll(io.LimitReader(os.Stdin, maxInput)) // the hook meets the same error
	if reply, found := Ask(taken).Recall(); found {
		_, _ = os.Stdout.WriteString(reply)
		os.Exit(0)
	}
}

// Stdin returns standard input from its beginning.
func Stdin() io.Reader {
	if len(taken) == 0 {
		return os.Stdin
	}
	return replay{}
}

type replay struct{}

func (replay) Read(p []byte) (int, error) {
	if len(taken) == 0 {
		return os.Stdin.Read(p)
	}
	n := copy(p, taken)
	taken = taken[n:]
	return n, nil
}

// Question is all that a hook's answer depends on, apart from files. The zero Question has no answer and keeps none.
type Question struct {
	text  string
	home  string
	asked time.Time
}

// Ask puts this process's arguments, folder and variables together with the hook's input.
func Ask(input []byte) Question {
	names, valid := Skim(input)
	dir, dirErr := os.Getwd()
	self, selfErr := os.Executable()
	if !valid || len(names) > 4096 || dirErr != nil || selfErr != nil {
		return Question{}
	}
	text := []byte("recall 1\x00" + dir + "\x00" + stamp(self) + "\x00" + string(names))
	for _, word := range slices.Concat(os.Args, locations()) {
		text = append(append(text, 0), word...)
	}
	return Question{string(text) + "\x00\x00", homeFolder(), time.Now()}
}

// locations returns the variables that may move an agent's settings or mcptack's own.
func locations() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _ := cut(variable, '=')
		return !slices.ContainsFunc([]string{"HOME", "_DIR", "OPENCODE_CONFIG", "APPDATA", "USERPROFILE"}, func(end string) bool {
			return len(name) >= len(end) && name[len(name)-len(end):] == end
		})
	})
}

func homeFolder() string {
	for i, arg := range os.Args {
		if flag, value := cut(arg, '='); flag == "--home" && (value != "" || i+1 == len(os.Args)) {
			return value
		} else if flag == "--home" {
			return os.Args[i+1]
		}
	}
	if dir := os.Getenv("MCPTACK_HOME"); dir != "" {
		return dir
	}
	if user, err := os.UserHomeDir(); err == nil {
		return user + "/.mcptack"
	}
	return ""
}

// Path is the file that holds the answer: the question in full, each file with its stamp, and the reply.
func (q Question) Path() string {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(q.text))
	return q.home + "/cache/passed/" + strconv.FormatUint(sum.Sum64(), 16)
}

// Recall returns what the hook printed when it passed this call, if that answer still stands.
func (q Question) Recall() (reply string, found bool) {
	if q.home == "" {
		return "", false
	}
	data, _ := os.ReadFile(q.Path())
	if len(data) <= len(q.text) || string(data[:len(q.text)]) != q.text || data[len(data)-1] != end {
		return "", false
	}
	for rest := string(data[len(q.text) : len(data)-1]); rest != ""; {
		var file, was string
		if file, rest = cut(rest, 0); file == "" {
			return rest, true
		}
		if was, rest = cut(rest, 0); was != stamp(file) {
			break
		}
	}
	return "", false
}

// end closes an answer's file, so that one that was cut short counts for nothing.
const end = 0xFF

// Answer returns the content for Path of a pass that rests on these files, missing ones included.
// It returns nil if one of them may have changed since the question was asked, or may yet change unnoticed.
func (q Question) Answer(reply string, files []string) []byte {
	if q.home == "" {
		return nil
	}
	data := []byte(q.text)
	for _, file := range files {
		current := stamp(file)
		if info, err := os.Stat(file); file == "" || err == nil && !settled(info, q.asked) {
			return nil
		}
		data = append(data, file+"\x00"+current+"\x00"...)
	}
	return append(append(data, "\x00"+reply...), end)
}

// stamp tells one state of a file from the next. It includes the change time, which no editor can set back.
func stamp(file string) string {
	info, err := os.Stat(file)
	if os.IsNotExist(err) {
		return "missing"
	} else if err != nil {
		return "unreadable"
	}
	inode, changed := identity(info)
	text := strconv.AppendUint(nil, inode, 36)
	for _, number := range []int64{info.Size(), info.ModTime().UnixNano(), changed} {
		text = strconv.AppendInt(append(text, ' '), number, 36)
	}
	return string(text)
}

// settled allows for coarse file clocks. Those that count whole seconds show it by their round values.
func settled(info os.FileInfo, asked time.Time) bool {
	_, changed := identity(info)
	tick := 20 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return changed < asked.Add(-tick).UnixNano()
}

func cut(text string, separator byte) (before, after string) {
	for i := range len(text) {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
