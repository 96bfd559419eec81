package tree

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/diag"
)

// flowWidth is the most text that a list of scalars may hold and still be written on one line.
const flowWidth = 72

// Document is emitted YAML.
type Document struct {
	Text []byte
	// Origins holds, for each line of Text, the place in the sources that caused it. Only [Trace] fills it.
	Origins []diag.Pos
}

// Emit writes a mapping as block YAML below the given comment lines.
func Emit(comments []string, root *Node) Document { return emit(comments, root, false) }

// Trace is like [Emit], and also gives the origin of each line. A value without a position is attributed
// to its nearest ancestor that has one. The YAML library's encoder cannot say which node a line came
// from, and that is what lets a finding point at its source.
func Trace(comments []string, root *Node) Document { return emit(comments, root, true) }

// scratch holds buffers to write in, so that a document is allocated once, at its own size.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

func emit(comments []string, root *Node, trace bool) Document {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	e := emitter{Document: Document{Text: (*buffer)[:0]}, trace: trace}
	for _, comment := range comments {
		e.write("#")
		if comment != "" {
			e.write(" " + oneLine(comment))
		}
		e.endLine(root.Pos)
	}
	e.fields(root, 0, false, root.Pos)
	*buffer, e.Text = e.Text, slices.Clone(e.Text)
	return e.Document
}

type emitter struct {
	Document
	trace bool
}

func (e *emitter) write(text string) { e.Text = append(e.Text, text...) }

func (e *emitter) indent(width int) {
	const spaces = "                "
	for ; width > len(spaces); width -= len(spaces) {
		e.write(spaces)
	}
	e.write(spaces[:width])
}

func (e *emitter) endLine(origin diag.Pos) {
	e.Text = append(e.Text, '\n')
	if e.trace {
		e.Origins = append(e.Origins, origin)
	}
}

func known(pos, fallback diag.Pos) diag.Pos {
	if pos.Line > 0 {
		return pos
	}
	return fallback
}

// fields writes a mapping. inItem means that the cursor already stands after a list item's dash.
func (e *emitter) fields(n *Node, indent int, inItem bool, origin diag.Pos) {
	for i, field := range n.Fields {
		if i > 0 || !inItem {
			e.indent(indent)
		}
		if field.Key == "on" {
			e.write("on") // Only YAML 1.1 reads it as true, and Actions users expect it bare.
		} else {
			e.text(field.Key, false)
		}
		e.write(":")
		e.value(field.Value, indent, known(field.Pos, known(field.Value.Pos, origin)))
	}
}

// value writes what follows a key's colon or an item's dash, through the end of its last line.
func (e *emitter) value(n *Node, indent int, origin diag.Pos) {
	switch {
	case n.Kind == NullKind:
		e.endLine(origin)
	case n.Kind == MapKind && len(n.Fields) == 0:
		e.write(" {}")
		e.endLine(origin)
	case n.Kind == MapKind:
		e.endLine(origin)
		e.fields(n, indent+2, false, origin)
	case n.Kind == ListKind:
		e.list(n, indent+2, origin)
	case n.Kind == StringKind && fitsBlock(n.Value):
		e.block(n, indent+2, origin)
	default:
		e.write(" ")
		e.scalar(n, false)
		if n.Comment != "" {
			e.write(" # " + oneLine(n.Comment))
		}
		e.endLine(known(n.Pos, origin))
	}
}

func (e *emitter) list(n *Node, indent int, origin diag.Pos) {
	if fitsFlow(n) {
		e.write(" [")
		for i, item := range n.Items {
			if i > 0 {
				e.write(", ")
			}
			e.scalar(item, true)
		}
		e.write("]")
		e.endLine(origin)
		return
	}
	e.endLine(origin)
	for _, item := range n.Items {
		e.indent(indent)
		e.write("-")
		if len(item.Fields) > 0 {
			e.write(" ")
			e.fields(item, indent+2, true, known(item.Pos, origin))
		} else {
			e.value(item, indent, known(item.Pos, origin))
		}
	}
}

func (e *emitter) block(n *Node, indent int, origin diag.Pos) {
	text, final := strings.CutSuffix(n.Value, "\n")
	e.write(" |")
	if !final {
		e.write("-")
	}
	origin = known(n.Pos, origin)
	e.endLine(origin)
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			e.indent(indent)
			e.write(line)
		}
		if n.Literal {
			origin.Line, origin.Column = origin.Line+1, 0
		}
		e.endLine(origin)
	}
}

func (e *emitter) scalar(n *Node, inFlow bool) {
	if n.Kind == StringKind {
		e.text(n.Value, inFlow)
	} else {
		e.write(n.Value)
	}
}

// text writes a string on one line. Every escape that Go's quoting uses means the same in YAML.
func (e *emitter) text(text string, inFlow bool) {
	if fitsPlain(text, inFlow) {
		e.write(text)
	} else {
		e.Text = strconv.AppendQuote(e.Text, text)
	}
}

func fitsFlow(list *Node) bool {
	width := 0
	for _, item := range list.Items {
		if !item.IsScalar() || item.Comment != "" || strings.Contains(item.Value, "${{") {
			return false
		}
		width += len(item.Value) + 2
	}
	return width <= flowWidth
}

func fitsBlock(text string) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	// The first line that has text sets the block's indentation.
	if first := strings.TrimLeft(text, "\n"); !strings.Contains(first, "\n") || strings.ContainsAny(first[:1], " \t") || strings.HasSuffix(text, "\n\n") {
		return false
	}
	for i := range len(text) {
		if c := text[i]; (c < ' ' || c > '~') && c != '\n' && c != '\t' && isSpecial(text[i:]) {
			return false
		}
	}
	return true
}

// fitsPlain reports whether text means the same string, without quotes, in YAML 1.1 and 1.2.
func fitsPlain(text string, inFlow bool) bool {
	if text == "" {
		return false
	}
	if first := text[0] | 0x20; (first < 'a' || first > 'z') && !strings.ContainsAny(text[:1], "$/_(") {
		return false
	}
	if len(text) <= len("false") && isKeyword(text) {
		return false
	}
	if last := text[len(text)-1]; last == ' ' || last == ':' || inFlow && strings.ContainsAny(text, ",[]{}:?") {
		return false
	}
	for i := range len(text) {
		// The first and last bytes, checked above, are neither of the two that look at a neighbour.
		switch c := text[i]; {
		case c > '#' && c <= '~' && c != ':':
		case c == ':' && text[i+1] == ' ', c == '#' && text[i-1] == ' ', isSpecial(text[i:]):
			return false
		}
	}
	return true
}

func isKeyword(text string) bool {
	switch strings.ToLower(text) {
	case "true", "false", "null", "yes", "no", "on", "off", "y", "n":
		return true
	}
	return false
}

func isSpecial(start string) bool {
	r, _ := utf8.DecodeRuneInString(start)
	return special(r)
}

// special reports whether YAML forbids r outside an escape or may take it for a line break.
func special(r rune) bool {
	if r < 0x7f {
		return r < ' '
	}
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == '\ufffe' || r == '\uffff'
}

func oneLine(comment string) string {
	if !strings.ContainsFunc(comment, special) {
		return comment
	}
	return strings.Map(func(r rune) rune {
		if special(r) {
			return ' '
		}
		return r
	}, comment)
}
