package sanitize

import (
	"cmp"
	"slices"
	"strings"
)

// scanner is one pass over a document.
type scanner struct {
	Policy
	title bool
	// html and table say that the line may be in an HTML block, where backticks mean nothing, or in a table.
	html, table bool
	// commented says that the line starts inside a comment, and closable that some later text ends one.
	commented, closable bool
	// dangling says that the line may start with the destination of a link.
	dangling bool
	// linking says that a link of this paragraph may still be open. In its destination or title, a backtick starts no code.
	linking bool
	// running says that the last word holds an address. GitHub would take a backtick or a backslash in it for part of the link.
	running bool
	closers int
}

func (s *scanner) document(text string) string {
	lines := strings.Split(text, "\n")
	lastCloser := strings.Count(text[:max(strings.LastIndex(text, "-->"), 0)], "\n")
	var out []string
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if prefix, block := fenced(lines[i:]); block != nil && !s.commented {
			// Without a gap, the fence could be a line of the HTML or the paragraph above.
			gap := strings.TrimRight(prefix, " ")
			if len(out) > 0 && strings.TrimRight(out[len(out)-1], " \t") != gap && (s.html || strings.Contains(prefix, "    ")) {
				out = append(out, gap)
			}
			out = append(out, s.redactCode(strings.Join(block, "\n")))
			i += len(block) - 1
			s.html, s.table, s.dangling = s.html && gap != "", false, false
			continue
		}
		if strings.Trim(line, " \t") == "" {
			s.html, s.table, s.linking = false, false, false
		}
		s.html = s.html || compiled().block.MatchString(line)
		s.table = s.table || i+1 < len(lines) && strings.Contains(line, "|") && compiled().delimiter.MatchString(lines[i+1])
		s.closable = i < lastCloser
		if before, after, found := strings.Cut(line, "~~~"); found && strings.Trim(before, " \t>*+-.)0123456789") == "" {
			line = before + `\~\~\~` + after
		}
		if joined := s.commented; joined && len(out) > 0 {
			out[len(out)-1] += s.inline(line)
		} else {
			out = append(out, s.inline(line))
		}
	}
	return strings.Join(out, "\n")
}

// fenced returns the code block that lines start with, if it is one in whatever list or quote it stands.
func fenced(lines []string) (prefix string, block []string) {
	match := compiled().fence.FindStringSubmatch(lines[0])
	if match == nil {
		return "", nil
	}
	prefix, mark := match[1], match[2][:1]
	fence := match[2][:len(match[2])-len(strings.TrimLeft(match[2], mark))]
	for i, line := range lines[1:] {
		rest, inside := strings.CutPrefix(line, prefix)
		bare := strings.Trim(rest, " \t")
		closes := strings.HasPrefix(bare, fence) && strings.Trim(bare, mark) == ""
		switch {
		case !inside && strings.TrimRight(line, " ") != strings.TrimRight(prefix, " "):
			return "", nil
		case closes && (rest[0] == mark[0] || prefix == "" && strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(rest[1:], " "), " "), mark) && rest[0] == ' '):
			return prefix, lines[:i+2]
		case prefix != "" && strings.HasPrefix(bare, fence):
			return "", nil
		}
	}
	if prefix != "" {
		return "", nil
	}
	// Left open, the block would swallow whatever is posted after the text.
	return "", append(slices.Clone(lines), fence)
}

