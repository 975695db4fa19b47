package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// An Authorizer supplies the bearer token for a remote server. Its errors may be shown to a model.
type Authorizer interface {
	// Token returns the token to send, or "" if there is none.
	Token(ctx context.Context) (string, error)
	// Challenged is told of a 401 or 403 in reply to a request that carried the token sent.
	// Again says that the request was challenged before. It reports whether there is now a better token to try.
	Challenged(ctx context.Context, reply *http.Response, sent string, again bool) (retry bool, err error)
}

// maxChallenges allows for an expired token, a login and wider scopes, all on one request.
const maxChallenges = 5

// A requester makes HTTP requests to one server, with its headers and token.
type requester struct {
	client *http.Client
	url    *url.URL
	header http.Header
	auth   Authorizer
	stderr io.Writer
	// life ends with the connection. A sign-in in the browser may outlast the request that began it.
	life        context.Context
	ownsClient  bool
	authorizing sync.RWMutex // read-locked by each call to auth
}

func newRequester(endpoint Endpoint, stderr io.Writer, tolerate func(protocol.Quirk)) (*requester, error) {
	address, err := webclient.ParseURL(endpoint.URL)
	if err != nil {
		return nil, err
	}
	client := endpoint.Client
	if client == nil {
		if client, err = webclient.NewIn(endpoint.Getenv, endpoint.CAFile); err != nil {
			return nil, err
		}
	}
	header := http.Header{"User-Agent": {"mcptack"}}
	for name, values := range endpoint.Header {
		header.Del(name)
		for _, value := range values {
			value = strings.TrimSpace(value) // a token read from a file often ends in a line feed
			if !mirror.IsToken(name) {
				return nil, errors.New("a header has a name that HTTP does not allow")
			}
			if strings.ContainsFunc(value, func(r rune) bool { return (r < ' ' && r != '\t') || r == 0x7f }) {
				return nil, fmt.Errorf("the value of the header %s has a line break or a control character", name)
			}
			header.Add(name, value)
		}
	}
	header.Del("Accept-Encoding") // the client undoes only the compression that it asked for itself

	// The copy shares the sockets and not the cookies, which a gateway's callers must not get from each other.
	private := *client
	private.Jar = &cookieJar{entry: &http.Request{Header: header}, tolerate: tolerate}
	w := &requester{client: &private, ownsClient: endpoint.Client == nil, url: address, header: header, stderr: stderr}
	if !endpoint.HasCredentials() {
		w.auth = endpoint.Auth
	}
	return w, nil
}

// HasCredentials reports whether a remote endpoint brings its own Authorization, which wins over a login.
func (e Endpoint) HasCredentials() bool {
	for name, values := range e.Header {
		if strings.EqualFold(name, "Authorization") && strings.TrimSpace(strings.Join(values, "")) != "" {
			return true
		}
	}
	address, err := webclient.ParseURL(e.URL)
	return err == nil && address.User != nil
}

// close waits for a refresh that is under way: were the program to end before it is stored, the login would be lost.
func (w *requester) close() {
	w.authorizing.Lock()
	defer w.authorizing.Unlock()
	if w.ownsClient {
		w.client.CloseIdleConnections()
	}
}

type outgoing struct {
	method   string
	url      *url.URL // nil is the endpoint's
	header   http.Header
	body     []byte
	patience time.Duration // for the reply to begin; zero leaves that to the context
	// ignoresChallenge is set for a request that is not worth a refresh or a sign-in.
	ignoresChallenge bool
}

