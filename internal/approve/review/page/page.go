// Package page serves the review as a local web page, to the one browser that brings the code shown on the terminal.
package page

import (
	"context"
	"embed"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

//go:embed assets
var assets embed.FS

// idleLimit ends a review whose page was closed, or never opened. An open page calls every few seconds.
const idleLimit = 30 * time.Minute

// Page is one review in a browser.
type Page struct {
	State  review.State
	Scope  review.Scope
	Me     string
	Person *term.Person
	Style  report.Style

	// These may be nil.
	Open       func(url string) error
	Short      func(path string) string
	Protection func() review.Protection
	NewUpdater func(*lock.Lock) *update.Updater

	gate       gate
	readings   readings
	deck       review.Deck
	severities severities
	finished   context.CancelFunc
	idle       *time.Timer
	ending     ending
	work       work
	// kept holds the updates that are in no file.
	kept []offer
	// mu lets one request at a time at the state, and at the keys that sign it.
	mu sync.Mutex
}

// Prepare asks now for any passphrase that a decision would need, since the page cannot.
func (p *Page) Prepare(keys *signing.Keyring) {
	for _, id := range slices.Sorted(maps.Keys(review.Load(p.State, p.Scope).Locks)) {
		_, _ = review.SigningKey(p.State, id) // the page says what is wrong
	}
	if keys != nil {
		keys.Passphrase = nil
	}
}

// Serve shows the page until the person is done or ctx ends.
func (p *Page) Serve(ctx context.Context, port uint16) error {
	listener, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("cannot serve the page: %w; try another --port, or --terminal", err)
	}
	ctx, p.finished = context.WithCancel(ctx)
	defer p.work.running.Wait() // or a server that it started would be left behind
	defer p.finished()
	p.work.ctx = ctx
	p.idle = time.AfterFunc(idleLimit, func() {
		p.say("The page has not been open for a while, so the review has ended.")
		p.finished()
	})
	defer p.idle.Stop()
	p.ending.over = make(chan struct{})
	p.gate.host = listener.Addr().String()
	p.introduce()

	server := &http.Server{Handler: p.handler(), ReadTimeout: 30 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // ends with Shutdown
	if p.Open != nil {
		// Without the code: any program can read a browser's command line.
		_ = p.Open("http://" + p.gate.host + "/") // the link is on the screen anyway
	}
	go p.renewOnEnter()
	<-ctx.Done()

	p.announceEnd()
	// Answers that are on their way get to finish.
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	p.mu.Lock()
	defer p.mu.Unlock()
	return server.Close()
}

func (p *Page) say(format string, args ...any) { fmt.Fprintf(p.Person.Out, format+"\n", args...) }

func (p *Page) introduce() {
	snapshot := review.Load(p.State, p.Scope)
	waiting := snapshot.Waiting()
	report.WriteProblems(p.Person.Out, "error", snapshot.Problems)
	p.say("%s to review.", report.Count(len(waiting), "change"))
	if offered := p.stampOf(snapshot, nil).Offered; offered > 0 {
		p.say("%s on offer, on the Updates tab.", report.Count(offered, "update"))
	}
	for i, item := range waiting {
		if i > 0 && waiting[i-1].Lock == item.Lock {
			continue
		}
		if destination, err := review.Destination(p.State, item.Lock); err != nil {
			p.say("%s", p.Style.Yellow("warning: "+escape.Line(err.Error())))
		} else {
			p.say("Decisions are saved in %s.", escape.Line(destination))
		}
	}
	p.showCode()
	p.say("%s", p.Style.Dim("Enter makes a new code. Ctrl-C ends the review. With no browser, use --terminal."))
}

func (p *Page) showCode() {
	code := p.gate.renew()
	link := "http://" + p.gate.host + "/#" + code
	p.say("\n  Open  %s\n  or type this code into the page:  %s\n", p.Style.Bold(link), p.Style.Bold(code))
}

func (p *Page) renewOnEnter() {
	for {
		if _, err := p.Person.ReadLine(); err != nil {
			p.finished()
			return
		}
		p.showCode()
	}
}

func (p *Page) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveAsset)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	mux.HandleFunc("POST /api/session", p.openSession)
	mux.Handle("GET /api/review", p.private(p.review))
	mux.Handle("GET /api/stamp", p.private(p.stamp))
	mux.Handle("GET /api/servers", p.private(p.servers))
	mux.Handle("GET /api/status", p.private(p.status))
	mux.Handle("GET /api/tools", p.private(p.tools))
	mux.Handle("GET /api/definition", p.private(p.definition))
	mux.Handle("GET /api/history", p.private(p.history))
	mux.Handle("GET /api/log", p.private(p.log))
	mux.Handle("POST /api/decide", p.private(p.decide))
	mux.Handle("POST /api/undo-plan", p.private(p.previewUndo))
	mux.Handle("POST /api/undo", p.private(p.undo))
	mux.Handle("POST /api/switch-off", p.private(p.switchOff))
	mux.Handle("POST /api/forget", p.private(p.forget))
	mux.Handle("GET /api/updates", p.private(p.updates))
	mux.Handle("GET /api/updates/work", p.private(p.workNow))
	mux.Handle("POST /api/updates/look", p.private(p.lookForUpdates))
	mux.Handle("POST /api/updates/start", p.private(p.startUpdate))
	mux.Handle("POST /api/updates/accept", p.private(p.acceptUpdate))
	mux.Handle("POST /api/updates/decline", p.private(p.declineUpdate))
	mux.Handle("POST /api/done", p.private(p.done))
	mux.HandleFunc("GET /api/end", p.awaitEnd)
	return p.gate.sameOrigin(mux)
}

// serveAsset needs no code: the assets are the same for everyone, and hold nothing of the review.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if name == "" {
		name = "index.html"
	}
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// Not the system's table, which on Windows may call a script plain text.
	types := map[string]string{
		".html": "text/html",
		".css":  "text/css",
		".js":   "text/javascript",
		".svg":  "image/svg+xml",
	}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data)
}
