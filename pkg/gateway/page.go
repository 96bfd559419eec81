package gateway

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

type pagePatterns struct{ markup, href, space, gap *regexp.Regexp }

var pageSyntax = sync.OnceValue(func() pagePatterns {
	// What is left open runs to the end, as in a browser. That also keeps the search linear.
	var unseen strings.Builder
	for name := range strings.FieldsSeq("script style svg template") {
		unseen.WriteString(`|<` + name + `[\s>].*?(?:</` + name + `\s*>|$)`)
	}
	return pagePatterns{
		markup: regexp.MustCompile(`(?is)<!--.*?(?:-->|$)` + unseen.String() + `|<(/?[a-z!][a-z0-9]*)((?:[^>=]|=\s*"[^"<]*"|=)*)(?:>|$)`),
		href:   regexp.MustCompile(`(?i)\shref\s*=\s*["']?([^\s"']+)`),
		space:  regexp.MustCompile(`\s+`),
		gap:    regexp.MustCompile(`[ \n]*\n *\n`),
	}
})

// pageText returns what a reader sees of an HTML page, with its headings, lists and links marked as in Markdown.
func pageText(page string, base *url.URL) string {
	syntax := pageSyntax()
	var out strings.Builder
	link, preformatted := "", false
	for page != "" {
		at := syntax.markup.FindStringSubmatchIndex(page)
		if at == nil {
			at = []int{len(page), len(page), -1}
		}
		text, tag, attributes := page[:at[0]], "", ""
		if at[2] >= 0 {
			tag, attributes = strings.ToLower(page[at[2]:at[3]]), page[at[4]:at[5]]
		}
		if page = page[at[1]:]; !preformatted {
			text = syntax.space.ReplaceAllString(text, " ")
		}
		out.WriteString(html.UnescapeString(text))
		switch tag {
		case "h1", "h2", "h3", "h4", "h5", "h6":
			out.WriteString("\n\n" + strings.Repeat("#", int(tag[1]-'0')) + " ")
		case "p", "/p", "/h1", "/h2", "/h3", "/h4", "/h5", "/h6", "/title", "/ul", "/ol", "/table":
			out.WriteString("\n\n")
		case "br", "div", "/div", "tr", "dt", "dd":
			out.WriteString("\n")
		case "li":
			out.WriteString("\n- ")
		case "/td", "/th":
			out.WriteString(" | ")
		case "pre", "/pre":
			preformatted = tag == "pre"
			out.WriteString("\n```\n")
		case "a":
			if href := syntax.href.FindStringSubmatch(attributes); href != nil && href[1][0] != '#' {
				// A long base would be repeated for each link.
				if target, err := base.Parse(html.UnescapeString(href[1])); err == nil && len(target.String()) < len(href[1])+200 {
					link = target.String()
					out.WriteString("[")
				}
			}
		case "/a":
			if link != "" {
				out.WriteString("](" + link + ")")
			}
			link = ""
		}
	}
	return strings.TrimSpace(syntax.gap.ReplaceAllString(out.String(), "\n\n"))
}
