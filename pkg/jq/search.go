package jq

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// Searches are ours rather than gojq's, whose one step can take minutes and cannot be interrupted.
// Package regexp can be, when it reads its text from a reader.

// pattern is a compiled regular expression.
type pattern struct {
	first *regexp.Regexp
	// later skips one character and has the expression as its first group. That character is
	// what ^ and \b need to see when a search goes on in the middle of a text.
	later *regexp.Regexp
}

// pattern compiles an expression, once for each filter.
func (b *budget) pattern(source, flags string) (*pattern, error) {
	for _, flag := range flags {
		switch flag {
		case 'i':
			source = "(?i)" + source
		case 'm':
			source = "(?s)" + source
		case 'g':
		default:
			return nil, fmt.Errorf("the flags of a regular expression are g, i and m, not %q", flag)
		}
	}
	if known := b.patterns[source]; known != nil {
		return known, nil
	} else if !b.need(parseSize(source)) {
		return nil, errTooLarge
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err == nil && !b.need(programSize(parsed)) {
		return nil, errTooLarge
	}
	var p pattern
	if err == nil {
		p.first, err = regexp.Compile(source)
	}
	if err == nil {
		if p.later, err = regexp.Compile(`(?s:.)(` + source + `)`); err != nil {
			p.later, err = regexp.Compile(`(?s:.)(` + source + `\E)`) // It ends inside \Q.
		}
	}
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression %q: %w", source, err)
	}
	b.patterns[source] = &p
	return &p, nil
}

// search walks through the matches of a pattern in a text.
type search struct {
	*pattern
	budget *budget
	text   string
	global bool
	// from is where the next match is looked for, and is past the text when there is none.
	from int
}

func (b *budget) search(input, source, flags any) (*search, error) {
	text, isText := input.(string)
	expression, isExpression := source.(string)
	letters, areLetters := flags.(string)
	if !isText || !isExpression || !areLetters && flags != nil {
		return nil, errors.New("a regular expression, its flags and the text that it searches must be strings")
	}
	p, err := b.pattern(expression, letters)
	return &search{pattern: p, budget: b, text: text, global: strings.Contains(letters, "g")}, err
}

// next returns the byte offsets of the next match and its groups, or nil.
func (s *search) next() (spans []int) {
	if s.from > len(s.text) {
		return nil
	}
	_, before := utf8.DecodeLastRuneInString(s.text[:s.from])
	start := s.from - before
	if reader := (&interruptible{s.text[start:], s.budget.Done()}); s.from == 0 {
		spans = s.first.FindReaderSubmatchIndex(reader)
	} else if spans = s.later.FindReaderSubmatchIndex(reader); spans != nil {
		spans = spans[2:]
	}
	for i := range spans {
		if spans[i] >= 0 {
			spans[i] += start
		}
	}
	if spans == nil || !s.global {
		s.from = len(s.text) + 1
	} else if s.from = spans[1]; spans[0] == spans[1] {
		_, width := utf8.DecodeRuneInString(s.text[s.from:])
		s.from += max(width, 1)
	}
	return spans
}

// interruptible is a text that ends early once done is closed. The filter then fails, so what was found never counts.
type interruptible struct {
	rest string
	done <-chan struct{}
}

func (t *interruptible) ReadRune() (r rune, width int, err error) {
	select {
	case <-t.done:
		t.rest = ""
	default:
	}
	if r, width = utf8.DecodeRuneInString(t.rest); width == 0 {
		return 0, 0, io.EOF
	}
	t.rest = t.rest[width:]
	return r, width, nil
}

// stream is a jq generator. It yields one value at a time, so that the budget is watched in between.
type stream func() (any, bool)

func (s stream) Next() (any, bool) { return s() }

// matches yields jq's object for each match. Its offsets and lengths count characters.
func (s *search) matches() gojq.Iter {
	counted, characters := 0, 0
	return stream(func() (any, bool) {
		spans := s.next()
		if spans == nil {
			return nil, false
		}
		characters, counted = characters+utf8.RuneCountInString(s.text[counted:spans[0]]), spans[0]
		groups := make([]any, len(spans)/2)
		for i, name := range s.first.SubexpNames() {
			group := map[string]any{"offset": -1, "length": 0, "string": nil}
			if start, end := spans[2*i], spans[2*i+1]; start >= 0 {
				group["offset"] = characters + utf8.RuneCountInString(s.text[counted:start])
				group["length"], group["string"] = utf8.RuneCountInString(s.text[start:end]), s.text[start:end]
			}
			switch groups[i] = group; {
			case i == 0:
				group["captures"] = groups[1:]
			case name == "":
				group["name"] = nil
			default:
				group["name"] = name
			}
		}
		return groups[0], true
	})
}

// pieces yields, for each match, the text since the last and the named groups, and at the end the rest of the text alone.
func (s *search) pieces() gojq.Iter {
	rest, ended := 0, false
	return stream(func() (any, bool) {
		spans := s.next()
		if spans == nil {
			ended = !ended
			return []any{s.text[rest:]}, ended
		}
		before, named := s.text[rest:spans[0]], map[string]any{}
		for i, name := range s.first.SubexpNames() {
			if name != "" && spans[2*i] >= 0 {
				named[name] = s.text[spans[2*i]:spans[2*i+1]]
			} else if name != "" && named[name] == nil {
				named[name] = nil
			}
		}
		rest = spans[1]
		return []any{before, named}, true
	})
}
