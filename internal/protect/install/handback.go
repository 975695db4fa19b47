package install

import (
	"context"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// HandBack lets each server that has no guard after Apply find the data that it kept while it was frozen, and returns
// sentences for the person. An entry says where its runner's folder is, so one in a checkout counts only if uninstall
// has edited that file, or if project is set.
func (u *Undo) HandBack(ctx context.Context, project bool) (notes []string) {
	entries := slices.DeleteFunc(u.machine.Discover(u.agents...).Servers, func(s *agent.Server) bool {
		return s.Scope == agent.Project && !project
	})
	for _, f := range u.Files() {
		entries = append(entries, f.servers(u.machine, f.After)...)
	}
	for _, entry := range append(entries, u.overridden...) {
		endpoint, err := entry.Endpoint(u.machine)
		if err != nil {
			endpoint = asWritten(entry)
		}
		request, err := release.Read(endpoint)
		if err != nil || entry.Guarded && entry.Override == nil {
			continue
		}
		for _, note := range release.StoreIn(u.home).HandBack(ctx, request) {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return append(notes, u.departures()...)
}

// departures names the entries that go back to another version than the one that their guard started.
func (u *Undo) departures() (notes []string) {
	survey := coverage.NewSurvey(u.machine, u.home, coverage.Query{})
	for _, entry := range survey.Servers {
		isEdited := slices.ContainsFunc(u.Files(), func(f *File) bool { return f.Path == entry.File })
		isEdited = isEdited || slices.ContainsFunc(u.overridden, func(s *agent.Server) bool {
			return s.Ref() == entry.Ref()
		})
		request, err := release.Read(asWritten(entry))
		if err != nil || entry.Guarded || entry.Disabled || !isEdited {
			continue
		}
		if note := request.Departure(request.Approved(survey.Place(entry).Pins())); note != "" {
			notes = append(notes, entry.Name+" in "+u.machine.Short(entry.File)+": "+note+".")
		}
	}
	return notes
}

// asWritten is for an entry whose placeholders only its agent can fill in. Most are keys, which don't matter.
func asWritten(entry *agent.Server) transport.Endpoint {
	endpoint := transport.Endpoint{Command: entry.Command, Args: entry.Args, Dir: entry.Project}
	for name, value := range entry.Env {
		endpoint.Env = append(endpoint.Env, name+"="+value)
	}
	return endpoint
}
