package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/sse"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

const (
	maxReply     = 64 << 20
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// maxRetryAfter is the longest wait that an API can ask for and still be retried.
	maxRetryAfter = time.Minute
)

var errCut = errors.New("the model's reply broke off")

// An APIError is a refusal by the API, as an HTTP status or in the middle of a stream.
type APIError struct {
	Status int // zero within a stream
	Code   string
	// Message is the API's own text, which may quote the request.
	Message string

	retryAfter time.Duration
	// shouldRetry is the API's own advice: "true", "false" or none.
	shouldRetry string
}

// summary says what happened and what to do, in our own words.
func (e *APIError) summary() string {
	summary := "the model API failed in the middle of its reply"
	if e.Status != 0 {
		summary = fmt.Sprintf("the model API answered HTTP %d", e.Status)
	}
	switch {
	case e.outOfCredit():
		return summary + " (the account is out of credit or over its spending limit)"
	case e.Status == http.StatusUnauthorized, e.Status == http.StatusForbidden:
		return summary + " (check the key in keyEnv)"
	case e.Status == http.StatusNotFound, e.Status/100 == 3:
		return summary + " (check the model's url and name)"
	case e.Status == http.StatusRequestEntityTooLarge, e.Code == "context_length_exceeded":
		return summary + " (the tools and the conversation are too large for this model)"
	case e.retryAfter > maxRetryAfter:
		return summary + fmt.Sprintf(" (it asks for a wait of %s)", e.retryAfter.Round(time.Second))
	case e.Status == http.StatusTooManyRequests:
		return summary + " (rate limited: lower parallel, or raise retries)"
	}
	return summary
}

func (e *APIError) Error() string { return strings.TrimSuffix(e.summary()+": "+e.Message, ": ") }

// Ours is for package quote. An API's complaint may repeat the definitions that it was sent.
func (e *APIError) Ours() string {
	return fmt.Sprintf("the model's API answered with an error (HTTP %d): %s", e.Status, quote.Withheld)
}

// outOfCredit tells the 429 that waiting won't cure from the one that it will.
func (e *APIError) outOfCredit() bool {
	for _, word := range []string{"insufficient_quota", "billing", "credit", "spend_limit", "usage_limit"} {
		if strings.Contains(e.Code, word) {
			return true
		}
	}
	return e.Status == http.StatusPaymentRequired
}

func (e *APIError) temporary() bool {
	switch {
	case e.outOfCredit(), e.retryAfter > maxRetryAfter:
		return false
	case e.shouldRetry != "":
		return e.shouldRetry == "true"
	case e.Status == 0:
		return e.Code != "invalid_request_error"
	}
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return e.Status >= 500
}

// parseError reads the error member that both APIs use. Some compatible servers make it a string.
func parseError(member jsontext.Value) *APIError {
	tree, _ := jsontree.Parse(member)
	code := cmp.Or(tree.Get("details").Get("error_code").Str(), tree.Get("code").Str(), tree.Get("type").Str())
	return &APIError{Code: code, Message: cmp.Or(tree.Get("message").Str(), tree.Str())}
}

// exchange sends the conversation, again after each temporary fault. A reply
// counts only when it is whole, so no call of a broken one is ever run.
func (c *Conversation) exchange(ctx context.Context) (Reply, error) {
	body, err := jsontree.Marshal(c.dialect.request(c))
	if err != nil {
		return Reply{}, err
	}
	for try := 0; ; try++ {
		reply, err := c.post(ctx, body)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		wait := min(firstBackoff<<min(try, 8), maxBackoff)
		temporary := isNetworkFault(err)
		if refusal, ok := errors.AsType[*APIError](err); ok {
			temporary = refusal.temporary()
			wait = cmp.Or(refusal.retryAfter, wait)
			if c.model.Key != "" {
				refusal.Message = strings.ReplaceAll(refusal.Message, c.model.Key, "[key]")
			}
		}
		if !temporary || try >= c.model.Retries {
			if try > 0 {
				err = fmt.Errorf("after %d tries, %w", try+1, err)
			}
			return Reply{}, err
		}
		// The jitter keeps cases that run side by side from coming back together.
		select {
		case <-time.After(wait + rand.N(wait/4+1)):
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		}
	}
}

// isNetworkFault reports whether a connection failed, or ended too early.
func isNetworkFault(err error) bool {
	_, failed := errors.AsType[*net.OpError](err)
	return failed || errors.Is(err, errCut) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// sharedClient lets all conversations use the same connections.
var sharedClient = sync.OnceValues(newClient)

func newClient() (*http.Client, error) {
	client, err := webclient.New("")
	if err != nil {
		return nil, err
	}
	// A redirect would take the key to wherever it points.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client, nil
}

func (c *Conversation) post(ctx context.Context, body []byte) (Reply, error) {
	client, err := sharedClient()
	if err != nil {
		return Reply{}, err
	}
	address := c.dialect.endpoint(c.model.URL).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Reply{}, errors.New("the model's url is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	c.dialect.authorize(request.Header, c.model.Key)
	response, err := client.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // the URL may hold a key
		}
		return Reply{}, fmt.Errorf("cannot reach the model at %s: %w", request.URL.Host, err)
	}
	defer response.Body.Close()
	limited := io.LimitReader(response.Body, maxReply)
	if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), sse.ContentType) {
		return c.dialect.readStream(limited)
	}
	whole, err := io.ReadAll(limited)
	switch {
	case response.StatusCode != http.StatusOK:
		return Reply{}, statusError(response, whole)
	case err != nil:
		return Reply{}, errCut
	}
	return c.dialect.readWhole(whole)
}

func statusError(response *http.Response, body []byte) *APIError {
	tree, _ := jsontree.Parse(body) // a proxy's HTML page says no more than its status
	e := parseError(tree.Get("error").JSON())
	e.Status = response.StatusCode
	e.shouldRetry = response.Header.Get("X-Should-Retry")
	e.retryAfter = retryAfter(response.Header, time.Now())
	return e
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	const day = float64(24 * time.Hour)
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), day))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds*float64(time.Second), day))
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

// readEvents passes on the data of each server-sent event, until handle has
// had the last. A stream that ends before that gives errCut.
func readEvents(body io.Reader, handle func(data []byte) (last bool, err error)) error {
	events := sse.NewReader(body, maxReply)
	for {
		event, err := events.Next()
		if err != nil {
			return errCut
		}
		if last, err := handle(event.Data); last || err != nil {
			return err
		}
	}
}

func malformed(api API) error {
	return fmt.Errorf("the reply is not in the format of the %s API: check the model's api and url", api)
}
