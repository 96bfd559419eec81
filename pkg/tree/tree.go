// Package tree holds YAML as an immutable tree in which every key and value knows where it was written.
//
// Trees are shared between workflows and goroutines, so nothing changes a node after it is built:
// the With and Without methods return copies. Reading methods accept a nil node.
package tree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
)

// Kind is the type of a node.
type Kind uint8

// The kinds of node.
const (
	NullKind Kind = iota
	BoolKind
	NumberKind
	StringKind
	ListKind
	MapKind
)

func (k Kind) String() string {
	return [...]string{"nothing", "true or false", "a number", "text", "a list", "a mapping"}[k]
}

// Node is a YAML value with anchors and merge keys expanded. Generated nodes have no position.
type Node struct {
	Kind Kind
	// Literal marks a "|" block, whose lines follow Pos.Line one for one.
	Literal bool
	// Value is the text of a scalar, as written; booleans are "true" or "false".
	Value  string
	Items  []*Node
	Fields []Field
	Pos    diag.Pos
	// Comment is written after a scalar by [Emit].
	Comment string
}

// Field is one entry of a mapping. Pos is the position of its key.
type Field struct {
	Key   string
	Value *Node
	Pos   diag.Pos
}

// Null returns an empty value.
func Null() *Node { return &Node{} }

// String returns a text value.
func String(text string) *Node { return &Node{Kind: StringKind, Value: text} }

// Text is like [String], but returns nil for "", which [Map] and [List] leave out.
func Text(text string) *Node {
	if text == "" {
		return nil
	}
	return String(text)
}

// Bool returns true or false.
func Bool(value bool) *Node {
	if value {
		return &yes
	}
	return &no
}

var yes, no = Node{Kind: BoolKind, Value: "true"}, Node{Kind: BoolKind, Value: "false"}

// Int returns a number.
func Int(value int) *Node { return &Node{Kind: NumberKind, Value: strconv.Itoa(value)} }

// List returns a list of the items that are not nil.
func List(items ...*Node) *Node {
	list := &Node{Kind: ListKind, Items: make([]*Node, 0, len(items))}
	for _, item := range items {
		if item != nil {
			list.Items = append(list.Items, item)
		}
	}
	return list
}

// Strings returns a list of texts.
func Strings(texts ...string) *Node {
	list, nodes := &Node{Kind: ListKind, Items: make([]*Node, len(texts))}, make([]Node, len(texts))
	for i, text := range texts {
		nodes[i].Kind, nodes[i].Value, list.Items[i] = StringKind, text, &nodes[i]
	}
	return list
}

// F returns a field for [Map].
func F(key string, value *Node) Field { return Field{Key: key, Value: value} }

// S returns a field that holds text, and that [Map] leaves out when the text is empty.
func S(key, text string) Field { return F(key, Text(text)) }

// Map returns a mapping of the fields whose value is not nil.
func Map(fields ...Field) *Node {
	return &Node{Kind: MapKind, Fields: those(fields, func(f Field) bool { return f.Value != nil })}
}

// those copies the fields that are wanted, into no more memory than they need.
func those(fields []Field, wanted func(Field) bool) []Field {
	count := 0
	for i := range fields {
		if wanted(fields[i]) {
			count++
		}
	}
	kept := make([]Field, 0, count)
	for i := range fields {
		if wanted(fields[i]) {
			kept = append(kept, fields[i])
		}
	}
	return kept
}

// Is reports whether n exists and is of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsFalse reports whether n is the boolean false.
func (n *Node) IsFalse() bool { return n.Is(BoolKind) && n.Value == "false" }

// IsScalar reports whether n is a boolean, a number or text.
func (n *Node) IsScalar() bool { return n != nil && n.Kind > NullKind && n.Kind < ListKind }

// Text returns the text of a scalar, or "".
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.Value
}

// Entries returns the fields of a mapping.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Elements returns the items of a list, nothing for an empty value, and otherwise n alone.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil || n.Kind == NullKind:
		return nil
	case n.Kind == ListKind:
		return n.Items
	}
	return []*Node{n}
}

// Texts returns the text of each of [Node.Elements].
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Elements() {
		texts = append(texts, item.Value)
	}
	return texts
}

