// Package decode turns YAML trees into typed settings and reports every mistake with its position.
//
// A struct field's key is its `yaml` tag, else its `json` tag, so one type describes a feature both
// in frontmatter and in a lock's plan. `yaml:"-"` hides a field from frontmatter and `json:"-"` from
// the plan. Embedded structs are flattened. The `doc` tag describes a key to editors, and the `aw`
// tag holds comma-separated options:
//
//	required          the key must be present
//	enum=a|b          the text, or each text of a list, must be one of these
//	expr              with enum: an Actions expression is allowed too
//	min=N, max=N      bounds of a number
//	short             a scalar or list given in place of the struct's mapping is this field's value
//	unsupported=warn  the key is known but has no effect; `doc` says what happens instead
//	unsupported=error the same, where ignoring the key would lift a restriction or break the run
//
// An empty value enables a struct with its defaults, and so does true for one that embeds [Switch].
// A list may be written as its only item. A *[tree.Node] field takes any YAML as it is.
package decode

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Decoder decodes the value of one key.
type Decoder struct {
	*diag.List
	parent *Decoder
	key    string
	pos    diag.Pos
}

// Custom is implemented by types that have a syntax of their own. To describe it to editors, also implement [Shaped].
type Custom interface {
	DecodeNode(d *Decoder, n *tree.Node)
}

// Checker is implemented by structs with rules that span their keys. Check runs after each is decoded.
type Checker interface {
	Check(diags *diag.List)
}

// Into decodes n into the value that target points at.
func Into(n *tree.Node, target any, diags *diag.List) {
	(&Decoder{List: diags, pos: n.At()}).Decode(n, target)
}

// Decode decodes n, the value of d's key, into the value that target points at.
func (d *Decoder) Decode(n *tree.Node, target any) {
	d.value(n, reflect.ValueOf(target).Elem(), &options{})
}

// Under returns the decoder for a field below d's key.
func (d *Decoder) Under(field tree.Field) *Decoder {
	under := &Decoder{List: d.List, parent: d, key: field.Key, pos: field.Pos}
	if under.pos.Line == 0 {
		under.pos = d.pos
	}
	return under
}

// Path is the dotted name of d's key.
func (d *Decoder) Path() string {
	if d.parent == nil || d.parent.Path() == "" {
		return d.key
	}
	return d.parent.Path() + "." + d.key
}

// Unknown reports a key that is not among known.
func (d *Decoder) Unknown(field tree.Field, known []string) {
	place := "under " + d.Path()
	if d.Path() == "" {
		place = "at the top level"
	}
	d.Errorf(field.Pos, "unknown key %q %s", field.Key, place).As(diag.TypeParse).Fix("%s", diag.Suggest(field.Key, known))
}

// Mismatch reports that n is not the kind of value that d's key takes.
func (d *Decoder) Mismatch(n *tree.Node, want string) {
	got := n.Kind.String()
	if n.IsScalar() {
		got = fmt.Sprintf("%.60q", n.Value)
	}
	d.Errorf(d.at(n), "%s must be %s, not %s", d.name(), want, got).As(diag.TypeParse).Fix("give it %s", want)
}

func (d *Decoder) name() string {
	if d.Path() == "" {
		return "the document"
	}
	return d.Path()
}

func (d *Decoder) at(n *tree.Node) diag.Pos {
	if n.IsScalar() && n.Pos.Line > 0 {
		return n.Pos
	}
	return d.pos
}

func (d *Decoder) value(n *tree.Node, v reflect.Value, o *options) {
	if v.Kind() == reflect.String && v.Type() == reflect.TypeFor[string]() { // Most values are, and need no search for methods.
		d.scalar(n, v, o)
		return
	}
	switch target := v.Addr().Interface().(type) {
	case **tree.Node:
		*target = n
		return
	case Custom:
		reported := len(*d.List)
		target.DecodeNode(d, n)
		if number, ok := target.(*Int); ok && number.Expr == "" && len(*d.List) == reported {
			d.checkRange(n, float64(number.Value), o)
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), o)
	case reflect.Struct:
		d.structure(n, v)
	case reflect.Slice:
		d.list(n, v, o)
	case reflect.Map:
		d.mapping(n, v, o)
	default:
		d.scalar(n, v, o)
	}
}

