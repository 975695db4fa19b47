package lock

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A Slot is a part of a lock that changes as one. Slots are found in the lock's file form, so a field that is added to
// the format has its slot with no more work. There are four sorts:
//
//   - Server, Kind and Name: all that is held about one definition, which is its pin and its rejections.
//   - Server and Field: one of the server's own fields, such as "scope".
//   - Server alone: the whole server.
//   - Field alone: one of the lock's own fields, such as "requireTerminal".
type Slot struct {
	Server string       `json:"server,omitzero"`
	Kind   catalog.Kind `json:"kind,omitzero"`
	Name   string       `json:"name,omitzero"`
	Field  string       `json:"field,omitzero"`
}

// IsServer reports whether the slot is a whole server.
func (s Slot) IsServer() bool { return s == Slot{Server: s.Server} }

func compareSlots(a, b Slot) int {
	return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Field, b.Field))
}

// fields is an object of the file, or the share that one slot has in each of that object's fields.
type fields map[string]jsontext.Value

// digest is "" for a slot that holds nothing.
func (f fields) digest() catalog.Digest {
	if f == nil {
		return ""
	}
	text, _ := jsontree.Marshal(f) // its values were parsed
	return catalog.Sum(text)
}

func fieldsOf(object []byte) (fields, error) {
	var all fields
	if object == nil {
		return nil, nil
	}
	err := jsontree.Unmarshal(object, &all)
	return all, err
}

// kindUnder returns the kind of definition whose pins a field holds, or "".
func kindUnder(field string) catalog.Kind {
	for _, kind := range catalog.Kinds {
		if kind.Field() == field {
			return kind
		}
	}
	return ""
}

// split returns each slot's share of a server's fields. The lock's own fields are those of the server "".
func (f fields) split(server string) map[Slot]fields {
	slots := map[Slot]fields{}
	for field, value := range f {
		for slot, share := range sharesOf(server, field, value) {
			if slots[slot] == nil {
				slots[slot] = fields{}
			}
			slots[slot][field] = share
		}
	}
	return slots
}

// sharesOf splits one field's value among the slots that it is about.
func sharesOf(server, field string, value jsontext.Value) map[Slot]jsontext.Value {
	shares := map[Slot]jsontext.Value{}
	kind := kindUnder(field)
	switch {
	case value == nil:
	case kind.Single():
		shares[Slot{Server: server, Kind: kind, Name: string(kind)}] = value
	case kind != "":
		pins, _ := fieldsOf(value) // the format has an object here
		for name, pin := range pins {
			shares[Slot{Server: server, Kind: kind, Name: name}] = pin
		}
	default:
		lists := listsByDefinition(server, value)
		for slot, list := range lists {
			shares[slot], _ = jsontree.Marshal(list)
		}
		if lists == nil {
			shares[Slot{Server: server, Field: field}] = value
		}
	}
	return shares
}

// listsByDefinition returns nil unless the value is a list in which each item names a definition, as "rejected" is.
func listsByDefinition(server string, value jsontext.Value) map[Slot][]jsontext.Value {
	var items []jsontext.Value
	if jsontree.Unmarshal(value, &items) != nil || len(items) == 0 {
		return nil
	}
	lists := map[Slot][]jsontext.Value{}
	for _, item := range items {
		var about Rejection
		if jsontree.Unmarshal(item, &about) != nil || about.Kind == "" {
			return nil
		}
		slot := Slot{Server: server, Kind: about.Kind, Name: about.Name}
		lists[slot] = append(lists[slot], item)
	}
	return lists
}

// join undoes sharesOf, for one share or more.
func join(field string, shares map[Slot]jsontext.Value) (jsontext.Value, error) {
	kind := kindUnder(field)
	pins := fields{}
	var list []jsontext.Value
	for _, slot := range slices.SortedFunc(maps.Keys(shares), compareSlots) {
		switch {
		case slot.Kind == "" || kind.Single():
			return shares[slot], nil
		case kind != "":
			pins[slot.Name] = shares[slot]
		default:
			var items []jsontext.Value
			if err := jsontree.Unmarshal(shares[slot], &items); err != nil {
				return nil, err
			}
			list = append(list, items...)
		}
	}
	if kind != "" {
		return jsontree.Marshal(pins)
	}
	return jsontree.Marshal(list)
}
