package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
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
	text []byte
	// encoded is the section that is being added, as compact JSON.
	encoded   bytes.Buffer
	variables map[Section]Variables
}

// Add appends a section. Expressions anywhere in the strings of settings become references.
func (b *Builder) Add(section Section, settings any) error {
	if b.variables == nil {
		const usual = 4 << 10
		b.variables, b.text = map[Section]Variables{}, make([]byte, 0, usual)
	}
	b.encoded.Reset()
	if err := tree.WriteJSON(&b.encoded, settings); err != nil {
		return fmt.Errorf("encoding section %q of the plan: %w", section, err)
	}
	b.text = append(append(append(b.text, ",\n  \""...), section...), `": `...)
	b.layOut(section, bytes.TrimSpace(b.encoded.Bytes()))
	return nil
}

// shortSection is the length up to which a section stays on one line.
const shortSection = 100

// layOut copies compact JSON, giving each key of a long section its own line and turning the
// expressions in string values into references.
func (b *Builder) layOut(section Section, data []byte) {
	out, depth, long := b.text, 0, len(data) > shortSection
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
	b.text = out
}

func (b *Builder) appendString(out []byte, section Section, text []byte, isKey bool) []byte {
	if bytes.IndexByte(text, '$') < 0 {
		return append(out, text...)
	}
	if !isKey {
		if b.variables[section] == nil {
			b.variables[section] = Variables{}
		}
		text = b.variables[section].refer(make([]byte, 0, 256), string(text), unescape)
	}
	// What is left of "${{" is literal, and must not look like an expression to Actions.
	return append(out, strings.ReplaceAll(string(text), expr.Open, `$\u007b{`)...)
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
	return "{\n  \"version\": " + strconv.Itoa(Version) + string(b.text) + "\n}\n"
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
