package firstrun

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// toolNames holds names of tools by their server's key.
type toolNames map[string][]string

// askWhoseTools lets the person leave out tools of one server. Number is 0 if they have not said which.
func (s *Setup) askWhoseTools(targets []*source.Target, number int, leftOut toolNames) {
	if len(targets) == 1 {
		number = 1
	}
	if number < 1 || number > len(targets) {
		answer, _ := s.Person.Ask(fmt.Sprintf("Of which server? [1-%d]", len(targets)))
		number = serverNumber(targets, answer)
	}
	if number >= 1 && number <= len(targets) {
		s.askToLeaveOut(targets[number-1], leftOut)
	}
}

// serverNumber reads a server's number or key, and returns 0 for anything else.
func serverNumber(targets []*source.Target, word string) int {
	if number, err := strconv.Atoi(word); err == nil {
		return number
	}
	return 1 + slices.IndexFunc(targets, func(t *source.Target) bool { return strings.EqualFold(t.Key, word) })
}

func (s *Setup) askToLeaveOut(t *source.Target, leftOut toolNames) {
	s.heading("The tools of " + escape.Line(t.Key) + ", and the tokens that each costs in every request:")
	var names []string
	var rows [][]string
	for _, tool := range t.Catalog[catalog.Tool] {
		names = append(names, tool.Name)
		row := []string{fmt.Sprintf("%3d", len(names)), escape.Line(tool.Name)}
		row = append(row, fmt.Sprintf("%5d", tokens.Definition(&tool)))
		if slices.Contains(leftOut[t.Key], tool.Name) {
			row = append(row, s.Style.Dim("left out"))
		}
		rows = append(rows, row)
	}
	report.Table(s.out, "", rows)
	fmt.Fprintln(s.out, "Give numbers, ranges, names or globs, as in `3 7-12 delete_*`. "+
		"Start with `keep` to leave out all the others.")
	for {
		answer, _ := s.Person.Ask("Leave out which? [Enter changes nothing, `keep *` keeps all]")
		if isNo(answer) {
			return
		}
		dropped, err := pickTools(names, answer)
		if err != nil {
			fmt.Fprintln(s.out, " ", escape.Line(err.Error()))
			continue
		}
		leftOut[t.Key] = dropped
		s.sumUp(t, dropped)
		return
	}
}

func (s *Setup) sumUp(t *source.Target, dropped []string) {
	all := t.Catalog[catalog.Tool]
	cost := tokens.Catalog(t.Catalog)
	saved := 0
	var kept []string
	for _, tool := range all {
		if slices.Contains(dropped, tool.Name) {
			saved += tokens.Definition(&tool)
		} else {
			kept = append(kept, tool.Name)
		}
	}
	fmt.Fprintf(s.out, "%s keeps %d of %s: about %s a request, and %s fewer.\n", escape.Line(t.Key),
		len(kept), report.Count(len(all), "tool"), report.Count(cost-saved, "token"), report.Count(saved, "token"))
	if len(kept) > 0 && len(dropped) > 0 {
		fmt.Fprintln(s.out, indent+"keeps       "+some(kept, 100))
		fmt.Fprintln(s.out, indent+"leaves out  "+some(dropped, 100))
	}
}

// pickTools returns the names that an answer leaves out. A word that picks nothing is an error, since a slip after
// "keep" would leave out a tool that the person wants, and one after "drop" would approve one that they don't.
func pickTools(names []string, answer string) ([]string, error) {
	words := strings.FieldsFunc(answer, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	keeps := false
	if len(words) > 1 && slices.Contains([]string{"keep", "drop"}, strings.ToLower(words[0])) {
		keeps = strings.EqualFold(words[0], "keep")
		words = words[1:]
	}
	picked := map[string]bool{}
	for _, word := range words {
		matches := toolsFor(names, word)
		if len(matches) == 0 {
			return nil, fmt.Errorf("%q is no tool's name or number (1-%d), and matches none", word, len(names))
		}
		for _, name := range matches {
			picked[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return picked[name] == keeps }), nil
}

// toolsFor reads numbers first, so that a server cannot take one over by giving a tool that name.
func toolsFor(names []string, word string) []string {
	from, to, isRange := strings.Cut(word, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	switch {
	case firstErr == nil && lastErr == nil && 1 <= first && first <= last && last <= len(names):
		return names[first-1 : last]
	case slices.Contains(names, word):
		return []string{word}
	}
	slashless := strings.NewReplacer("/", "\x00").Replace // so that * takes in a slash too
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		matches, _ := path.Match(slashless(word), slashless(name))
		return !matches
	})
}
