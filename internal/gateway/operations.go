package gateway

import (
	"fmt"
	"net/http"
)

// operations serves what a load balancer and a monitor ask for. None of it can change anything.
func (g *gateway) operations(withMetrics bool) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if why := g.unready(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if withMetrics {
		mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
			g.writeMetrics(w)
		})
	}
	return mux
}

// unready says why callers should go to another replica, or "". One server's trouble is no reason.
func (g *gateway) unready() string {
	if g.stopping.Load() {
		return "draining"
	}
	if g.journal.failure() != nil {
		return "the log cannot be written"
	}
	_, err := g.state.Access()
	if err == nil {
		_, err = g.state.Pins(g.servers[0].Key)
	}
	if err != nil {
		return forCallers(err).Error()
	}
	return ""
}
