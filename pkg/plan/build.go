package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Variables maps the names of environment variables to the whole expressions that they carry.
type Variables map[string]string

// refer appends text to out, with each expression replaced by a reference to a variable, which it adds to v.
// The text is in an encoding that leaves "$", "{", "}" and "'" alone; decode undoes it for one body.
func (v Variables) refer(out []byte, text string, decode func(string) string) []byte {
	end := 0
	for span := range expr.Spans(text) {
		body := strings.TrimSpace(decode(span.Body))
		name := VariableName(body)
		v[name] = expr.Wrap(body)
		out = append(append(append(appendLiteral(out, text[end:span.Start]), "${"...), name...), '}')
		end = span.End
	}
	return appendLiteral(out, text[end:])
}

func appendLiteral(out []byte, text string) []byte {
	return append(out, strings.ReplaceAll(text, "$", "$$")...)
}

// VariableName returns the variable for the body of an expression. Different expressions get different names.
func VariableName(body string) string {
	plain := true
	name := strings.Map(func(r rune) rune {
		switch {
		case r == '.':
			return '_'
		case r == '_' || r >= 'a' && r <= 'z' || r >= '0' && r <= '9':
			return unicode.ToUpper(r)
		case r >= 'A' && r <= 'Z':
			plain = false
			return r
		}
		plain = false
		return ' '
	}, body)
	// Only the github context has a fixed set of paths, in which "a.b_c" and "a_b.c" never both occur.
	context, rest, _ := strings.Cut(body, ".")
	if plain && (context == "github" && !strings.Contains(rest, "client_payload") || !strings.Contains(rest, ".")) {
		return "GH_AW_X_" + name
	}
	first, _, _ := strings.Cut(strings.TrimSpace(name), " ")
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("GH_AW_X_%.48s_%X", first, sum[:4])
}

// Builder assembles a plan. The zero value is ready to use.
type Builder struct {
	// sections holds the text of each section, in order.
	sections  []string
	variables map[Section]Variables
}

// workspace is where a section is encoded and laid out, so that its text is allocated once, at its own size.
type workspace struct {
	compact bytes.Buffer
	text    []byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Add appends a section. Expressions anywhere in the strings of settings become references.
func (b *Builder) Add(section Section, settings any) error {
	if b.variables == nil {
		b.variables, b.sections = map[Section]Variables{}, make([]string, 0, 16)
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.compact.Reset()
	if err := tree.WriteJSON(&w.compact, settings); err != nil {
		return fmt.Errorf("encoding section %q of the plan: %w", section, err)
	}
	w.text = append(append(append(w.text[:0], ",\n  \""...), section...), `": `...)
	w.text = b.layOut(w.text, section, bytes.TrimSpace(w.compact.Bytes()))
	b.sections = append(b.sections, string(w.text))
	return nil
}

// shortSection is the length up to which a section stays on one line.
const shortSection = 100

// layOut appends compact JSON, giving each key of a long section its own line and turning the
// expressions in string values into references.
func (b *Builder) layOut(out []byte, section Section, data []byte) []byte {
	depth, long := 0, len(data) > shortSection
	for i := 0; i < len(data); i++ {
		c := data[i]
		if c == '"' {
			end := stringEnd(data, i)
			out = b.appendString(out, section, data[i:end], end < len(data) && data[end] == ':')
			i = end - 1
			continue
		}
		if c == '}' || c == ']' {
			if depth--; depth == 0 && long {
				out = append(out, "\n  "...)
			}
		}
		out = append(out, c)
		if c == '{' || c == '[' {
			depth++
		}
		if depth == 1 && long && (c == ',' || c == '{' || c == '[') {
			out = append(out, "\n    "...)
		} else if c == ',' || c == ':' {
			out = append(out, ' ')
		}
	}
	return out
}

func (b *Builder) appendString(out []byte, section Section, text []byte, isKey bool) []byte {
	if bytes.IndexByte(text, '$') < 0 {
		return append(out, text...)
	}
	start := len(out)
	if isKey {
		out = append(out, text...)
	} else {
		if b.variables[section] == nil {
			b.variables[section] = Variables{}
		}
		out = b.variables[section].refer(out, string(text), unescape)
	}
	// What is left of "${{" is literal, and must not look like an expression to Actions.
	if open := []byte(expr.Open); bytes.Contains(out[start:], open) {
		out = append(out[:start], bytes.ReplaceAll(out[start:], open, []byte(`$\u007b{`))...)
	}
	return out
}

// stringEnd returns the offset just past the JSON string that starts at start.
func stringEnd(data []byte, start int) int {
	i := start + 1
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func unescape(fragment string) string {
	if !strings.Contains(fragment, `\`) {
		return fragment
	}
	text := fragment
	_ = json.Unmarshal([]byte(`"`+fragment+`"`), &text) // A fragment is cut at braces, never inside an escape.
	return text
}

// String returns the plan's text.
func (b *Builder) String() string {
	return strings.Join(slices.Concat([]string{"{\n  \"version\": ", strconv.Itoa(Version)}, b.sections, []string{"\n}\n"}), "")
}

// Variables returns the variables that a step needs to read sections, apart from those that hold a credential.
func (b *Builder) Variables(sections ...Section) Variables {
	variables := b.AllVariables(sections...)
	maps.DeleteFunc(variables, func(_, expression string) bool { return expr.ReadsCredential(expression) })
	return variables
}

// AllVariables is like [Builder.Variables], with credentials. Use it for the one step that acts on a section.
func (b *Builder) AllVariables(sections ...Section) Variables {
	variables := Variables{}
	for _, section := range sections {
		maps.Copy(variables, b.variables[section])
	}
	return variables
}