func (d *Decoder) list(n *tree.Node, v reflect.Value, o *options) {
	items := n.Elements()
	if !n.Is(tree.ListKind) && v.Type().Elem().Kind() != reflect.String {
		items = []*tree.Node{n} // An empty value is one item with its defaults.
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		at := *d
		if n.Is(tree.ListKind) && item.Pos.Line > 0 {
			at.pos = item.Pos
		}
		at.value(item, v.Index(i), o)
	}
}

func (d *Decoder) mapping(n *tree.Node, v reflect.Value, o *options) {
	if !n.Is(tree.MapKind) && !n.Is(tree.NullKind) {
		d.Mismatch(n, "a mapping")
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Fields)))
	for _, field := range n.Fields {
		element := reflect.New(v.Type().Elem()).Elem()
		d.Under(field).value(field.Value, element, o)
		v.SetMapIndex(reflect.ValueOf(field.Key).Convert(v.Type().Key()), element)
	}
}

func (d *Decoder) scalar(n *tree.Node, v reflect.Value, o *options) {
	switch v.Kind() {
	case reflect.String:
		switch {
		case !n.IsScalar() && !n.Is(tree.NullKind):
			d.Mismatch(n, "text")
		case len(o.enum) > 0 && !slices.Contains(o.enum, n.Value) && (!o.expr || !expr.Has(n.Value)):
			d.Errorf(d.at(n), "%.60q is not a value of %s", n.Value, d.name()).As(diag.TypeParse).Fix("%s", diag.Suggest(n.Value, o.enum))
		default:
			v.SetString(n.Value)
		}
	case reflect.Bool:
		if n.Value != "true" && n.Value != "false" {
			d.Mismatch(n, "true or false")
		}
		v.SetBool(n.Value == "true")
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(strings.ReplaceAll(n.Value, "_", ""), 10, 64)
		if err != nil {
			d.Mismatch(n, "a whole number")
			return
		}
		v.SetInt(number)
		d.checkRange(n, float64(number), o)
	case reflect.Float64:
		number, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			d.Mismatch(n, "a number")
			return
		}
		v.SetFloat(number)
		d.checkRange(n, number, o)
	default:
		panic("decode: no rule for type " + v.Type().String())
	}
}

func (d *Decoder) checkRange(n *tree.Node, number float64, o *options) {
	if o.min != nil && number < *o.min {
		d.Mismatch(n, "at least "+strconv.FormatFloat(*o.min, 'f', -1, 64))
	} else if o.max != nil && number > *o.max {
		d.Mismatch(n, "at most "+strconv.FormatFloat(*o.max, 'f', -1, 64))
	}
}

func (d *Decoder) structure(n *tree.Node, v reflect.Value) {
	shape := layoutOf(v.Type())
	if shape.origin != nil {
		v.FieldByIndex(shape.origin).Set(reflect.ValueOf(Origin{node: n, pos: d.pos}))
	}
	short := false
	switch {
	case n.Is(tree.BoolKind) && shape.toggle != nil:
		v.FieldByIndex(shape.toggle).Set(reflect.ValueOf(Switch{Off: n.IsFalse()}))
		if n.IsFalse() {
			return
		}
	case n.Is(tree.MapKind) || n.Is(tree.NullKind):
		for _, field := range n.Fields {
			d.field(field, v, shape)
		}
	case shape.short != nil:
		short = true
		d.value(n, v.FieldByIndex(shape.short.index), &shape.short.options)
	default:
		d.Mismatch(n, "a mapping")
		return
	}
	for _, key := range shape.keys {
		if key.required && n.Get(key.name) == nil && (!short || key != shape.short) {
			d.Errorf(d.pos, "%s needs the key %q", d.name(), key.name).As(diag.TypeParse).Fix("add %q under it", key.name+":")
		}
	}
	if checker, ok := v.Addr().Interface().(Checker); ok {
		checker.Check(d.List)
	}
}

func (d *Decoder) field(field tree.Field, v reflect.Value, shape *layout) {
	key, under := shape.byName[field.Key], d.Under(field)
	switch {
	case key == nil:
		d.Unknown(field, Keys(v.Type()))
		return
	case key.unsupported == "error":
		d.Errorf(under.pos, "%s is not supported", under.Path()).As(diag.TypeUnsupported).Fix("%s", key.doc)
	case key.unsupported == "warn":
		d.Warnf(diag.Low, under.pos, "%s is not supported and has no effect", under.Path()).As(diag.TypeUnsupported).Fix("%s", key.doc)
	}
	under.value(field.Value, v.FieldByIndex(key.index), &key.options)
}
