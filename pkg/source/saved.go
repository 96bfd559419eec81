package source

import (
	"bytes"
	"slices"
	"strings"
)

// SavedLike gives a text the line ends and byte order mark of the file that it replaces. Binary content stays as it is.
func SavedLike(old, content []byte) []byte {
	if bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	if bytes.Contains(old, []byte("\r\n")) {
		content = []byte(strings.ReplaceAll(Normalize(content), "\n", "\r\n"))
	}
	if mark := []byte("\ufeff"); bytes.HasPrefix(old, mark) {
		content = slices.Concat(mark, bytes.TrimPrefix(content, mark))
	}
	return content
}
