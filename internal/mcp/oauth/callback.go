package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A callback is the loopback address to which the browser returns (RFC 8252).
type callback struct {
	url, state string
	succeeded  bool // set before close

	page     atomic.Pointer[string] // where /start leads, if anywhere
	server   *http.Server
	response chan url.Values
	finished chan struct{}
}

func listenForCallback(host string, port int, state string) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser: %w; choose another --callback-port", err)
	}
	_, bound, _ := net.SplitHostPort(listener.Addr().String())
	c := &callback{
		url:      "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), bound) + "/callback",
		state:    state,
		response: make(chan url.Values, 1),
		finished: make(chan struct{}),
	}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

// ServeHTTP ignores any visit without the right state, so that no other page can end or steer the sign-in.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	hasState := subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) == 1
	if page := c.page.Load(); page != nil && hasState && r.URL.Path == "/start" {
		http.Redirect(w, r, *page, http.StatusFound)
		return
	}
	if r.URL.Path != "/callback" || !hasState {
		http.Error(w, "This is not the sign-in that mcptack is waiting for.", http.StatusBadRequest)
		return
	}
	select {
	case c.response <- query:
	default:
	}
	<-c.finished
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Connection", "close")
	if !c.succeeded {
		http.Error(w, "mcptack could not sign in. The reason is in its output.", http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "mcptack is signed in. You can close this tab.\n")
}

// leadTo returns an address of our own that redirects to page.
func (c *callback) leadTo(page string) string {
	c.page.Store(&page)
	return strings.TrimSuffix(c.url, "/callback") + "/start?state=" + c.state
}

func (c *callback) wait(ctx context.Context) (url.Values, error) {
	select {
	case response := <-c.response:
		return response, nil
	case <-ctx.Done():
		return nil, errors.New("the sign-in was not finished in the browser")
	}
}

func (c *callback) close() {
	close(c.finished)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.server.Shutdown(ctx) // lets the browser get its page
	_ = c.server.Close()
}

// OpenBrowser shows a page in the program that $BROWSER names, else in the system's browser.
func OpenBrowser(page string) error {
	command := browserCommand()
	if i := slices.Index(command, "%s"); i > 0 {
		command[i] = page
	} else {
		command = append(command, page)
	}
	cmd := exec.Command(command[0], command[1:]...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func browserCommand() []string {
	chosen := os.Getenv("BROWSER")
	if _, err := exec.LookPath(chosen); err == nil {
		return []string{chosen} // a path, which may have spaces in it
	}
	if fields := strings.Fields(chosen); len(fields) > 0 {
		return fields
	}
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
