package configtree

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func (d *Document) parseTOML() (*Node, *SyntaxError) {
	// Only the decoder knows the rules on defining a key or table twice.
	var decoded map[string]any
	if err := toml.Unmarshal(d.Text, &decoded); err != nil {
		failure := &SyntaxError{Line: 1, Reason: strings.TrimPrefix(err.Error(), "toml: ")}
		if positioned, ok := errors.AsType[*toml.DecodeError](err); ok {
			failure.Line, _ = positioned.Position()
		}
		return nil, failure
	}
	b := tomlBuilder{Document: d, members: map[tomlKey]*Member{}}
	root := &Node{Kind: Object, Line: 1, table: true}
	table := root
	var parser unstable.Parser
	parser.Reset(d.Text)
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			b.addPair(table, expression)
		case unstable.Table, unstable.ArrayTable:
			table = b.openTable(root, expression)
		}
	}
	return root, nil
}

type tomlKey struct {
	parent *Node
	key    string
}

// tomlBuilder gathers headers and dotted keys, which may stand anywhere, into one tree.
type tomlBuilder struct {
	*Document
	members map[tomlKey]*Member
}

// descend follows a dotted key from parent, making the tables on its way.
func (b *tomlBuilder) descend(parent *Node, keys unstable.Iterator) *Member {
	var member *Member
	for keys.Next() {
		if member != nil {
			parent = member.Value
			if parent.Kind == List {
				parent = parent.Items[len(parent.Items)-1]
			}
		}
		key, at := string(keys.Node().Data), tomlSpan(keys.Node())
		member = b.members[tomlKey{parent, key}]
		if member == nil {
			line := b.lineAt(at.start)
			member = &Member{Key: key, Line: line, Value: &Node{Kind: Object, Line: line}}
			b.members[tomlKey{parent, key}] = member
			parent.Members = append(parent.Members, member)
		}
		member.keys = append(member.keys, at)
	}
	return member
}

func (b *tomlBuilder) openTable(root *Node, header *unstable.Node) *Node {
	member := b.descend(root, header.Key())
	key := member.keys[len(member.keys)-1]
	table := member.Value
	if header.Kind == unstable.ArrayTable {
		table = &Node{Kind: Object, Line: b.lineAt(key.start)}
		member.Value.Kind = List
		member.Value.Items = append(member.Value.Items, table)
	}
	table.table = true
	table.at = span{b.lineStart(key.start), b.lineEnd(key.end)}
	return table
}

func (b *tomlBuilder) addPair(parent *Node, pair *unstable.Node) {
	member := b.descend(parent, pair.Key())
	member.at = tomlSpan(pair)
	start := member.keys[len(member.keys)-1].end
	for b.Text[start] == ' ' || b.Text[start] == '\t' || b.Text[start] == '=' {
		start++
	}
	member.Value = b.value(pair.Value(), span{start, member.at.end})
}

func (b *tomlBuilder) value(v *unstable.Node, at span) *Node {
	n := &Node{Kind: String, Line: b.lineAt(at.start), at: at}
	switch v.Kind {
	case unstable.Array:
		n.Kind, n.flow = List, true
		for items := v.Children(); items.Next(); {
			item := items.Node()
			itemAt := tomlSpan(item)
			if item.Kind == unstable.Array {
				itemAt = span{start: at.start} // the parser gives no extent for a list in a list
			}
			n.Items = append(n.Items, b.value(item, itemAt))
		}
		return n
	case unstable.InlineTable:
		n.Kind, n.flow = Object, true
		for pairs := v.Children(); pairs.Next(); {
			b.addPair(n, pairs.Node())
			n.at.end = tomlSpan(pairs.Node()).end
		}
		if len(n.Members) == 0 {
			n.at.end = at.start + 1
		}
		if comma, found := b.commaAfter(n.at.end); found {
			n.at.end = comma + 1
		}
		n.at.end = b.skipSpace(n.at.end) + 1
		return n
	case unstable.Bool:
		n.Kind = Bool
	case unstable.Integer, unstable.Float:
		n.Kind = Number
	}
	n.Text, n.raw = string(v.Data), b.Text[at.start:at.end]
	return n
}

func tomlSpan(n *unstable.Node) span {
	return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)}
}
