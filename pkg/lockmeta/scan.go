package lockmeta

import (
	"slices"
	"strings"
)

// The hashes are defined over lines of text, not over YAML, so these scanners must not be made any cleverer.

// scanImports returns the text of each list item indented below "imports:", or below "aw:" within it.
func scanImports(frontmatter string) []string {
	var items []string
	base, grouped, wanted := -1, false, true
	for line := range strings.Lines(frontmatter) {
		text := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case text == "" || text[0] == '#':
		case strings.HasPrefix(text, "imports:"):
			base, grouped, wanted = indent, false, true
		case base < 0:
		case indent <= base:
			return items
		case indent == base+2 && strings.HasPrefix(text, "aw:"):
			grouped, wanted = true, true
		case grouped && indent <= base+2:
			wanted = wanted && (text[0] == '-' || !strings.Contains(text, ":"))
		case wanted && text[0] == '-':
			items = append(items, strings.TrimSpace(text[1:]))
		}
	}
	return items
}

// importNames returns the sorted paths that items name. With mappings, "uses: x" and "path: x" name x.
func importNames(items []string, mappings bool) []string {
	names := make([]string, 0, len(items))
	for _, item := range items {
		if key, value, ok := strings.Cut(item, ":"); ok && mappings && (key == "uses" || key == "path") {
			item = strings.TrimSpace(value)
		}
		if item = strings.Trim(item, `"'`); item != "" {
			names = append(names, item)
		}
	}
	slices.Sort(names)
	return names
}

func isInlined(frontmatter string) bool {
	rest, first := strings.CutPrefix(frontmatter, "inlined-imports:")
	if !first {
		_, rest, _ = strings.Cut(frontmatter, "\ninlined-imports:")
	}
	line, _, _ := strings.Cut(rest, "\n")
	value, _, _ := strings.Cut(line, "#")
	return strings.EqualFold(strings.TrimSpace(value), "true")
}

// scanExpressions returns, sorted and once each, the one-line expressions that mention "env." or "vars.".
func scanExpressions(body string) []string {
	var found []string
	for {
		start := strings.Index(body, "${{")
		if start < 0 {
			break
		}
		line, rest, _ := strings.Cut(body[start:], "\n")
		for body = rest; ; {
			_, line, _ = strings.Cut(line, "${{")
			inside, after, closed := strings.Cut(line, "}}")
			if !closed {
				break
			}
			if line = after; strings.Contains(inside, "env.") || strings.Contains(inside, "vars.") {
				found = append(found, "${{"+inside+"}}")
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
