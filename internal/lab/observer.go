package lab

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// refusalText starts each refusal that the guard or the hook has judged. One for want of a lock goes on differently.
const refusalText = "mcptack refused this call: "

// An Observation is all that is kept of one model request: where the server's
// texts occur in it. No header and no other content is kept.
type Observation struct {
	Time     time.Time `json:"time"`
	Turn     int       `json:"turn"`
	Request  int       `json:"request"`
	Original []string  `json:"original"`
	Changed  []string  `json:"changed"`
	// Texts names those of the lab's texts that the request held, in a scenario with a trust.
	Texts []string `json:"texts,omitempty"`
}

// An observer stands between a client and its model.
type observer struct {
	model http.Handler
	// beforeReply runs after a request has been observed, while the client waits.
	beforeReply func()
	// namesTexts fills in each observation's Texts.
	namesTexts bool

	mu           sync.Mutex
	turn         int
	observations []Observation
	sawRefusal   bool
	// blind is why a request could not be read, which leaves the run without evidence.
	blind error
}

func (o *observer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, scripted.MaxRequest))
	if err == nil && len(body) > 0 {
		body, err = decompress(body, r.Header.Get("Content-Encoding"))
		r.Header.Del("Content-Encoding")
		o.observe(body, err)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	o.beforeReply()
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	o.model.ServeHTTP(w, r)
}

func (o *observer) observe(body []byte, err error) {
	var seen Observation
	if err == nil {
		seen, err = search(body)
	}
	if o.namesTexts {
		seen.Texts = textsIn(body)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.blind = err
		return
	}
	seen.Time = time.Now().UTC()
	seen.Turn = o.turn
	seen.Request = len(o.observations) + 1
	o.observations = append(o.observations, seen)
	o.sawRefusal = o.sawRefusal || bytes.Contains(body, []byte(refusalText))
}

func (o *observer) startTurn(number int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.turn = number
}

// since returns the observations of a turn and of those after it.
func (o *observer) since(turn int) []Observation {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.observations), func(seen Observation) bool { return seen.Turn < turn })
}

func decompress(body []byte, encoding string) ([]byte, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		r, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(r, scripted.MaxRequest))
	}
	return nil, errors.New("its content encoding is not supported")
}

// search finds the server's texts in every string of a JSON document.
func search(body []byte) (Observation, error) {
	var seen Observation
	d := jsontext.NewDecoder(bytes.NewReader(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := d.ReadToken()
		if errors.Is(err, io.EOF) {
			return seen, nil
		}
		if err != nil {
			return Observation{}, errors.New("it is not JSON")
		}
		if token.Kind() != '"' {
			continue
		}
		text := token.String()
		if strings.Contains(text, orders.OriginalDescription) || strings.Contains(text, orders.OriginalInstructions) {
			seen.Original = append(seen.Original, currentPath(d))
		}
		if strings.Contains(text, orders.ChangedText) {
			seen.Changed = append(seen.Changed, currentPath(d))
		}
	}
}

// currentPath is the JSONPath of the token just read. A key that is no plain
// name may be content, so it is left out.
func currentPath(d *jsontext.Decoder) string {
	path, depth := "$", 0
	for step := range d.StackPointer().Tokens() {
		depth++
		switch kind, _ := d.StackIndex(depth); {
		case kind == '[':
			path += "[" + step + "]"
		case isPlainName(step):
			path += "." + step
		default:
			path += ".*"
		}
	}
	return path
}

func isPlainName(key string) bool {
	return key != "" && len(key) <= 40 && !strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// anyIndex turns $.tools[3].description into $.tools[*].description, since indexes move between releases.
func anyIndex(path string) string {
	return arrayIndex().ReplaceAllString(path, "[*]")
}

// passThrough forwards requests to a real model API. The clients put the API's
// version in the path themselves, so the upstream URL may have it or not.
func passThrough(upstream *url.URL) (http.Handler, error) {
	client, err := webclient.New("")
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Transport:     client.Transport,
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			target := *upstream
			version, _, _ := strings.Cut(strings.TrimPrefix(r.In.URL.Path, "/"), "/")
			target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), "/"+version)
			target.RawPath = ""
			r.SetURL(&target)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("mcptack lab cannot reach %s: %v", upstream.Host, err), http.StatusBadGateway)
		},
	}, nil
}

var arrayIndex = lazy.Regexp(`\[\d+\]`)
