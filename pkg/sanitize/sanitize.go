// Package sanitize makes untrusted Markdown safe to post on GitHub or to show to an agent: it notifies
// nobody, commands no bot, hides nothing, and links only where it may.
//
// Code is left as it is, apart from web addresses. So that GitHub agrees about what is code, anything
// that could be read either way (a stray backtick, a ragged fence) is escaped.
package sanitize

import (
	"cmp"
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// DefaultLimit is the default of [Policy.Limit]: GitHub's limit on a body, less room for a footer.
const DefaultLimit = 62_000

// Policy says what text may keep. The zero value keeps links to GitHub, references, and no mention.
type Policy struct {
	// Domains may be linked to, with their subdomains, beside GitHub's own. "*" allows all.
	Domains []string
	// AnyAddressInCode leaves the addresses in code alone, where they are not links.
	AnyAddressInCode bool
	// Mention reports whether a login, or an org/team, may be notified.
	Mention func(login string) bool
	// Reference reports whether owner/name#1 may be referred to; repo is "" for #1. Nil allows all.
	Reference func(repo string) bool
	// Closers is how many phrases such as "fixes #1" stay active.
	Closers int
	// Limit is the most characters to keep.
	Limit int
}

// Text sanitises Markdown. Sanitising the result again changes nothing.
func (p Policy) Text(text string) string {
	return p.settle(text, func(text string) string { return (&scanner{Policy: p}).document(text) })
}

// Line sanitises a title, in which GitHub renders code spans but no HTML.
func (p Policy) Line(text string) string {
	return p.settle(text, func(text string) string {
		s := &scanner{Policy: p, title: true, closable: strings.Contains(text, "-->")}
		return s.inline(strings.Join(strings.Fields(text), " "))
	})
}

// Lines sanitises text in which mentions and links count but no HTML is rendered, such as a commit message.
func (p Policy) Lines(text string) string {
	return p.settle(text, func(text string) string {
		s, lines := &scanner{Policy: p, title: true}, strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = s.inline(line)
		}
		return strings.Join(lines, "\n")
	})
}

// Phrase sanitises text that is to be part of one line of Markdown.
func (p Policy) Phrase(text string) string { return p.Text(strings.Join(strings.Fields(text), " ")) }

// Shorten cuts a sanitised line to limit characters. A cut can open a code span or change a login, so what is cut mentions nobody.
func Shorten(line string, limit int) string {
	if utf8.RuneCountInString(line) <= limit {
		return line
	}
	return Policy{Domains: []string{"*"}, Limit: limit}.Line(line)
}

// settle repeats a pass until it changes nothing, since removing one thing can join the halves of another.
func (p Policy) settle(text string, pass func(string) string) string {
	const rounds, notice = 8, " (truncated)"
	limit := cmp.Or(p.Limit, DefaultLimit)
	for range rounds {
		next := text
		if utf8.RuneCountInString(next) > limit {
			// The slack is for escapes and a closing fence.
			next = Truncate(next, max(limit-limit/50-len(notice), 0)) + notice
		}
		next = strings.TrimRight(strings.TrimLeft(pass(plain(next)), "\n"), " \t\n")
		if next == text {
			return text
		}
		text = next
	}
	// Only text that was built to keep re-forming gets here. It loses all its punctuation.
	return strings.Join(strings.FieldsFunc(Truncate(plain(text), limit), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), " ")
}

// Truncate returns the first limit characters of text.
func Truncate(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i]
		}
	}
	return text
}

type patterns struct {
	escape, marker, entity, at, web, address, token, attribute, fence, block, delimiter, command *regexp.Regexp
}

var compiled = sync.OnceValue(func() *patterns {
	const address = `(?:[a-z][a-z0-9+.-]{0,30}://|www\.)[^\s<>` + "`" + `"')\]]*`
	const closer = `\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +`
	return &patterns{
		escape:  regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`),
		marker:  regexp.MustCompile(`(<!--\s*gh)-(aw-)`),
		entity:  regexp.MustCompile(`&#?[A-Za-z0-9]{1,32};|&#[xX]?[0-9A-Fa-f]{1,8}`),
		at:      regexp.MustCompile(`([^A-Za-z0-9])@`),
		web:     regexp.MustCompile(`(?i)https?://`),
		address: regexp.MustCompile(`(?i)[a-z][a-z0-9+.-]{0,30}://|\bwww\.|_www\.`),
		token: regexp.MustCompile(`(?i)\\[\\<` + "`]|`+" + `|<!--|<code>[^<` + "`" + `]{1,200}</code>|<https://[^\s<>` + "`" + `]*>` +
			`|(?P<tag></?[a-z][a-z0-9]*(?: [^<>]*)?/?>)|<[a-z/!?]` +
			`|(?P<link>\][(:][ \t]*(?P<destination><[^<>]*>|(?:[^\s()\]]|\][^\s():])*))(?P<title>[ \t]+(?:"[^"]*"|'[^']*'|\([^()]*\)))?` +
			`|(?P<address>` + address + `)` +
			`|\\?(?P<mention>@[a-z0-9](?:[\w-]*[a-z0-9])?(?:/[\w.-]*[a-z0-9])?)` +
			`|(?P<linked>` + closer + `https://github\.com/[\w.-]{1,39}/[\w.-]{1,100}/(?:issues|pull)/\d+\b)` +
			`|(?P<closer>` + closer + `)?(?:(?P<reference>\b[\w.-]{1,39}/[\w.-]{1,100})?#|\bGH-)\d+\b`),
		attribute: regexp.MustCompile(`(?i) ([a-z-]+)(?: *= *(?:"([^"]*)"|'([^']*)'|([^\s"'>]+)))?`),
		fence:     regexp.MustCompile("^([ >]*)(```+[^`]*|~~~.*)$"),
		block:     regexp.MustCompile(`(?i)^(?:[\s>*+\d.)-]|\[\^[^\]]*\]:)*(?:</?(?:blockquote|details|summary|div|h[1-6r]|li|[ou]l|p|t[dhr]|table|tbody|thead)\b|</?[a-z0-9]+(?: [^<>]*)?/?>\s*$)`),
		delimiter: regexp.MustCompile(`^[\s>|:]*-[\s|:-]*$`),
		command:   regexp.MustCompile(`^(\s*)(/[A-Za-z][\w-]*)(\s|$)`),
	}
})

// plain removes what a reader cannot see, and spoils imitations of the markers that identify our posts.
func plain(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	previous := ' '
	text = strings.Map(func(r rune) rune {
		// Joiners and presentation selectors shape emoji and some scripts; anywhere else they only hide things.
		shaping := (r == '\u200C' || r == '\u200D' || r == '\uFE0F') && previous >= utf8.RuneSelf &&
			(!invisible(previous) || previous == '\uFE0F' && r == '\u200D')
		switch {
		case r == '\r':
			r = '\n'
		case invisible(r) && !shaping:
			return -1
		}
		previous = r
		return r
	}, compiled().escape.ReplaceAllString(text, ""))
	return compiled().marker.ReplaceAllString(text, "${1}_$2")
}

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// unmask spells out the character references that could disguise a mention or an address.
func unmask(text string) string {
	if !strings.Contains(text, "&") {
		return text
	}
	return compiled().entity.ReplaceAllStringFunc(text, func(entity string) string {
		meant := html.UnescapeString(entity)
		r, size := utf8.DecodeRuneInString(meant)
		if size == len(meant) && (alphanumeric(r) || invisible(r) || strings.ContainsRune("@:/\\.#\t\n", r)) {
			return strings.Trim(meant, "\t\n")
		}
		return entity
	})
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
