// Package expr finds, inspects and writes GitHub Actions expressions.
package expr

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/rhysd/actionlint"
)

// Open starts an expression.
const Open = "${{"

// Span is one ${{ … }} in a text: text[Start:End], with Body the trimmed text between the braces.
type Span struct {
	Start, End int
	Body       string
}

// Spans yields the expressions in text. As in Actions, "}}" inside a string literal does not end one.
// An expression that is never closed ends the search; see [Unclosed].
func Spans(text string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for from := 0; ; {
			i := strings.Index(text[from:], Open)
			if i < 0 {
				return
			}
			start := from + i
			length := bodyLength(text[start+len(Open):])
			if length < 0 {
				return
			}
			from = start + len(Open) + length + len("}}")
			if !yield(Span{start, from, strings.TrimSpace(text[start+len(Open) : from-len("}}")])}) {
				return
			}
		}
	}
}

func bodyLength(text string) int {
	quoted := false
	for i := range len(text) {
		if text[i] == '\'' {
			quoted = !quoted
		} else if text[i] == '}' && !quoted && strings.HasPrefix(text[i:], "}}") {
			return i
		}
	}
	return -1
}

// Unclosed returns the offset of a "${{" that is never closed, or -1.
func Unclosed(text string) int {
	end := 0
	for span := range Spans(text) {
		end = span.End
	}
	if i := strings.Index(text[end:], Open); i >= 0 {
		return end + i
	}
	return -1
}

// Has reports whether text contains an expression.
func Has(text string) bool { return strings.Contains(text, Open) }

// Whole returns the body of text when text is exactly one expression.
func Whole(text string) (body string, ok bool) {
	text = strings.TrimSpace(text)
	for span := range Spans(text) {
		if span.Start == 0 && span.End == len(text) {
			return span.Body, true
		}
	}
	return "", false
}

// Replace returns text with each expression replaced by what change returns for it.
func Replace(text string, change func(Span) string) string {
	if !Has(text) {
		return text
	}
	var b strings.Builder
	end := 0
	for span := range Spans(text) {
		b.WriteString(text[end:span.Start])
		b.WriteString(change(span))
		end = span.End
	}
	return b.String() + text[end:]
}

// Wrap puts the braces around a body.
func Wrap(body string) string { return Open + " " + body + " }}" }

// Unwrap returns a condition without its optional braces.
func Unwrap(condition string) string {
	if body, ok := Whole(condition); ok {
		return body
	}
	return strings.TrimSpace(condition)
}

// Quote returns text as a string literal.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// And joins the conditions that are not empty.
func And(conditions ...string) string { return join(conditions, " && ", "||") }

// Or joins the conditions that are not empty.
func Or(conditions ...string) string { return join(conditions, " || ", "&&") }

func join(conditions []string, operator, other string) string {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" })
	if len(conditions) > 1 {
		for i, condition := range conditions {
			if atTopLevel(condition, other) {
				conditions[i] = "(" + condition + ")"
			}
		}
	}
	return strings.Join(conditions, operator)
}

// atTopLevel reports whether operator occurs in body outside parentheses and strings.
func atTopLevel(body, operator string) bool {
	depth, quoted := 0, false
	for i := range len(body) {
		switch c := body[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && strings.HasPrefix(body[i:], operator):
			return true
		}
	}
	return false
}

// MaxLength is the longest expression that GitHub evaluates, in characters.
const MaxLength = 21_000

// Parse parses the body of an expression.
func Parse(body string) (actionlint.ExprNode, error) {
	if len(body) > MaxLength {
		return nil, errors.New("it is longer than GitHub's limit of 21,000 characters")
	}
	node, err := actionlint.NewExprParser().Parse(actionlint.NewExprLexer(body + "}}"))
	if err != nil {
		return nil, errors.New(err.Message)
	}
	return node, nil
}

// Paths returns the context values that a parsed expression reads, as lower-case dotted paths.
// A filter or a computed index appears as "*".
func Paths(root actionlint.ExprNode) []string {
	var paths []string
	actionlint.VisitExprNode(root, func(node, parent actionlint.ExprNode, entering bool) {
		if path := pathOf(node); entering && path != "" && receiverOf(parent) != node {
			paths = append(paths, path)
		}
	})
	return paths
}

func receiverOf(node actionlint.ExprNode) actionlint.ExprNode {
	switch node := node.(type) {
	case *actionlint.ObjectDerefNode:
		return node.Receiver
	case *actionlint.ArrayDerefNode:
		return node.Receiver
	case *actionlint.IndexAccessNode:
		return node.Operand
	}
	return nil
}

func pathOf(node actionlint.ExprNode) string {
	last := "*"
	switch node := node.(type) {
	case nil:
		return ""
	case *actionlint.VariableNode:
		return strings.ToLower(node.Name)
	case *actionlint.ObjectDerefNode:
		last = node.Property
	case *actionlint.IndexAccessNode:
		if key, ok := node.Index.(*actionlint.StringNode); ok {
			last = key.Value
		}
	}
	if receiver := pathOf(receiverOf(node)); receiver != "" {
		return receiver + "." + strings.ToLower(last)
	}
	return ""
}

// PathsIn returns the [Paths] of every expression in text that parses. Callers must not change the list.
func PathsIn(text string) []string {
	var paths []string
	for span := range Spans(text) {
		if more := PathsOf(span.Body); paths == nil {
			paths = more
		} else {
			paths = append(paths, more...)
		}
	}
	return paths
}

// PathsOf is like [PathsIn] for the body of one expression.
func PathsOf(body string) []string { return analyze(body).paths }

// Check returns the reason why the body of an expression does not parse, or nil.
func Check(body string) error { return analyze(body).err }

// Secrets returns the upper-case names of the secrets that the expressions in text read.
// "*" stands for a use of the whole context or of a computed name.
func Secrets(text string) []string {
	var names []string
	for _, path := range PathsIn(text) {
		if name, ok := strings.CutPrefix(path, "secrets."); ok {
			names = append(names, strings.ToUpper(name))
		} else if path == "secrets" {
			names = append(names, "*")
		}
	}
	return names
}

// ReadsCredential reports whether an expression in text reads a secret or the job's token.
func ReadsCredential(text string) bool {
	return slices.ContainsFunc(PathsIn(text), func(path string) bool {
		context, _, _ := strings.Cut(path, ".")
		return context == "secrets" || path == "github.token" || path == "github" || path == "github.*"
	})
}
