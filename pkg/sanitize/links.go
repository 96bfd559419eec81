package sanitize

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// link checks what follows "](" or "]:". Its words are read again as text, as it may be no link at all.
func (s *scanner) link(token, rest string, group func(name string) string) (text, remaining string) {
	link, destination := group("link"), group("destination")
	opening, title := link[:len(link)-len(destination)], token[len(link):]
	// In "[ERROR]: std::sort failed", the words that follow show that nothing is being defined.
	if words := strings.TrimLeft(rest, " \t"); token[1] == ':' && words != rest && words != "" && !strings.ContainsAny(words[:1], `"'(`) {
		return opening, token[len(opening):] + rest
	}
	s.dangling = destination == "" && strings.TrimSpace(rest) == ""
	// A title shows only on hovering, which makes it a place to hide instructions.
	if token[1] == '(' && strings.HasPrefix(strings.TrimSpace(rest), ")") || token[1] == ':' && rest == "" && strings.ContainsAny(destination, "#/<") {
		title = ""
	}
	if token[1] == '(' {
		destination = strings.ReplaceAll(destination, "`", "%60")
	}
	remaining = s.destination(destination) + title + rest
	s.linking = s.linking || token[1] == '(' && !closesPlainly(remaining)
	return opening, remaining
}

// closesPlainly reports whether the parenthesis before text is soon closed, with nothing in between that could be read two ways.
func closesPlainly(text string) bool {
	const longest = 2000
	depth := 1
	for _, r := range text[:min(len(text), longest)] {
		switch r {
		case '`', '"', '\'', '\\', '<':
			return false
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return true
			}
		}
	}
	return false
}

// destination returns a link's destination if it is relative or allowed, and else a notice.
func (s *scanner) destination(destination string) string {
	meant := strings.TrimLeft(strings.ReplaceAll(unmask(destination), "\t", ""), "< ")
	scheme, after, hasScheme := strings.Cut(strings.ReplaceAll(meant, `\`, ""), ":")
	hasScheme = hasScheme && (after != "" || strings.HasPrefix(strings.ToLower(scheme), "http")) && scheme != "" && unicode.IsLetter(rune(scheme[0])) && !strings.ContainsAny(scheme, "/?#`[]<(*")
	if !hasScheme && len(meant)-len(strings.TrimLeft(meant, `/\`)) < 2 || s.allows(meant) {
		return destination
	}
	return notice(meant)
}

// redact replaces the addresses in text that start as pattern does and are not allowed.
func (s *scanner) redact(text string, pattern *regexp.Regexp) string {
	return s.redactWithin(text, "", pattern)
}

func (s *scanner) redactCode(code string) string {
	if s.AnyAddressInCode {
		return code
	}
	return s.redact(code, compiled().web)
}

// redactWithin is redact for text that is followed by after, into which an address's host could run on.
func (s *scanner) redactWithin(text, after string, pattern *regexp.Regexp) string {
	const longestHost = 300
	var out strings.Builder
	for {
		at := pattern.FindStringIndex(text)
		if at == nil {
			return out.String() + text
		}
		address := text[at[0]:]
		if s.allows(Truncate(Truncate(address, longestHost)+Truncate(after, longestHost), longestHost)) {
			out.WriteString(text[:at[1]])
			text = text[at[1]:]
			continue
		}
		if end := strings.IndexAny(address, " \t\n<>`\"')]|"); end >= 0 {
			address = address[:end]
		}
		address = address[:max(len(strings.TrimRight(address, ".,;:!?*")), at[1]-at[0])]
		out.WriteString(text[:at[0]] + notice(address))
		text = text[at[0]+len(address):]
	}
}

// allows reports whether the address that text starts with may stay.
func (s *scanner) allows(text string) bool {
	text = strings.ToLower(text)
	authority, secure := strings.CutPrefix(text, "https://")
	if !secure && !strings.HasPrefix(text, "www.") {
		return false
	}
	if end := strings.IndexAny(authority, " \t\n/?#"); end >= 0 {
		authority = authority[:end]
	} else if len(authority) > 250 {
		return false
	}
	rest := strings.TrimLeftFunc(authority, hostRune)
	host := strings.TrimSuffix(authority[:len(authority)-len(rest)], ".")
	// Whatever follows the host must not make it a user name, or the start of another host.
	if strings.ContainsAny(strings.TrimRight(rest, ".。)*_"), "@.%&\\。．｡") {
		return false
	}
	covers := func(domain string) bool {
		domain = strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(domain, "https://"), "*."))
		return domain == "*" || host == domain || strings.HasSuffix(host, "."+domain)
	}
	return slices.ContainsFunc(s.Domains, covers) ||
		slices.ContainsFunc([]string{"github.com", "github.io", "github.dev", "githubusercontent.com", "githubassets.com", "codespaces.new"}, covers)
}

func hostRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' }

// notice stands for an address. It keeps the host, to tell the owner what to allow, unless that could carry data.
func notice(address string) string {
	if _, after, found := strings.Cut(address, "//"); found {
		address = after
	}
	host := strings.Trim(address[:len(address)-len(strings.TrimLeftFunc(address, hostRune))], ".")
	host = strings.TrimPrefix(strings.ToLower(host), "www.")
	if !strings.Contains(host, ".") || len(host) > 48 || strings.Contains(host, "www.") {
		return "(redacted)"
	}
	return "(" + host + "/redacted)"
}

// address checks text that GitHub may make a link of.
func (s *scanner) address(before, token, rest string) (text, remaining string) {
	alone := len(token) == len("www.") && (rest == "" || rest[0] == ' ')
	if strings.HasPrefix(strings.ToLower(token), "www.") && (endsInWord(before) || alone) {
		return token[:1], token[1:] + rest
	} else if unmasked := unmask(token); unmasked != token {
		return unmasked, rest
	}
	s.running = true
	// Where GitHub makes no link of it, as in HTML or after a bracket, an "@" in it could start a mention.
	return compiled().at.ReplaceAllString(s.redactWithin(token, rest, compiled().address), "${1}%40"), rest
}
