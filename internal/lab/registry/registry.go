// Package registry is a small npm registry on loopback, for the demo and for tests. It serves what it is given, and
// asks no other registry.
package registry

import (
	"crypto/sha1" //nolint:gosec // npm's older hash, which every registry still gives
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A Registry serves packages until it is stopped.
type Registry struct {
	// URL ends with a slash.
	URL string

	server *http.Server

	mutex    sync.Mutex
	packages map[string]*packument
	tarballs map[string][]byte // by path
	failures map[string]int    // the status for a path
	token    string
	requests []string
}

// A packument is all that a registry says of one package.
type packument struct {
	Name     string                    `json:"name"`
	Tags     map[string]string         `json:"dist-tags"`
	Versions map[string]map[string]any `json:"versions"` // a manifest may have any field
	Time     map[string]time.Time      `json:"time,omitempty"`
}

// Start listens on a free port.
func Start() (*Registry, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Registry{
		URL:      "http://" + listener.Addr().String() + "/",
		packages: map[string]*packument{},
		tarballs: map[string][]byte{},
		failures: map[string]int{},
	}
	r.server = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

// Stop closes the port and every connection.
func (r *Registry) Stop() { _ = r.server.Close() }

// Publish adds a version and moves its tag to it. If the version exists, its tarball and its hashes are replaced.
func (r *Registry) Publish(p Package) {
	tarball := p.tarball()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	doc := r.packages[p.Name]
	if doc == nil {
		doc = &packument{p.Name, map[string]string{}, map[string]map[string]any{}, map[string]time.Time{}}
		r.packages[p.Name] = doc
	}
	r.tarballs[p.TarballPath()] = tarball
	listing := p.manifest()
	listing["dist"] = r.dist(p, tarball)
	if p.Publisher != "" {
		listing["_npmUser"] = map[string]string{"name": p.Publisher, "email": p.Publisher + "@example.com"}
	}
	maps.Copy(listing, p.Listed)
	doc.Versions[p.Version] = listing
	if !p.Published.IsZero() {
		doc.Time[p.Version] = p.Published.UTC().Truncate(time.Millisecond)
	}
	if p.Tag != "" {
		doc.Tags[p.Tag] = p.Version
	} else {
		doc.Tags["latest"] = p.Version
	}
}

func (r *Registry) dist(p Package, tarball []byte) map[string]any {
	sum := sha512.Sum512(tarball)
	dist := map[string]any{
		"tarball":   r.URL + p.TarballPath(),
		"shasum":    fmt.Sprintf("%x", sha1.Sum(tarball)), //nolint:gosec // as at the import
		"integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}
	if p.HasProvenance {
		provenance := map[string]string{"predicateType": "https://slsa.dev/provenance/v1"}
		dist["attestations"] = map[string]any{"provenance": provenance}
	}
	for _, field := range p.DistLacks {
		delete(dist, field)
	}
	return dist
}

// ReplaceTarball serves p's files in place of those of the version that was published, and keeps the old hashes.
func (r *Registry) ReplaceTarball(p Package) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.tarballs[p.TarballPath()] = p.tarball()
}

// Fail answers with that status for a package's name, or for a tarball's path.
func (r *Registry) Fail(path string, status int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failures[path] = status
}

// RequireToken refuses each request that lacks this bearer token.
func (r *Registry) RequireToken(token string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.token = token
}

// Requests returns the path of each request so far: a package's name, or a tarball's path.
func (r *Registry) Requests() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.requests)
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	status, body := r.answer(request)
	w.Header().Set("Cache-Control", "no-store") // or npm would answer from its cache after Stop
	w.Header().Set("Content-Type", "application/json")
	if path.Ext(request.URL.Path) == ".tgz" {
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (r *Registry) answer(request *http.Request) (status int, body []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	name := strings.TrimPrefix(request.URL.Path, "/")
	r.requests = append(r.requests, name)
	switch {
	case r.token != "" && request.Header.Get("Authorization") != "Bearer "+r.token:
		return http.StatusUnauthorized, []byte(`{"error":"a token is needed"}`)
	case r.failures[name] != 0:
		return r.failures[name], []byte(`{"error":"out of order"}`)
	case r.tarballs[name] != nil:
		return http.StatusOK, r.tarballs[name]
	case r.packages[name] != nil:
		body, _ = jsontree.Marshal(r.packages[name]) // its manifests were marshalled when they were packed
		return http.StatusOK, body
	}
	return http.StatusNotFound, []byte(`{"error":"Not found"}`)
}
