package memory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// FileSchema is the JSON Schema that files of a memory must fit.
type FileSchema struct {
	decode.Origin
	File   string     `json:"file,omitempty" doc:"A file that must exist. Default: every .json and .jsonl file."`
	Format string     `json:"format,omitempty" aw:"enum=json|jsonl" doc:"With jsonl, each line must fit. Default: the file's extension."`
	Schema *tree.Node `json:"schema" aw:"required"`
}

// Check implements [decode.Checker].
func (s *FileSchema) Check(diags *diag.List) {
	if s.File != "" && !fs.ValidPath(s.File) {
		diags.Errorf(s.At("file"), "%q is not a path below the memory's folder", s.File).Fix("write a path such as notes/state.json")
	}
	if _, err := decode.CompileSchema(s.Schema); err != nil {
		diags.Errorf(s.At("schema"), "this is not a JSON Schema: %v", err).Fix("correct it, and write out what it refers to")
	}
}

// validate holds the files in dir to the schema.
func (s *FileSchema) validate(dir string) error {
	schema, err := decode.CompileSchema(s.Schema)
	if err != nil {
		return err
	}
	missing := s.File != ""
	err = eachFile(dir, func(name string, data []byte) error {
		extension := strings.TrimPrefix(path.Ext(name), ".")
		if name != s.File && (s.File != "" || extension != "json" && extension != "jsonl" || extension != cmp.Or(s.Format, extension)) {
			return nil
		}
		missing = false
		values := [][]byte{data}
		if cmp.Or(s.Format, extension) == "jsonl" {
			values = bytes.FieldsFunc(data, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		for _, text := range values {
			var value any
			err := json.Unmarshal(text, &value)
			if err == nil {
				err = schema.Validate(value)
			}
			if err != nil {
				return fmt.Errorf("%s does not fit its schema: %.500s", name, err.Error())
			}
		}
		return nil
	})
	if missing && err == nil {
		return errors.New(s.File + " has a schema, and does not exist")
	}
	return err
}
