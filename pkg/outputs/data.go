package outputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Shape is a JSON Schema.
type Shape struct{ tree.Node }

// DecodeNode implements [decode.Custom].
func (s *Shape) DecodeNode(d *decode.Decoder, n *tree.Node) {
	s.Node = *n
	if _, err := decode.CompileSchema(n); err != nil {
		d.Errorf(n.Pos, "%s is not a JSON Schema: %v", d.Path(), err).Fix("correct it; it cannot refer to another file")
	}
}

// Shapes implements [decode.Shaped].
func (Shape) Shapes() []any { return []any{map[string]*tree.Node{}} }

// checkEach holds each item of a list to the shape, if there is one.
func (s *Shape) checkEach(items *tree.Node) error {
	if s == nil {
		return nil
	}
	schema, err := decode.CompileSchema(&s.Node)
	for _, item := range items.Elements() {
		if err == nil {
			err = validate(schema, item)
		}
	}
	return err
}

func validate(schema *jsonschema.Resolved, value *tree.Node) error {
	var instance any
	if err := json.Unmarshal([]byte(jsonText(value)), &instance); err != nil {
		return err
	}
	return schema.Validate(instance)
}

// Data is the value of "data": true, false, a JSON Schema of an object, a mapping of keys to types, or an expression for any of these.
type Data struct{ tree.Node }

const dataKey = "data"

// DecodeNode implements [decode.Custom].
func (o *Data) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if body, whole := expr.Whole(n.Value); whole {
		// A variable cannot hold a mapping.
		o.Node = *n.WithText(expr.Wrap("toJSON(" + body + ")"))
		return
	}
	o.Node = *n
	if _, err := o.shape(); err != nil {
		d.Errorf(n.Pos, "%s: %v", d.Path(), err).Fix("write true, a JSON Schema of an object, or keys and their types, as in {verdict: string}")
	}
}

// Shapes implements [decode.Shaped].
func (Data) Shapes() []any { return []any{false, "", map[string]*tree.Node{}} }

// shape returns the schema that data must satisfy, or nil if none is taken.
func (o *Data) shape() (*jsonschema.Resolved, error) {
	if o == nil {
		return nil, nil
	}
	n := &o.Node
	// An expression arrives as JSON, and may itself have yielded text that holds JSON.
	for inner := (&tree.Node{}); n.Is(tree.StringKind) && json.Unmarshal([]byte(n.Value), inner) == nil; inner = (&tree.Node{}) {
		n = inner
	}
	switch {
	case n.IsFalse() || n.Is(tree.NullKind) || n.Is(tree.StringKind) && n.Value == "":
		return nil, nil
	case n.Is(tree.BoolKind):
		return decode.CompileSchema(tree.Map(tree.S("type", "object")))
	case !n.Is(tree.MapKind):
		return nil, errors.New("it is neither a boolean nor a mapping")
	case isSchema(n) && n.Get("type").Text() != "object" && n.Get("type") != nil:
		return nil, errors.New("it does not describe an object")
	}
	schema, err := spellOut(n)
	if err != nil {
		return nil, err
	}
	return decode.CompileSchema(schema.With("type", tree.String("object")))
}

// isSchema tells a schema from a mapping of keys to types, in which a key may be called "type" too.
func isSchema(n *tree.Node) bool {
	keywords := strings.Fields("type description enum items required additionalProperties minLength maxLength pattern format minimum maximum minItems maxItems")
	return n.Get("properties").Is(tree.MapKind) || (n.Get("type") != nil || n.Get("enum") != nil) && !slices.ContainsFunc(n.Fields, func(f tree.Field) bool { return !slices.Contains(keywords, f.Key) })
}

// spellOut replaces the short forms in a schema: a type's name, and a mapping of keys, which are then all required and the only ones.
func spellOut(n *tree.Node) (schema *tree.Node, err error) {
	if !n.Is(tree.MapKind) {
		if !slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object"}, n.Value) {
			return nil, fmt.Errorf("%.40s is not a type", jsonText(n))
		}
		return tree.Map(tree.S("type", n.Value)), nil
	}
	if !isSchema(n) {
		var keys []string
		for _, f := range n.Fields {
			keys = append(keys, f.Key)
		}
		n = tree.Map(tree.S("type", "object"), tree.F("properties", n), list("required", keys), tree.F("additionalProperties", tree.Bool(false)))
	}
	for _, property := range n.Get("properties").Entries() {
		inner, failure := spellOut(property.Value)
		n, err = n.With("properties", n.Get("properties").With(property.Key, inner)), cmp.Or(err, failure)
	}
	if items := n.Get("items"); items != nil && err == nil {
		items, err = spellOut(items)
		n = n.With("items", items)
	}
	return n, err
}

// hasBody reports whether the tool posts a Markdown body, which data can follow.
func (t *tool) hasBody() bool {
	return slices.ContainsFunc(t.params, func(p param) bool { return p.name == "body" && p.goType == reflect.TypeFor[prose]() && !t.withholds(p) })
}

// appendData puts the request's data after its body, as a block of code. There it notifies nobody, and so can stay as it is, addresses aside.
func (c *call) appendData() error {
	data := c.request.Get(dataKey)
	if c.tool.data == nil || data == nil || data.Is(tree.NullKind) {
		return nil
	}
	if err := validate(c.tool.data, data); err != nil {
		return fmt.Errorf("data does not have the shape that this workflow sets: %w", err)
	}
	const start, end = "```json\n", "\n```"
	indented, _ := json.MarshalIndent(data, "", "  ") // It was JSON a moment ago.
	text := c.args.Get("body").Text()
	if length := utf8.RuneCountInString(text+start+end) + utf8.RuneCount(indented); length > sanitize.DefaultLimit {
		return fmt.Errorf("body and data have %d characters; shorten them to %d", length, sanitize.DefaultLimit)
	}
	block, cleaned := c.policy().Text(start+string(indented)+end), &tree.Node{}
	if json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimPrefix(block, start), end)), cleaned) != nil {
		return errors.New("data is no longer JSON once sanitised: leave out the web addresses that are not allowed")
	}
	c.request, c.args = c.request.With(dataKey, cleaned), c.args.With("body", tree.String(paragraphs(text, block)))
	return nil
}
