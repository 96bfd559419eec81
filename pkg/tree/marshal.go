package tree

import (
	"bytes"
	"encoding/json"
	"io"
)

// JSON is [json.Marshal] without its escapes of <, > and &, which only a web page needs.
func JSON(value any) ([]byte, error) {
	text, err := encode(value, "")
	return bytes.TrimSuffix(text, []byte("\n")), err
}

// IndentedJSON is [JSON] as a file or a terminal holds it: indented by two spaces, with a final line feed.
func IndentedJSON(value any) ([]byte, error) { return encode(value, "  ") }

// WriteJSON writes what [JSON] returns, and a line feed.
func WriteJSON(out io.Writer, value any) error { return write(out, value, "") }

func encode(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	err := write(&out, value, indent)
	return out.Bytes(), err
}

func write(out io.Writer, value any, indent string) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}
