// Package source splits a Markdown file, however it was saved, into frontmatter and body.
package source

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// MaxSize is the largest Markdown file that is read.
const MaxSize = 4 << 20

// File is a Markdown file. Its line ends are line feeds, and it has no byte order mark.
type File struct {
	// HasFrontmatter tells empty frontmatter from none.
	HasFrontmatter bool
	// Frontmatter is the text between the two "---" lines, and starts on line FrontmatterLine.
	Frontmatter     string
	FrontmatterLine int
	// Body is the rest, and starts on line BodyLine.
	Body     string
	BodyLine int
}

// Reasons why a file cannot be split.
var (
	ErrUnclosed = errors.New(`the frontmatter is opened with "---" but never closed`)
	ErrEncoding = errors.New("the file is not UTF-8 text")
	ErrTooLarge = errors.New("the file is larger than 4 MiB")
)

// Normalize removes a byte order mark and turns CRLF and CR line ends into line feeds.
func Normalize(data []byte) string { return normalize(string(data)) }

func normalize(text string) string {
	if text = strings.TrimPrefix(text, "\ufeff"); !strings.Contains(text, "\r") {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Split separates frontmatter from body. Blank lines may precede the opening "---", and spaces may follow either.
// The result shares data's memory, so data must never change afterwards.
func Split(data []byte) (File, error) {
	switch {
	case len(data) > MaxSize:
		return File{}, ErrTooLarge
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return File{}, ErrEncoding
	}
	text := normalize(unsafe.String(unsafe.SliceData(data), len(data)))
	file := File{Body: text, BodyLine: 1}
	start, offset, number := 0, 0, 0
	for line := range strings.Lines(text) {
		number++
		switch content := strings.TrimRight(line, " \t\n"); {
		case file.HasFrontmatter && content == "---":
			file.Frontmatter, file.Body, file.BodyLine = text[start:offset], text[offset+len(line):], number+1
			return file, nil
		case file.HasFrontmatter || content == "":
		case strings.TrimSpace(content) == "---":
			file.HasFrontmatter, file.FrontmatterLine, start = true, number+1, offset+len(line)
		default:
			return file, nil
		}
		offset += len(line)
	}
	if file.HasFrontmatter {
		return file, ErrUnclosed
	}
	return file, nil
}
