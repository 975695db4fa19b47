package review

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// readAnswer reads what follows an option's letter: a reason, or "except NAME... [because REASON]". Numbers holds
// those under which cards were shown, by Basis.
//
// Whatever it cannot be sure of is an error, since a misread exception would trust what was meant to stay out.
func readAnswer(o option, rest string, numbers map[catalog.Digest]int) (answer, error) {
	named := func(name string) []*Item {
		return slices.DeleteFunc(slices.Clone(o.items), func(item *Item) bool {
			return !item.isCalled(name, numbers[item.Basis])
		})
	}
	first, after := cutWord(rest)
	switch {
	case strings.EqualFold(first, "except"):
		return leaveOut(o, after, named)
	case !o.choice.Trusts() || len(o.items) < 2:
		return answer{option: o, reason: rest}, nil
	case strings.EqualFold(first, "because"):
		return answer{option: o, reason: after}, nil
	}
	for _, word := range strings.FieldsFunc(rest, isSeparator) {
		name := strings.Trim(word, `-!.:;()"'`)
		if some := len(named(name)); some > 0 && some < len(o.items) {
			return answer{}, fmt.Errorf("to leave %[1]s out, type %[2]s except %[1]s; "+
				"for a reason that mentions it, type %[2]s because REASON", name, o.key)
		}
	}
	return answer{option: o, reason: rest}, nil
}

func leaveOut(o option, rest string, named func(string) []*Item) (answer, error) {
	switch {
	case len(o.items) < 2:
		return answer{}, errors.New("except goes only after an answer that decides several changes")
	case o.choice == Block:
		return answer{}, errors.New("what is left out is kept blocked too; " +
			"type e to decide each by itself, or trust the others")
	}
	a := answer{option: o}
	isLeftOut := map[*Item]bool{}
	for rest != "" {
		var word string
		if word, rest = cutWord(rest); strings.EqualFold(word, "because") {
			a.reason = rest
			break
		}
		for _, name := range strings.FieldsFunc(word, isSeparator) {
			items := named(name)
			if len(items) == 0 && !strings.EqualFold(name, "and") {
				return answer{}, fmt.Errorf("none of these changes has the name or number %q; "+
					"a reason goes after the word because", name)
			}
			for _, item := range items {
				isLeftOut[item] = true
			}
		}
	}
	a.leftOut = slices.DeleteFunc(slices.Clone(o.items), func(item *Item) bool { return !isLeftOut[item] })
	isLeftIn := func(item *Item) bool { return !isLeftOut[item] && item.WhyNot(o.choice) == "" }
	switch {
	case len(a.leftOut) == 0:
		return answer{}, errors.New("after except, give the numbers or names of what to leave out")
	case !slices.ContainsFunc(o.items, isLeftIn):
		return answer{}, errors.New("that leaves nothing for this choice; type k to keep changes blocked")
	}
	return a, nil
}

// isCalled takes the number of the item's card, its name or a glob for that, either after its server, or its server.
// Where a name has several meanings, it has them all: leaving out too much is the safe mistake.
func (i *Item) isCalled(name string, number int) bool {
	if number > 0 && strings.Trim(name, "[]") == strconv.Itoa(number) {
		return true
	}
	forms := []string{i.Name, i.Server + "/" + i.Name, i.Server + "." + i.Name}
	isGlobFor := func(form string) bool { return form == name || lock.Glob(name, form) }
	return name == i.Server || slices.ContainsFunc(forms, isGlobFor)
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// cutWord splits off the first word of a text that has no space at either end.
func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}
