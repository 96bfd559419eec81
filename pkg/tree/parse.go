package tree

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ghaw/gh-aw/pkg/diag"
)

// MaxSize is the largest document, in bytes. The YAML library needs up to 300 times as much memory to read one.
const MaxSize = 512 << 10

// Limits on one document, after aliases are expanded.
const (
	MaxDepth = 64
	MaxNodes = 200_000
	MaxText  = 8 << 20
)

// Parse reads one YAML document, which starts on line firstLine of file. It expands anchors and
// merge keys and reports duplicate keys. It returns nil when the document cannot be read at all.
func Parse(text []byte, file string, firstLine int, diags *diag.List) *Node {
	p := parser{file: file, offset: firstLine - 1, diags: diags}
	// Two bytes, such as "a,", can be a key and its value, and the library builds them all before any is counted.
	if len(text) > MaxSize || bytes.Count(text, []byte(",")) > MaxNodes/2 {
		p.errorf(diag.Pos{File: file, Line: firstLine, Column: 1}, "the YAML is larger than %d KiB, or has more than %d commas", MaxSize>>10, MaxNodes/2).
			Fix("move scripts and data into files of their own")
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, next yaml.Node
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return &Node{Pos: diag.Pos{File: file, Line: firstLine, Column: 1}}
	case err != nil:
		p.syntaxError(text, err)
		return nil
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		p.errorf(p.pos(&document), "more text follows the end of this YAML document").Fix(`remove the "..." or "---" that ends it early, and check that the first line is not indented`)
		return nil
	}
	root := p.convert(document.Content[0], 0)
	if p.tooLarge {
		return nil
	}
	return root
}

type parser struct {
	file         string
	offset       int
	diags        *diag.List
	nodes, bytes int
	tooLarge     bool
	// spare is allocated ahead, since a document's nodes live and die together.
	spare []Node
}

func (p *parser) pos(n *yaml.Node) diag.Pos {
	return diag.Pos{File: p.file, Line: n.Line + p.offset, Column: n.Column}
}

func (p *parser) errorf(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	return p.diags.Errorf(pos, format, args...).As(diag.TypeParse)
}

// syntaxError reports an error of the YAML library, whose only position is a line number in its text.
func (p *parser) syntaxError(text []byte, err error) {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if place, rest, ok := strings.Cut(message, ": "); ok {
		if number, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			message, line = rest, number
		}
	}
	lines := strings.Split(string(text), "\n")
	line = max(min(line, len(lines)), 1)
	// The library names the line on which the enclosing block starts, so look on from there for a tab.
	if strings.Contains(message, "tab character") || strings.Contains(message, "cannot start any token") {
		for i := line - 1; i < len(lines); i++ {
			if indent := strings.TrimLeft(lines[i], " "); strings.HasPrefix(indent, "\t") {
				pos := diag.Pos{File: p.file, Line: i + 1 + p.offset, Column: len(lines[i]) - len(indent) + 1}
				p.errorf(pos, "a tab is used as indentation, which YAML forbids").Fix("indent with spaces")
				return
			}
		}
	}
	column := len(lines[line-1]) - len(strings.TrimLeft(lines[line-1], " ")) + 1
	p.errorf(diag.Pos{File: p.file, Line: line + p.offset, Column: column}, "invalid YAML: %s", message).
		Fix(`check the indentation here and just below, and quote values that contain ": " or start with one of * & ! @ [ {`)
}

func (p *parser) convert(n *yaml.Node, depth int) *Node {
	if len(p.spare) == 0 {
		p.spare = make([]Node, 16)
	}
	node := &p.spare[0]
	p.spare = p.spare[1:]
	p.fill(node, n, depth)
	return node
}

func (p *parser) fill(node *Node, n *yaml.Node, depth int) {
	node.Pos = p.pos(n)
	p.nodes++
	p.bytes += len(n.Value)
	if !p.tooLarge && (depth > MaxDepth || p.nodes > MaxNodes || p.bytes > MaxText) {
		p.tooLarge = true
		p.errorf(node.Pos, "the YAML is nested more than %d deep, or expands to more than %d values or %d MiB", MaxDepth, MaxNodes, MaxText>>20).
			Fix("flatten it, and check for an anchor that contains itself")
	}
	if p.tooLarge {
		return
	}
	switch n.Kind {
	case yaml.AliasNode:
		p.fill(node, n.Alias, depth+1)
	case yaml.SequenceNode:
		node.Kind, node.Items = ListKind, make([]*Node, len(n.Content))
		for i, item := range n.Content {
			node.Items[i] = p.convert(item, depth+1)
		}
	case yaml.MappingNode:
		node.Kind, node.Fields = MapKind, p.fields(n, depth)
	default:
		p.scalar(n, node)
	}
}

func (p *parser) scalar(n *yaml.Node, node *Node) {
	switch n.ShortTag() {
	case "!!null":
	case "!!bool":
		node.Kind, node.Value = BoolKind, strconv.FormatBool(strings.EqualFold(n.Value, "true"))
	case "!!int", "!!float":
		node.Kind, node.Value = NumberKind, n.Value
		if n.Style != 0 && resolve(n.Value) != NumberKind {
			node.Kind = StringKind // An explicit tag must not turn any text into a bare number.
		}
	case "!!str", "!!timestamp", "!!merge":
		node.Kind, node.Value, node.Literal = StringKind, n.Value, n.Style&yaml.LiteralStyle != 0
	default:
		p.errorf(node.Pos, "YAML reads %q as a tag", n.Tag).Fix(`quote a value that starts with "!"`)
	}
}

// fields converts a mapping. Its own keys beat merged ones, and an earlier merged mapping beats a later one.
func (p *parser) fields(n *yaml.Node, depth int) []Field {
	fields := make([]Field, 0, len(n.Content)/2)
	seen := make(map[string]int, len(n.Content)/2)
	var merged []*Node
	for i := 0; i < len(n.Content); i += 2 {
		var key Node
		p.fill(&key, n.Content[i], depth+1)
		value := p.convert(n.Content[i+1], depth+1)
		switch line, duplicate := seen[key.Value]; {
		case p.tooLarge:
			return nil
		case n.Content[i].Tag == "!!merge":
			merged = append(merged, value.Elements()...)
		case !key.IsScalar():
			p.errorf(key.Pos, "a key must be text, not %s", key.Kind).Fix(`quote a value that starts with "{" or "["`)
		case duplicate:
			p.errorf(key.Pos, "duplicate key %q, first set on line %d", key.Value, line).Fix("remove one of the two, or merge them")
		default:
			seen[key.Value] = key.Pos.Line
			fields = append(fields, Field{Key: key.Value, Value: value, Pos: key.Pos})
		}
	}
	for _, source := range merged {
		if source.Kind != MapKind {
			p.errorf(source.Pos, `"<<" merges mappings, not %s`, source.Kind).Fix("point it at an anchor on a mapping")
		}
		for _, field := range source.Fields {
			if _, overridden := seen[field.Key]; !overridden {
				seen[field.Key] = field.Pos.Line
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// resolve returns the kind that text has when it is written without quotes.
func resolve(text string) Kind {
	switch (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag() {
	case "!!str":
		return StringKind
	case "!!int", "!!float":
		return NumberKind
	case "!!bool":
		return BoolKind
	}
	return NullKind
}
