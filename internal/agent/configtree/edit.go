package configtree

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ErrLayout means that a value is written in a way that has no safe edit, such as a YAML alias.
var ErrLayout = errors.New("it is written in a form that cannot be edited safely")

// Edit is one change to a document. Set, Rename, Delete, Insert and Remove make them.
type Edit func(*Document) ([]splice, error)

// splice replaces a range of the text.
type splice struct {
	span
	text string
}

func insertAt(offset int, text string) splice { return splice{span{offset, offset}, text} }

// Apply returns the edited document, and leaves d as it is. The edits of one
// sequence happen in order. Sequences must concern separate parts of the
// document: they advance together, so that many cost no more parses than one.
func (d *Document) Apply(sequences ...[]Edit) (*Document, error) {
	for step := 0; ; step++ {
		var splices []splice
		done := true
		for _, edits := range sequences {
			if step >= len(edits) {
				continue
			}
			more, err := edits[step](d)
			if err != nil {
				return nil, err
			}
			splices = append(splices, more...)
			done = false
		}
		if done {
			return d, nil
		}
		var err error
		if d, err = d.spliced(splices); err != nil {
			return nil, err
		}
	}
}

func (d *Document) spliced(splices []splice) (*Document, error) {
	if len(splices) == 0 {
		return d, nil
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	text := make([]byte, 0, len(d.Text)+1024)
	done := 0 // how much of the old text is dealt with
	for _, s := range splices {
		if s.start < done || s.end < s.start || s.end > len(d.Text) {
			return nil, ErrLayout
		}
		text = append(text, d.Text[done:s.start]...)
		text = append(text, s.text...)
		done = s.end
	}
	edited, err := Parse(append(text, d.Text[done:]...), d.Syntax)
	if err != nil {
		return nil, ErrLayout
	}
	return edited, nil
}

func splitPath(path []string) ([]string, string) { return path[:len(path)-1], path[len(path)-1] }

// Set gives the member at path a value, making the objects above it if need be.
// A new member follows the sibling named after, or else the last one.
func Set(path []string, value Value, after string) Edit {
	return func(d *Document) ([]splice, error) {
		above, key := splitPath(path)
		parent := d.Root.Get(above...)
		switch member := parent.Member(key); {
		case member != nil:
			return d.replace(parent, member, value)
		case parent.Absent() && len(above) > 0:
			return Set(above, Fields{{key, value}}, "")(d)
		case !parent.Is(Object):
			return nil, ErrLayout
		}
		return d.addMember(parent, Field{key, value}, after)
	}
}

// AddTable is Set for a new object. In TOML it gets a header of its own, unless its parent is between brackets.
func AddTable(path []string, fields Fields) Edit {
	return func(d *Document) ([]splice, error) {
		above, _ := splitPath(path)
		for len(above) > 0 && d.Root.Get(above...) == nil {
			above = above[:len(above)-1]
		}
		if parent := d.Root.Get(above...); d.Syntax != TOML || parent != nil && parent.flow {
			return Set(path, fields, "")(d)
		}
		var keys []string
		for _, key := range path {
			keys = append(keys, d.renderKey(key))
		}
		return []splice{d.appendTable("["+strings.Join(keys, ".")+"]", fields)}, nil
	}
}

func (d *Document) replace(parent *Node, member *Member, value Value) ([]splice, error) {
	if !member.at.known() {
		return nil, ErrLayout
	}
	old := member.Value
	text := d.render(value, d.layoutAt(member.at.start, parent.flow))
	if d.Syntax == YAML && (old.Kind == Null || old.Kind >= List && !old.flow) {
		return []splice{{span{member.keys[0].end, member.at.end}, ": " + text}}, nil
	}
	return []splice{{old.at, text}}, nil
}

func (d *Document) addMember(parent *Node, field Field, after string) ([]splice, error) {
	previous := slices.IndexFunc(parent.Members, func(m *Member) bool { return m.Key == after })
	if previous < 0 {
		previous = len(parent.Members) - 1
	}
	switch {
	case parent.flow:
		return d.insertInBrackets(parent, previous+1, []Value{field})
	case d.Syntax == JSON: // a file with no value yet
		return []splice{d.appendLines(d.render(Fields{field}, layout{multiline: true}), false)}, nil
	case previous < 0 && parent.table && parent.at.known():
		return []splice{insertAt(parent.at.end, d.newline()+d.render(field, layout{}))}, nil
	}
	// A TOML table under a header of its own is no place to add to its parent.
	for previous > 0 && !parent.Members[previous].at.known() {
		previous--
	}
	if previous < 0 || !parent.Members[previous].at.known() {
		return nil, ErrLayout
	}
	sibling := parent.Members[previous]
	lead := d.Text[d.lineStart(sibling.at.start):sibling.keys[0].start] // indentation, and a dotted prefix
	if d.Syntax == YAML {
		lead = slices.Repeat([]byte(" "), len(lead))
	}
	return []splice{insertAt(d.lineEnd(sibling.at.end), d.newline()+string(lead)+d.render(field, layout{}))}, nil
}

// Rename changes the key of the member at path.
func Rename(path []string, key string) Edit {
	return func(d *Document) ([]splice, error) {
		above, old := splitPath(path)
		member := d.Root.Get(above...).Member(old)
		if member == nil || len(member.keys) == 0 {
			return nil, ErrLayout
		}
		var splices []splice
		for _, at := range member.keys {
			if d.Text[at.start] == '"' {
				splices = append(splices, splice{at, quote(key)})
			} else {
				splices = append(splices, splice{at, d.renderKey(key)})
			}
		}
		return splices, nil
	}
}

// Delete removes the member or list item at path, if it is there.
func Delete(path []string) Edit {
	return func(d *Document) ([]splice, error) {
		above, key := splitPath(path)
		parent := d.Root.Get(above...)
		if i, err := strconv.Atoi(key); err == nil && parent.Is(List) {
			return Remove(above, i, 1)(d)
		}
		member := parent.Member(key)
		if member == nil {
			return nil, nil
		}
		i := slices.Index(parent.Members, member)
		switch {
		case parent.flow:
			return d.removeFromBrackets(parent, i, 1)
		case d.Syntax == YAML && len(parent.Members) == 1 && len(above) > 0:
			return Set(above, Fields{}, "")(d)
		case d.Syntax == YAML && member.at.known() && !d.startsLine(member.at.start) && i+1 < len(parent.Members):
			return []splice{{span{member.at.start, parent.Members[i+1].at.start}, ""}}, nil // it shares a line with "-"
		}
		return d.removeLines(member)
	}
}

// DeleteIfEmpty removes the list or object at path if nothing is in it.
func DeleteIfEmpty(path []string) Edit {
	return func(d *Document) ([]splice, error) {
		if n := d.Root.Get(path...); n == nil || n.Kind < List || len(n.Items)+len(n.Members) > 0 {
			return nil, nil
		}
		return Delete(path)(d)
	}
}

// removeLines removes a member that has lines of its own: in TOML, maybe a whole table.
func (d *Document) removeLines(member *Member) ([]splice, error) {
	if member.at.known() {
		return []splice{d.cut(member.at)}, nil
	}
	if d.Syntax != TOML || member.Value.Kind != Object {
		return nil, ErrLayout
	}
	var splices []splice
	if header := member.Value.at; header.known() {
		if before := header.start - len(d.newline()); before > 0 && d.lineStart(before) == before {
			header.start = before // the blank line that sets the table apart
		}
		splices = append(splices, d.cut(header))
	}
	for _, inner := range member.Value.Members {
		more, err := d.removeLines(inner)
		if err != nil {
			return nil, err
		}
		splices = append(splices, more...)
	}
	return splices, nil
}

// End is the index that makes Insert append.
const End = -1

// Insert puts values into the list at path before index, making the list if need be.
func Insert(path []string, index int, values ...Value) Edit {
	return func(d *Document) ([]splice, error) {
		list := d.Root.Get(path...)
		index := index // an edit may be applied more than once
		if index == End {
			index = len(list.Elements())
		}
		_, isTable := values[0].(Fields)
		switch {
		case d.Syntax == TOML && isTable && len(path) == 1 && (list == nil || list.Is(List) && !list.flow):
			return d.appendTables(path[0], values), nil
		case list.Absent():
			return Set(path, values, "")(d)
		case list.Kind != List || index > len(list.Items):
			return nil, ErrLayout
		case list.flow:
			return d.insertInBrackets(list, index, values)
		case d.Syntax != YAML || list.shared || list.at.start == 0:
			return nil, ErrLayout
		}
		return d.insertDashed(list, index, values)
	}
}

func (d *Document) appendTables(key string, tables []Value) []splice {
	var splices []splice
	for _, table := range tables {
		splices = append(splices, d.appendTable(fmt.Sprintf("[[%s]]", d.renderKey(key)), table.(Fields)))
	}
	return splices
}

func (d *Document) appendTable(header string, fields Fields) splice {
	text := header
	for _, field := range fields {
		text += d.newline() + d.render(field, layout{})
	}
	return d.appendLines(text, true)
}

func (d *Document) insertDashed(list *Node, index int, values []Value) ([]splice, error) {
	indent := string(slices.Repeat([]byte(" "), list.at.start-d.lineStart(list.at.start)))
	text := ""
	if index == 0 {
		for _, value := range values {
			text += "- " + d.render(value, layout{}) + d.newline() + indent
		}
		return []splice{insertAt(list.at.start, text)}, nil
	}
	if !list.Items[index-1].at.known() {
		return nil, ErrLayout
	}
	for _, value := range values {
		text += d.newline() + indent + "- " + d.render(value, layout{})
	}
	return []splice{insertAt(d.lineEnd(list.Items[index-1].at.end), text)}, nil
}

// Remove takes count items out of the list at path, from index on.
func Remove(path []string, index, count int) Edit {
	return func(d *Document) ([]splice, error) {
		list := d.Root.Get(path...)
		switch {
		case count == 0:
			return nil, nil
		case index < 0 || index+count > len(list.Elements()):
			return nil, ErrLayout
		case list.flow:
			return d.removeFromBrackets(list, index, count)
		case d.Syntax == YAML && count == len(list.Items):
			return Set(path, []Value{}, "")(d)
		}
		first, last := list.Items[index], list.Items[index+count-1]
		if !first.at.known() || !last.at.known() {
			return nil, ErrLayout
		}
		at := span{d.lineStart(first.at.start), last.at.end}
		if d.Syntax == TOML {
			for _, member := range last.Members {
				at.end = max(at.end, member.at.end)
			}
			if before := at.start - len(d.newline()); before > 0 && d.lineStart(before) == before {
				at.start = before // the blank line that sets the table apart
			}
		}
		return []splice{d.cut(at)}, nil
	}
}
