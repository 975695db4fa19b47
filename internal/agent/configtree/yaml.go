package configtree

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxYAML keeps the YAML library, which is not linear on every input, quick.
const maxYAML = 4 << 20

func (d *Document) parseYAML() (root *Node, failure *SyntaxError) {
	if len(d.Text) > maxYAML {
		return nil, &SyntaxError{Line: 1, Reason: "larger than 4 MiB"}
	}
	defer func() {
		if recover() != nil { // the library panics on some malformed input
			root, failure = nil, &SyntaxError{Line: 1, Reason: "malformed"}
		}
	}()
	// The library miscounts lines at a carriage return; positions are by line and column.
	text := bytes.ReplaceAll(bytes.ReplaceAll(d.Text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	tokens := lexer.Tokenize(string(text))
	if line, deep := tooDeepYAML(tokens); deep {
		return nil, &SyntaxError{Line: line, Reason: "nested too deeply"}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		failure = &SyntaxError{Line: 1, Reason: "malformed"}
		if positioned, ok := errors.AsType[yaml.Error](err); ok && positioned.GetToken() != nil {
			failure.Line, failure.Reason = positioned.GetToken().Position.Line, positioned.GetMessage()
		}
		return nil, failure
	}
	b := yamlBuilder{Document: d, anchors: map[string]*Node{}}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body != nil && !directive {
			return b.node(document.Body), nil
		}
	}
	return nil, nil
}

func tooDeepYAML(tokens token.Tokens) (line int, deep bool) {
	depth, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if depth+dashes > maxDepth {
			return t.Position.Line, true
		}
	}
	return 0, false
}

type yamlBuilder struct {
	*Document
	anchors map[string]*Node
}

func (b *yamlBuilder) node(v ast.Node) *Node {
	switch v := v.(type) {
	case *ast.MappingNode:
		return b.mapping(v)
	case *ast.SequenceNode:
		return b.sequence(v)
	case *ast.AnchorNode:
		n := b.node(v.Value)
		detach(n) // an edit here would change every alias too
		b.anchors[v.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		if n := b.anchors[v.Value.GetToken().Value]; n != nil {
			return n
		}
	case *ast.TagNode:
		return b.node(v.Value)
	case *ast.LiteralNode:
		return &Node{Kind: String, Text: v.Value.Value, Line: v.Start.Position.Line}
	case *ast.BoolNode:
		return b.scalar(Bool, v.Token)
	case *ast.IntegerNode, *ast.FloatNode:
		return b.scalar(Number, v.GetToken())
	case *ast.NullNode:
		n := b.scalar(Null, v.Token)
		n.Text = ""
		return n
	case ast.ScalarNode:
		return b.scalar(String, v.GetToken())
	}
	return &Node{Line: 1}
}

func (b *yamlBuilder) mapping(v *ast.MappingNode) *Node {
	n := &Node{Kind: Object, Line: v.Start.Position.Line, flow: v.IsFlowStyle}
	var merged []*Member
	for _, pair := range v.Values {
		key, value := b.node(pair.Key), b.node(pair.Value)
		if pair.Key.IsMergeKey() {
			merged = append(merged, value.Members...)
			for _, item := range value.Items {
				merged = append(merged, item.Members...)
			}
			continue
		}
		member := &Member{Key: key.Text, Value: value, Line: key.Line}
		if key.at.known() {
			member.keys = []span{key.at}
			if value.at.known() {
				member.at = span{key.at.start, value.at.end}
			} else if value.Kind == Null {
				member.at = span{key.at.start, b.offset(pair.Start) + 1}
			}
		}
		n.Members = append(n.Members, member)
	}
	if n.flow {
		n.at = span{b.offset(v.Start), b.offset(v.End) + 1}
	} else if len(n.Members) > 0 {
		n.Line = n.Members[0].Line
		n.at = span{n.Members[0].at.start, n.Members[len(n.Members)-1].at.end}
	}
	mergeInto(n, merged)
	return n
}

// mergeInto adds the members that "<<" brings in, unless n has them itself.
func mergeInto(n *Node, merged []*Member) {
	if len(merged) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, member := range n.Members {
		seen[member.Key] = true
	}
	for _, member := range merged {
		if !seen[member.Key] {
			seen[member.Key] = true
			n.Members = append(n.Members, member)
		}
	}
}

func (b *yamlBuilder) sequence(v *ast.SequenceNode) *Node {
	n := &Node{Kind: List, Line: v.Start.Position.Line, flow: v.IsFlowStyle}
	for _, item := range v.Values {
		n.Items = append(n.Items, b.node(item))
	}
	if n.flow {
		n.at = span{b.offset(v.Start), b.offset(v.End) + 1}
	} else if len(n.Items) > 0 {
		n.at = span{b.offset(v.Start), n.Items[len(n.Items)-1].at.end}
	}
	return n
}

// scalar gives a position only to a value that is found where the library says it is.
func (b *yamlBuilder) scalar(kind Kind, t *token.Token) *Node {
	n := &Node{Kind: kind, Text: t.Value, Line: t.Position.Line}
	start := b.offset(t)
	switch rest := b.Text[start:]; {
	case t.Type == token.DoubleQuoteType && bytes.HasPrefix(rest, []byte(`"`)):
		n.at = span{start, b.quotedEnd(start)}
	case t.Type == token.SingleQuoteType && bytes.HasPrefix(rest, []byte("'")):
		n.at = span{start, start + singleQuotedLength(rest)}
	case t.Value != "" && bytes.HasPrefix(rest, []byte(t.Value)):
		n.at = span{start, start + len(t.Value)}
	default:
		// After a plain value, spaces before a comment shift the column that is reported.
		from := b.lineStart(start)
		limit := min(start+len(t.Value), b.lineEnd(start))
		if i := bytes.LastIndex(b.Text[from:limit], []byte(t.Value)); i >= 0 && kind != Null && t.Value != "" {
			n.at = span{from + i, from + i + len(t.Value)}
		}
	}
	n.raw = b.Text[n.at.start:n.at.end]
	return n
}

func singleQuotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		if text[i] != '\'' {
			continue
		}
		i++ // two quotes stand for one
		if i == len(text) || text[i] != '\'' {
			return i
		}
	}
	return len(text)
}

func (b *yamlBuilder) offset(t *token.Token) int {
	offset := b.lineStarts[min(max(t.Position.Line, 1), len(b.lineStarts))-1]
	for column := 1; column < t.Position.Column && offset < len(b.Text); column++ {
		_, size := utf8.DecodeRune(b.Text[offset:])
		offset += size
	}
	return offset
}

// detach makes a value and all within it read-only.
func detach(n *Node) {
	if n.shared {
		return
	}
	n.at, n.shared = span{}, true
	for _, item := range n.Items {
		detach(item)
	}
	for _, member := range n.Members {
		member.at, member.keys = span{}, nil
		detach(member.Value)
	}
}
