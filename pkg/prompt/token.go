package prompt

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/expr"
)

type kind uint8

const (
	plain kind = iota
	expression
	unclosed // "${{" with no end on its line; it stays text.
	ifTag
	elseIfTag
	elseTag
	endTag
	importTag
	heading    // Marks the start of a level-2 heading. It has no text.
	blockStart // ## agent: `name`
	blockEnd   // ## end agent: `name`
)

// token is a piece of a body. The compiler and the runtime read the same tokens, so they cannot disagree about what is evaluated.
type token struct {
	kind   kind
	offset int
	// raw is the text as written, and argument the expression, the path, or a block's "agent/name".
	raw, argument string
	directive     *Directive
}

// lexer reads a body line by line. HTML comments are dropped, except in code.
type lexer struct {
	body   string
	tokens []token
	// done is where the text that has no token yet starts.
	done  int
	fence string
	// noCommentEnd saves searching again for a "-->" that is not there.
	noCommentEnd bool
}

func tokenize(body string) []token {
	l := &lexer{body: body}
	for at := 0; at < len(body); {
		at = l.line(at)
	}
	l.flush(len(body))
	return l.tokens
}

func (l *lexer) flush(to int) {
	if to > l.done {
		l.tokens = append(l.tokens, token{offset: l.done, raw: l.body[l.done:to]})
	}
}

func (l *lexer) emit(t token, from, to int) {
	l.flush(from)
	t.raw, l.done = l.body[from:to], to
	l.tokens = append(l.tokens, t)
}

func (l *lexer) lineEnd(from int) int {
	if i := strings.IndexByte(l.body[from:], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(l.body)
}

// line reads the line at start, and returns where the next one starts.
func (l *lexer) line(start int) int {
	end := l.lineEnd(start)
	line := l.body[start:end]
	text := strings.TrimSpace(line)
	l.fence = fenceAfter(l.fence, text)
	if l.fence == "" {
		if directive := mergeDirective(text); directive != nil {
			at := start + len(line) - len(strings.TrimLeft(line, " \t"))
			l.emit(token{kind: importTag, offset: at, directive: directive}, at, at+len(text))
			return end
		}
		if strings.HasPrefix(line, "## ") {
			if kind, name := blockMarker(text); kind != heading {
				l.emit(token{kind: kind, offset: start, argument: name}, start, end)
				return end
			}
			l.emit(token{kind: heading, offset: start}, start, start)
		}
	}
	if !strings.Contains(line, "{{") && !strings.Contains(line, "<!--") {
		return end
	}
	return l.inline(start, end)
}

// fenceAfter returns the marker of the code block that is open after a trimmed line.
func fenceAfter(open, text string) string {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return open
	}
	rest := strings.TrimLeft(text, text[:1])
	switch {
	case open == "" && !strings.Contains(rest, "`"):
		return text[:len(text)-len(rest)]
	case open != "" && rest == "" && strings.HasPrefix(text, open):
		return ""
	}
	return open
}

func blockMarker(text string) (kind, string) {
	text, isEnd := strings.CutPrefix(strings.TrimSpace(text[2:]), "end ")
	sort, quoted, _ := strings.Cut(text, ":")
	quoted = strings.TrimSpace(quoted)
	name := strings.Trim(quoted, "`")
	if sort != "agent" && sort != "skill" || name == "" || quoted != "`"+name+"`" || name[0] < 'a' || name[0] > 'z' ||
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return heading, ""
	}
	if isEnd {
		return blockEnd, sort + "/" + name
	}
	return blockStart, sort + "/" + name
}

// maxTag bounds the search for the end of a tag, which keeps reading linear.
const maxTag = 1000

func (l *lexer) inline(start, end int) int {
	inCode, expressions := false, true
	for at := start; at < end; at++ {
		switch rest := l.body[at:end]; {
		case rest[0] == '`':
			run := len(rest) - len(strings.TrimLeft(rest, "`"))
			inCode = !inCode && strings.Contains(rest[run:], "`")
			at += run - 1
		case expressions && strings.HasPrefix(rest, expr.Open):
			t, length := token{kind: unclosed, offset: at}, len(expr.Open)
			for span := range expr.Spans(rest) {
				t.kind, t.argument, length = expression, span.Body, span.End
				break
			}
			l.emit(t, at, at+length)
			at, expressions = at+length-1, t.kind == expression
		case inCode:
		case strings.HasPrefix(rest, "{{"):
			if t, length := readTag(rest[:min(len(rest), maxTag)]); t.kind == importTag || t.kind != plain && l.fence == "" {
				t.offset = at
				at = l.tag(t, length, start, end) - 1
			}
		case l.fence == "" && !l.noCommentEnd && strings.HasPrefix(rest, "<!--"):
			length := strings.Index(l.body[at:], "-->")
			if l.noCommentEnd = length < 0; length >= 0 {
				l.flush(at)
				l.done = at + length + len("-->")
				if at = l.done - 1; at >= end {
					end = l.lineEnd(l.done)
				}
			}
		}
	}
	return end
}

// tag emits a tag and returns its end. A conditional that has a line to itself takes the line with it.
func (l *lexer) tag(t token, length, lineStart, lineEnd int) int {
	from, to := t.offset, t.offset+length
	if t.kind != importTag && l.done <= lineStart && strings.TrimSpace(l.body[lineStart:from]) == "" && strings.TrimSpace(l.body[to:lineEnd]) == "" {
		from, to = lineStart, lineEnd
	}
	l.emit(t, from, to)
	return to
}

// readTag reads the {{…}} at the start of text. Its kind is plain when it is none of ours.
func readTag(text string) (token, int) {
	from := 0
	if wrapped := strings.Index(text, expr.Open); wrapped >= 0 && wrapped < strings.Index(text, "}}") {
		for span := range expr.Spans(text) {
			from = span.End
			break
		}
	}
	length := strings.Index(text[from:], "}}")
	if length < 0 {
		return token{}, 0
	}
	length += from
	inner := strings.TrimSpace(text[2:length])
	word, argument, _ := strings.Cut(strings.Replace(inner, "else if ", "elseif ", 1), " ")
	t := token{argument: expr.Unwrap(argument)}
	switch {
	case word == "#if" && argument != "":
		t.kind = ifTag
	case argument != "" && slices.Contains([]string{"elseif", "else-if", "else_if"}, strings.TrimPrefix(word, "#")):
		t.kind = elseIfTag
	case inner == "#else" || inner == "else":
		t.kind = elseTag
	case inner == "/if" || inner == "#endif":
		t.kind = endTag
	default:
		if t.directive = textDirective(inner); t.directive != nil {
			t.kind = importTag
		}
	}
	return t, length + len("}}")
}

// pair turns conditional tags that have no partner into text, and returns their indexes.
func pair(tokens []token) (strays []int) {
	var open [][]int
	for i, t := range tokens {
		switch last := len(open) - 1; {
		case t.kind == ifTag:
			open = append(open, []int{i})
		case t.kind != elseIfTag && t.kind != elseTag && t.kind != endTag:
		case last < 0:
			strays = append(strays, i)
		case t.kind == endTag:
			open = open[:last]
		default:
			open[last] = append(open[last], i)
		}
	}
	strays = append(strays, slices.Concat(open...)...)
	for _, i := range strays {
		tokens[i].kind = plain
	}
	return strays
}
