package term

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Progress keeps one line on a terminal up to date with the work under way. Elsewhere it prints nothing.
type Progress struct {
	mu      sync.Mutex
	out     io.Writer // nil when there is nothing to draw on, or after Close
	verb    string
	total   int
	done    int
	running []string
	began   time.Time
}

// NewProgress starts a line such as "checking 2/5 (3s): git, notes".
func NewProgress(out io.Writer, verb string, total int) *Progress {
	p := &Progress{verb: verb, total: total, began: time.Now()}
	if total > 0 && takesEscapes(out) {
		p.out = out
		go func() {
			for p.update(func() {}) {
				time.Sleep(time.Second)
			}
		}()
	}
	return p
}

// Begin shows that work on name, which must be safe to print, has started. Call the result when it ends.
func (p *Progress) Begin(name string) (end func()) {
	p.update(func() { p.running = append(p.running, name) })
	return func() {
		p.update(func() {
			i := slices.Index(p.running, name)
			p.running = slices.Delete(p.running, i, i+1)
			p.done++
		})
	}
}

func (p *Progress) update(change func()) (drawn bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.out == nil {
		return false
	}
	seconds := int(time.Since(p.began).Seconds())
	line := []rune(fmt.Sprintf("%s %d/%d (%ds): %s", p.verb, p.done, p.total, seconds, strings.Join(p.running, ", ")))
	fmt.Fprint(p.out, "\r\x1b[K", string(line[:min(len(line), Width(p.out)-1)]))
	return true
}

// Close clears the line.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.out = nil
	}
}

// InParallel calls work for each name, at most limit at a time, under a Progress. It returns each call's error.
func InParallel(out io.Writer, verb string, names []string, limit int, work func(i int) error) []error {
	progress := NewProgress(out, verb, len(names))
	defer progress.Close()
	errs := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, name := range names {
		group.Go(func() error {
			defer progress.Begin(escape.Line(name))()
			errs[i] = work(i)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}
