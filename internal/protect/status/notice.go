package status

import (
	"fmt"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Notice is the line for the start of a conversation, or "" if all is well. It counts the changes as the changes
// command does, and the lapses among the servers that apply in the working folder.
// Some agents show it to the model too, so it holds counts and no names.
func (r *Result) Notice() string {
	lapsed := 0
	for _, s := range r.Servers {
		switch {
		case s.entry.Elsewhere() != "" || !s.entry.AppliesIn(r.machine):
		case s.LockUnusable:
			return r.notice("status", "the lock cannot be used, so MCP calls are refused")
		case s.Lapsed:
			lapsed++
		}
	}
	var news []string
	if review.NeedReminder(r.everyWaiting) {
		news = append(news, r.countChanges()+" waiting for your review")
	}
	switch {
	case lapsed > 0:
		return r.notice("status", append(news, report.Count(lapsed, "MCP server")+" not protected")...)
	case len(news) > 0:
		return r.notice("decide", news...)
	}
	return ""
}

// countChanges counts an update of a skill or plugin as one, however many files it has.
func (r *Result) countChanges() string {
	toAddons := 0
	for _, item := range r.everyWaiting {
		if item.Kind == catalog.File {
			toAddons++
		}
	}
	var counts []string
	if toServers := len(r.everyWaiting) - toAddons; toServers > 0 {
		counts = append(counts, report.Count(toServers, "change")+" to MCP servers")
	}
	if toAddons > 0 {
		counts = append(counts, report.Count(toAddons, "change")+" to skills or plugins")
	}
	return strings.Join(counts, " and ")
}

func (r *Result) notice(command string, news ...string) string {
	command = "mcptack " + command + r.home.FlagsFor("").String()
	return fmt.Sprintf("mcptack: %s. Run `%s` in your terminal.", strings.Join(news, "; "), command)
}
