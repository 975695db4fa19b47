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

	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// DefaultRedirectURI is where the browser returns, on any free port, unless something else is asked for.
const DefaultRedirectURI = "http://127.0.0.1/callback"

// A callback is the loopback address to which the browser returns (RFC 8252).
type callback struct {
	url       *url.URL
	state     string
	succeeded bool // set before close

	page     atomic.Pointer[string] // where /start leads, if anywhere
	server   *http.Server
	response chan url.Values
	finished chan struct{}
}

// parseRedirect takes only an address on this machine, since whoever gets the browser back gets the code.
func parseRedirect(uri string) (*url.URL, error) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "http" || !webclient.IsLoopback(parsed.Hostname()) {
		return nil, errors.New("the redirect URI must start with http://127.0.0.1 or http://localhost, where " +
			"mcptack can wait for the browser; register such a one for the client, and pass it as --redirect-uri")
	}
	return parsed, nil
}

func listenForCallback(options SignIn, state string) (*callback, error) {
	address, err := parseRedirect(cmp.Or(options.RedirectURI, DefaultRedirectURI))
	if err != nil {
		return nil, err
	}
	host, port := cmp.Or(options.CallbackHost, address.Hostname()), cmp.Or(address.Port(), "0")
	if options.CallbackPort != 0 {
		port = strconv.Itoa(options.CallbackPort)
	}
	ip := host
	if strings.EqualFold(host, "localhost") {
		ip = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, port))
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser: %w; "+
			"close the agent if it has that port, or choose another --callback-port", err)
	}
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(host, port)
	c := &callback{url: address, state: state, response: make(chan url.Values, 1), finished: make(chan struct{})}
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
	if r.URL.Path != cmp.Or(c.url.Path, "/") || !hasState {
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
	return "http://" + c.url.Host + "/start?state=" + c.state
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
