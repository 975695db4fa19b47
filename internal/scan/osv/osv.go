// Package osv asks the OSV database (https://osv.dev) about packages.
package osv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// DefaultURL is the public API.
const DefaultURL = "https://api.osv.dev"

const (
	batchSize   = 1000 // the most queries that the API takes at once
	maxPages    = 100
	maxResponse = 32 << 20
	timeout     = 60 * time.Second
)

// A Package is one release, or every release if Version is empty.
type Package struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	Version   string `json:"-"`
}

// An Advisory is the part of an OSV record that a finding shows.
type Advisory struct {
	ID        string `json:"id"`
	Summary   string `json:"summary"`
	Withdrawn string `json:"withdrawn"`
	Database  struct {
		Severity string `json:"severity"`
	} `json:"database_specific"`
	Affected []struct {
		Package Package `json:"package"`
		Ranges  []struct {
			Type   string `json:"type"`
			Events []struct {
				Fixed string `json:"fixed"`
			} `json:"events"`
		} `json:"ranges"`
	} `json:"affected"`
}

// IsMalware reports whether the advisory is about a malicious package, not a flaw.
func (a Advisory) IsMalware() bool { return strings.HasPrefix(a.ID, "MAL-") }

// FixedIn returns the releases of p that fix it.
func (a Advisory) FixedIn(p Package) []string {
	var versions []string
	for _, affected := range a.Affected {
		for _, r := range affected.Ranges {
			for _, event := range r.Events {
				if event.Fixed != "" && r.Type != "GIT" && affected.Package.Name == p.Name {
					versions = append(versions, event.Fixed)
				}
			}
		}
	}
	return versions
}

// Client talks to the API at URL.
type Client struct{ URL string }

// api is the connection that one Lookup uses.
type api struct {
	base string // the URL, without the path of any endpoint
	web  *http.Client
}

func (c Client) open() (api, error) {
	web, err := webclient.New("")
	if err != nil {
		return api{}, err
	}
	web.CheckRedirect = nil // follows net/http's own rule, since a mirror may send us on to another host
	base := strings.TrimRight(c.URL, "/")
	base = strings.TrimSuffix(base, "/querybatch")
	base = strings.TrimSuffix(base, "/v1")
	return api{base: base, web: web}, nil
}

type query struct {
	Package   Package `json:"package"`
	Version   string  `json:"version,omitzero"`
	PageToken string  `json:"page_token,omitzero"`
}

type batch struct {
	Queries []query `json:"queries"`
}

type answers struct {
	Results []struct {
		Vulns         []Advisory `json:"vulns"`
		NextPageToken string     `json:"next_page_token"`
	} `json:"results"`
}

// Lookup returns the advisories of each package. With an error it still returns what it learned.
func (c Client) Lookup(ctx context.Context, packages []Package) (map[Package][]Advisory, error) {
	found := map[Package][]Advisory{}
	service, err := c.open()
	if err != nil {
		return found, err
	}
	defer service.web.CloseIdleConnections()
	for part := range slices.Chunk(packages, batchSize) {
		if err := service.list(ctx, part, found); err != nil {
			return found, err
		}
	}
	return found, service.describe(ctx, found)
}

// list follows every page. Each query has a token of its own, and only those with one are sent again.
func (s api) list(ctx context.Context, packages []Package, found map[Package][]Advisory) error {
	var pending []query
	for _, p := range packages {
		pending = append(pending, query{Package: p, Version: p.Version})
	}
	for range maxPages {
		var page answers
		if err := s.call(ctx, "/v1/querybatch", batch{pending}, &page); err != nil {
			return err
		}
		if len(page.Results) != len(pending) {
			return fmt.Errorf("it answered %d of %d queries", len(page.Results), len(pending))
		}
		var more []query
		for i, result := range page.Results {
			q := pending[i]
			for _, a := range result.Vulns {
				if !slices.ContainsFunc(found[q.Package], func(b Advisory) bool { return a.ID == b.ID }) {
					found[q.Package] = append(found[q.Package], a)
				}
			}
			if result.NextPageToken != "" {
				q.PageToken = result.NextPageToken
				more = append(more, q)
			}
		}
		if len(more) == 0 {
			return nil
		}
		pending = more
	}
	return fmt.Errorf("its answer has more than %d pages", maxPages)
}

// describe fetches each advisory's record, since a batch gives ids only, and drops those that were withdrawn.
func (s api) describe(ctx context.Context, found map[Package][]Advisory) error {
	records := map[string]*Advisory{}
	var group errgroup.Group
	group.SetLimit(8)
	for p, advisories := range found {
		for _, a := range advisories {
			if records[a.ID] == nil && (p.Version != "" || a.IsMalware()) {
				records[a.ID] = &a
				group.Go(func() error { return s.call(ctx, "/v1/vulns/"+url.PathEscape(a.ID), nil, &a) })
			}
		}
	}
	err := group.Wait()
	for p, advisories := range found {
		for i, a := range advisories {
			if record := records[a.ID]; record != nil {
				advisories[i] = *record
			}
		}
		found[p] = slices.DeleteFunc(advisories, func(a Advisory) bool { return a.Withdrawn != "" })
	}
	return err
}

// call posts request, or gets if it is nil.
func (s api) call(ctx context.Context, path string, request, response any) error {
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
		method = http.MethodPost
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return errors.New("its address is not a valid URL")
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := s.web.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a password
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered HTTP %d", path, res.StatusCode)
	}
	if err := json.UnmarshalRead(io.LimitReader(res.Body, maxResponse), response); err != nil {
		return fmt.Errorf("%s did not answer with the JSON that OSV documents", path)
	}
	return nil
}