// inline sanitises one line outside a code block.
func (s *scanner) inline(line string) string {
	var out strings.Builder
	if s.commented {
		var closed bool
		_, line, closed = strings.Cut(line, "-->")
		s.commented = !closed
	}
	if s.dangling {
		rest := strings.TrimLeft(line, " \t>")
		word, _, _ := strings.Cut(rest, " ")
		line = line[:len(line)-len(rest)] + s.destination(word) + rest[len(word):]
		s.dangling = false
	}
	if match := compiled().command.FindStringSubmatch(line); match != nil {
		line = match[1] + s.code(match[2]) + line[len(match[1])+len(match[2]):]
	}
	write := func(text string) {
		s.running = s.running && !strings.ContainsAny(text, " \t<")
		out.WriteString(text)
	}
	for s.running = false; line != ""; {
		at := compiled().token.FindStringSubmatchIndex(line)
		if at == nil {
			at = []int{len(line), len(line)}
		}
		write(unmask(line[:at[0]]))
		if at[0] == len(line) {
			break
		}
		group := func(name string) string {
			if i := 2 * compiled().token.SubexpIndex(name); at[i] >= 0 {
				return line[at[i]:at[i+1]]
			}
			return ""
		}
		text, rest := s.token(out.String(), line[at[0]:at[1]], line[at[1]:], group)
		if strings.HasPrefix(text, "`") && (s.running || strings.HasSuffix(out.String(), "`") || strings.HasSuffix(out.String(), `\`)) || text == `\<` && s.running {
			write(" ")
		}
		write(text)
		line = rest
	}
	return out.String()
}

// token returns what to write for a token that stands between before and rest, and what remains to be read.
func (s *scanner) token(before, token, rest string, group func(name string) string) (text, remaining string) {
	switch {
	case group("tag") != "" && !s.title:
		return s.tag(token, rest)
	case group("link") != "":
		return s.link(token, rest, group)
	case group("address") != "":
		return s.address(before, token, rest)
	case group("mention") != "":
		name := group("mention")
		if token[0] == '@' && endsInWord(before) {
			return "@", name[1:] + rest // What follows may be an address.
		} else if s.Mention != nil && s.Mention(name[1:]) {
			return token, rest
		}
		return s.code(name), rest
	case token[0] == '`':
		return s.span(token, rest)
	case token == `\<` && s.html:
		return `\`, "<" + rest
	case token[0] == '\\':
		return token, rest
	case token == "<!--":
		if _, after, closed := strings.Cut(rest, "-->"); closed || s.closable && !s.title {
			s.commented = !closed
			return "", after
		}
		return "&lt;!--", rest
	case token[0] == '<':
		return s.angle(token, rest)
	case strings.HasSuffix(before, "&") && token[0] == '#':
		// A character reference, which was too short of its end for unmask to see.
		return s.entity(token, rest)
	}
	closes := group("closer")+group("linked") != ""
	if closes {
		s.closers++
	}
	switch {
	case closes && s.closers > s.Closers || strings.Contains(strings.ToLower(token), "www."): // As an address, it would escape its check.
		return s.code(token), rest
	case group("linked") != "":
		keyword, address, _ := strings.Cut(token, " ")
		return keyword + " ", address + rest // The address goes on, and is read like any other.
	case s.Reference != nil && !s.Reference(group("reference")):
		return s.code(token), rest
	}
	return token, rest
}

func endsInWord(text string) bool { return text != "" && alphanumeric(rune(text[len(text)-1])) }

func (s *scanner) entity(token, rest string) (text, remaining string) {
	if unmask("&"+token) != "&"+token {
		return "amp;" + token, rest
	}
	return token, rest
}

// angle handles what starts with "<" and is not a tag to rebuild.
func (s *scanner) angle(token, rest string) (text, remaining string) {
	lower := strings.ToLower(token)
	switch {
	case s.title:
		return "<", token[1:] + rest
	case strings.HasPrefix(lower, "<code>") && s.html:
		return s.redact(token, compiled().web), rest
	case strings.HasPrefix(lower, "<code>"):
		return "<code>", token[len("<code>"):] + rest
	case strings.HasPrefix(lower, "<https://") && !s.html && s.destination(token) == token:
		return token, rest
	}
	return "&lt;", token[1:] + rest
}

// code makes text inert.
func (s *scanner) code(text string) string {
	if s.html {
		return "<code>" + text + "</code>"
	}
	return "`" + text + "`"
}

// span keeps the code span that opener starts, or escapes an opener that nothing on its line closes.
func (s *scanner) span(opener, rest string) (text, remaining string) {
	for from := 0; !s.html; {
		i := strings.Index(rest[from:], opener)
		if i < 0 {
			break
		}
		start := from + i
		from = len(rest) - len(strings.TrimLeft(rest[start:], "`"))
		if s.linking && strings.Contains(rest[:start], ")") {
			break // The link may end there, and leave the rest as text.
		} else if from-start == len(opener) {
			code := s.redactCode(rest[:start])
			if s.table {
				code = strings.NewReplacer(`\|`, `\|`, "|", `\|`).Replace(code)
			}
			return opener + code + opener, rest[from:]
		}
	}
	if s.html && len(opener) < len("```") {
		return opener, rest
	}
	return strings.Repeat("\\`", len(opener)), rest
}

// tag rebuilds an HTML tag from what is known to be harmless, or makes it text.
func (s *scanner) tag(token, rest string) (text, remaining string) {
	const tags = " a abbr b blockquote br code del details div em h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p s span " +
		"strong sub summary sup table tbody td th thead tr ul "
	opening, attributes, _ := strings.Cut(strings.TrimRight(token, "/>"), " ")
	if !strings.Contains(tags, " "+strings.ToLower(strings.TrimLeft(opening, "</"))+" ") {
		return "&lt;", token[1:] + rest
	}
	for _, match := range compiled().attribute.FindAllStringSubmatch(" "+attributes, -1) {
		name, value := strings.ToLower(match[1]), unmask(cmp.Or(match[2], match[3], match[4]))
		switch {
		case strings.ContainsAny(value, "\"`|\t"):
		case name == "open":
			opening += " open"
		case name == "href" || name == "src":
			opening += " " + name + `="` + s.destination(strings.TrimSpace(value)) + `"`
		case slices.Contains([]string{"align", "width", "height", "colspan", "rowspan"}, name) && !strings.ContainsAny(value, "@:. "):
			opening += " " + name + `="` + value + `"`
		}
	}
	return opening + ">", rest
}