// Field returns the entry of a mapping that has the given key.
func (n *Node) Field(key string) (Field, bool) {
	if i := n.index(key); i >= 0 {
		return n.Fields[i], true
	}
	return Field{}, false
}

func (n *Node) index(key string) int {
	for i := range n.Entries() {
		if n.Fields[i].Key == key {
			return i
		}
	}
	return -1
}

// Get follows keys down through mappings. It returns nil when one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

// At returns the position of the deepest of keys that exists. A last key may also name an item of a list by its text.
func (n *Node) At(keys ...string) diag.Pos {
	if n == nil {
		return diag.Pos{}
	}
	pos := n.Pos
	for _, key := range keys {
		if i := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Value == key }); i >= 0 {
			return n.Items[i].Pos
		}
		field, ok := n.Field(key)
		if !ok {
			break
		}
		if n = field.Value; field.Pos.Line > 0 {
			pos = field.Pos
		}
	}
	return pos
}

// PosOf returns the position of the byte at offset in a scalar: its own line in a literal block, else the scalar's.
func (n *Node) PosOf(offset int) diag.Pos {
	if !n.Literal {
		return n.Pos
	}
	return diag.Pos{File: n.Pos.File, Line: n.Pos.Line + 1 + strings.Count(n.Value[:offset], "\n")}
}

// With returns a copy of a mapping in which key holds value. A nil value removes the key.
func (n *Node) With(key string, value *Node) *Node { return n.WithField(F(key, value)) }

// Without returns a copy of a mapping that lacks keys.
func (n *Node) Without(keys ...string) *Node {
	return n.withFields(those(n.Entries(), func(f Field) bool { return !slices.Contains(keys, f.Key) }))
}

// WithField is like [Node.With]. A key that is already there keeps its place, and its position if field has none.
func (n *Node) WithField(field Field) *Node {
	if field.Value == nil {
		return n.Without(field.Key)
	}
	i := n.index(field.Key)
	if i < 0 {
		return n.withFields(slices.Concat(n.Entries(), []Field{field}))
	}
	fields := slices.Clone(n.Fields)
	if field.Pos.Line == 0 {
		field.Pos = fields[i].Pos
	}
	fields[i] = field
	return n.withFields(fields)
}

func (n *Node) withFields(fields []Field) *Node {
	return &Node{Kind: MapKind, Fields: fields, Pos: n.At()}
}

// WithText returns a copy of a scalar that holds other text.
func (n *Node) WithText(text string) *Node {
	return &Node{Kind: StringKind, Value: text, Pos: n.Pos, Literal: n.Literal}
}

// Placed returns a copy of n that is attributed to pos, so that findings in generated YAML point at its cause.
func (n *Node) Placed(pos diag.Pos) *Node {
	if n == nil {
		return nil
	}
	placed := *n
	placed.Pos, placed.Literal = pos, false
	return &placed
}

// Walk calls visit for every text value in n.
func (n *Node) Walk(visit func(text *Node)) {
	if n == nil {
		return
	}
	if n.Kind == StringKind {
		visit(n)
	}
	for _, item := range n.Items {
		item.Walk(visit)
	}
	for _, field := range n.Fields {
		field.Value.Walk(visit)
	}
}

// Rewrite returns n with every text value replaced by what change returns. Unchanged parts are shared.
func (n *Node) Rewrite(change func(text *Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if n.Kind == StringKind {
		return change(n)
	}
	result := n
	own := func() *Node {
		if result == n {
			result = &Node{Kind: n.Kind, Pos: n.Pos, Items: slices.Clone(n.Items), Fields: slices.Clone(n.Fields)}
		}
		return result
	}
	for i, item := range n.Items {
		if changed := item.Rewrite(change); changed != item {
			own().Items[i] = changed
		}
	}
	for i, field := range n.Fields {
		if changed := field.Value.Rewrite(change); changed != field.Value {
			own().Fields[i].Value = changed
		}
	}
	return result
}

// Equal reports whether two trees hold the same data, whatever their positions and order of keys.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.Kind == other.Kind && n.Value == other.Value && len(n.Fields) == len(other.Fields) &&
		slices.EqualFunc(n.Items, other.Items, (*Node).Equal) &&
		!slices.ContainsFunc(n.Fields, func(f Field) bool { return !f.Value.Equal(other.Get(f.Key)) })
}