// isChallenge reports whether a status asks for credentials, or for better ones.
func isChallenge(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// do makes a request. An authorization challenge is the one thing that makes it send the request again.
func (w *requester) do(ctx context.Context, out outgoing) (*reply, error) {
	for challenges := 0; ; challenges++ {
		reply, token, err := w.once(ctx, out)
		if err != nil || !isChallenge(reply.StatusCode) {
			return reply, err
		}
		if w.auth == nil || out.ignoresChallenge || challenges == maxChallenges {
			return reply, nil
		}
		w.authorizing.RLock()
		retry, err := w.auth.Challenged(w.life, reply.Response, token, challenges > 0)
		w.authorizing.RUnlock()
		if err == nil && !retry {
			return reply, nil
		}
		reply.close()
		if err != nil {
			return nil, &statusError{reply.StatusCode, err}
		}
	}
}

func (w *requester) once(ctx context.Context, out outgoing) (_ *reply, token string, err error) {
	if w.auth != nil {
		w.authorizing.RLock()
		token, err = w.auth.Token(ctx)
		w.authorizing.RUnlock()
		if err != nil {
			return nil, "", err
		}
	}
	r := &reply{patience: cmp.Or(out.patience, forever)}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	address := cmp.Or(out.url, w.url).String()
	request, err := http.NewRequestWithContext(r.ctx, out.method, address, bytes.NewReader(out.body))
	if err != nil {
		r.cancel(nil)
		return nil, "", errors.New("the server's URL is malformed") // err quotes the URL, which may hold a key
	}
	maps.Copy(request.Header, w.header)
	maps.Copy(request.Header, out.header)
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	timer := r.failAfter(r.patience, silentError)
	r.Response, err = w.client.Do(request) //nolint:bodyclose // reply.close does
	timer.Stop()
	if err != nil {
		defer r.cancel(nil)
		return nil, "", cmp.Or(context.Cause(r.ctx), w.networkError(err))
	}
	return r, token, nil
}

func (w *requester) networkError(err error) error {
	if redirect, ok := errors.AsType[*webclient.RedirectError](err); ok {
		writeNote(w.stderr, quote.Errorf("the redirect leads to %+.200q", quote.Words(redirect.Origin)))
	}
	if webclient.IsPermanent(err) {
		return &UnusableError{webclient.Cause(err)}
	}
	return &temporaryError{cause: webclient.Cause(err)}
}

// A reply is a response whose body cannot hang.
type reply struct {
	*http.Response
	ctx    context.Context
	cancel context.CancelCauseFunc
	// patience bounds the silence between messages, and stall that within one, while partial says so.
	patience, stall time.Duration
	partial         func() bool
}

func (r *reply) failAfter(limit time.Duration, cause func(time.Duration) error) *time.Timer {
	return time.AfterFunc(limit, func() { r.cancel(cause(limit)) })
}

// Read reads the body. Its errors, but for io.EOF, are in our own words.
func (r *reply) Read(buffer []byte) (int, error) {
	limit, cause := r.patience, silentError
	if r.partial() {
		limit, cause = r.stall, stalledError
	}
	timer := r.failAfter(limit, cause)
	n, err := r.Body.Read(buffer)
	timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // a reader's contract is this very value
		err = cmp.Or(context.Cause(r.ctx), error(errStreamCut))
	}
	return n, err
}

func (r *reply) readAll(limit int, stall time.Duration) ([]byte, error) {
	if r.ContentLength > int64(limit) {
		return nil, ErrTooLarge
	}
	limited := &io.LimitedReader{R: r, N: int64(limit) + 1}
	r.stall = stall
	// Some servers send the headers first and then do the work. One that states a length has done it.
	r.partial = func() bool {
		begun := limited.N <= int64(limit)
		return begun || r.ContentLength > 0 || r.StatusCode != http.StatusOK
	}
	body, err := io.ReadAll(limited)
	if err != nil {
		return nil, err
	}
	if len(body) > limit {
		return nil, ErrTooLarge
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}

func (r *reply) close() {
	_ = r.Body.Close()
	r.cancel(nil)
}

func (r *reply) mediaType() string {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// isWebPage goes by the body first, since frameworks label whatever they are handed as HTML.
func (r *reply) isWebPage(body []byte) bool {
	body = bytes.TrimSpace(body)
	return bytes.HasPrefix(body, []byte("<")) || (r.mediaType() == "text/html" && !bytes.HasPrefix(body, []byte("{")))
}
