package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/source"
)

// setJSON puts a value into a JSON file of the draft, which may be absent or have comments, and keeps the rest as it is
// written. A value that is there already stays, unless it is one of replaceable. It reports whether the file now has the value.
func (s *session) setJSON(name string, keys []string, value any, replaceable ...any) (bool, error) {
	old, err := s.draft.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	text := source.Normalize(old)
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return false, fmt.Errorf("%s is not JSON (%s): correct it, or remove it", name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	// The file's first indented line shows its style.
	unit, at, isNew, inline := "  ", &root, false, false
	if _, rest, _ := strings.Cut(text, "{\n"); strings.IndexAny(rest, " \t") == 0 {
		unit = rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))]
	}
	for depth, key := range keys {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return false, fmt.Errorf("%s has no object to put %q in: correct it, or remove it", name, key)
		}
		next := at.Find("/" + key)
		if isNew = next == nil; isNew {
			inline = inline || len(object.Members) > 0 && !bytes.ContainsRune(hujson.Value{Value: object}.Pack(), '\n')
			next = addMember(object, key, "\n"+strings.Repeat(unit, depth), unit, inline)
		}
		at = next
	}
	replace := isNew
	for _, other := range replaceable {
		replace = replace || holds(at, other)
	}
	if !replace {
		return holds(at, value), nil
	}
	encoded, _ := json.MarshalIndent(value, strings.Repeat(unit, len(keys)), unit) // Our own values always encode.
	if inline {
		encoded, _ = json.Marshal(value)
	}
	parsed, _ := hujson.Parse(encoded) // They parse too.
	at.Value = parsed.Value
	_, err = s.draft.Write(project.File{Path: name, Content: source.SavedLike(old, root.Pack())})
	return true, err
}

// addMember adds an empty object. It goes first, where no comment or comma has to move for it. An inline one starts no line.
func addMember(object *hujson.Object, key, indent, unit string, inline bool) *hujson.Value {
	before := indent + unit
	switch {
	case inline && len(object.Members) > 0:
		first := &object.Members[0].Name
		before = strings.Repeat(" ", len(first.BeforeExtra)-len(bytes.TrimLeft(first.BeforeExtra, " ")))
		first.BeforeExtra = append(hujson.Extra(" "), first.BeforeExtra[len(before):]...)
	case inline:
		before = ""
	case len(object.Members) == 0 && len(bytes.TrimSpace(object.AfterExtra)) == 0:
		object.AfterExtra = hujson.Extra(indent)
	}
	object.Members = append([]hujson.ObjectMember{{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(before), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}}, object.Members...)
	return &object.Members[0].Value
}

func holds(at *hujson.Value, value any) bool {
	standard := at.Clone()
	standard.Standardize()
	encoded, _ := json.Marshal(value) // As above.
	var have, want any
	return json.Unmarshal(standard.Pack(), &have) == nil && json.Unmarshal(encoded, &want) == nil && reflect.DeepEqual(have, want)
}
