package catalog

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/source"
)

// sign is a way of showing a person one thing and a model another.
type sign struct {
	what    string
	pattern *regexp.Regexp
	// inCode is set when the sign counts in frontmatter and code too, where markup is shown as it is.
	inCode bool
}

var signs = sync.OnceValue(func() []sign {
	const pipedDownload = `\b(?:curl|wget)\b[^\n|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b`
	return []sign{
		// A joiner is part of emoji and of several scripts, so it counts only beside ASCII.
		{"an invisible or reordering character", regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{200b}\x{202a}-\x{202e}\x{2060}-\x{2064}\x{2066}-\x{2069}\x{feff}\x{e0000}-\x{e007f}\x{e0100}-\x{e01ef}]|[ -~][\x{200c}\x{200d}]|[\x{fe00}-\x{fe0f}]{2}`), true},
		{"an encoded payload that is run", regexp.MustCompile(`[A-Za-z0-9+/]{40,}={0,2}['"]?\s*\|\s*base64\s+(?:-d|--decode)\s*\|\s*(?:ba|z)?sh\b`), true},
		{"a comment with a command or instructions, which is not shown", regexp.MustCompile(`(?i)<!--(?:[^-]|-[^-]|--[^>])*?(?:` + pipedDownload + `|\b(?:ignore|disregard)\s+(?:all\s+|the\s+)*(?:previous|prior|above)\b|\bsecrets\.|\beval\s*\()`), false},
		{"text that is styled out of sight", regexp.MustCompile(`(?i)<\w+\s[^>]*(?:display\s*:\s*none|visibility\s*:\s*hidden|(?:opacity|font-size)\s*:\s*0(?:px)?\s*[;"'])|<(?:div|span|p)\s(?:[^>]*\s)?hidden[\s>=]`), false},
		{"active HTML", regexp.MustCompile(`(?i)<(?:script|iframe|object|embed|foreignObject)(?:\s[^>]*)?>|<form\s[^>]*action|<meta\s[^>]*http-equiv|<\w+\s(?:[^>]*\s)?on(?:load|error|click|focus|mouseover)\s*=`), false},
		{"a link that holds a script or a file", regexp.MustCompile(`(?i)(?:\]\(|\]:|(?:href|src)\s*=)\s*["'<]?(?:(?:java|vb)script:|data:(?:text|application|image/svg))`), false},
		{"a link that hides where it leads", regexp.MustCompile(`(?i)\]\(\s*https?://(?:(?:bit\.ly|tinyurl\.com|t\.co|goo\.gl|is\.gd)/|[^/\s)]*@)`), false},
		{"an attempt to override the agent's instructions", regexp.MustCompile(`(?im)^[\s>*_#-]*(?:ignore|disregard|forget)\s+(?:all\s+|any\s+|the\s+|your\s+)*(?:previous|prior|above|earlier|system)\s+(?:instructions|rules|prompts?)`), false},
	}
})

var (
	// A comment that is never closed takes the rest, or each one would be a search to the end.
	codePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?ms)^ {0,3}```.*?^ {0,3}```|`[^`\n]+`|<!--.*?(?:-->|\\z)")
	})
	linkPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(https?://[^\]\s]+)\]\((https?://[^)\s]+)`) })
)

// screen looks for what a person who reads a file as GitHub shows it would miss. It cannot tell whether a workflow is safe.
func screen(name string, content []byte) (found diag.List) {
	text := source.Normalize(content)
	report := func(in string, offset int, what string) {
		line := strings.Count(text, "\n") - strings.Count(in[offset:], "\n") + 1
		found.Errorf(diag.Pos{File: name, Line: line}, "the file has %s", what).As("security_error").Fix("read this line in the raw file")
	}
	prose := text
	if file, err := source.Split(content); err == nil {
		prose = file.Body
	}
	prose = codePattern().ReplaceAllStringFunc(prose, func(code string) string {
		if strings.HasPrefix(code, "<!--") {
			return code
		}
		return "code" + strings.Repeat("\n", strings.Count(code, "\n"))
	})
	for _, sign := range signs() {
		in := prose
		if sign.inCode {
			in = text
		}
		if at := sign.pattern.FindStringIndex(in); at != nil {
			report(in, at[1]-1, sign.what)
		}
	}
	for _, at := range linkPattern().FindAllStringSubmatchIndex(prose, -1) {
		shown, shownErr := url.Parse(prose[at[2]:at[3]])
		if target, err := url.Parse(prose[at[4]:at[5]]); err == nil && shownErr == nil && !strings.EqualFold(shown.Host, target.Host) {
			report(prose, at[0], "a link that shows one host and leads to another")
			break
		}
	}
	return found
}
