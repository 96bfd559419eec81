package outputs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// sanitize cleans the call's text arguments, in the request too.
func (c *call) sanitize() error {
	policy := c.policy()
	for _, p := range c.tool.params {
		value := c.args.Get(p.name)
		if !value.Is(tree.StringKind) {
			continue
		}
		text := value.Value
		switch p.goType {
		case reflect.TypeFor[prose]():
			if length := utf8.RuneCountInString(text); c.sandbox != nil && length > sanitize.DefaultLimit {
				return fmt.Errorf("%s has %d characters; shorten it to %d", p.name, length, sanitize.DefaultLimit)
			}
			if o, ok := c.tool.output.(interface{ freeClosers(string) string }); ok {
				text = o.freeClosers(text)
			}
			text = c.substitute(policy.Text(text))
		case reflect.TypeFor[plain]():
			text = c.substitute(strings.TrimSpace(policy.Lines(text)))
		case reflect.TypeFor[datum]():
			text = cleanDatum(policy, text)
		case reflect.TypeFor[headline]():
			text = sanitize.Shorten(c.substitute(policy.Line(text)), maxTitle)
		default:
			continue
		}
		if p.required && text == "" {
			return fmt.Errorf("%s holds nothing that a reader would see", p.name)
		}
		if c.args = c.args.With(p.name, tree.String(text)); c.tool.name == c.tool.kind {
			c.request = c.request.With(p.name, tree.String(text))
		}
	}
	return nil
}

// cleanDatum sanitises an argument for the user's own code. JSON in it stays JSON.
func cleanDatum(policy sanitize.Policy, text string) string {
	policy.Limit = maxArguments / 2
	if data := (&tree.Node{}); json.Unmarshal([]byte(text), data) == nil && (data.Is(tree.MapKind) || data.Is(tree.ListKind)) && hasCleanKeys(policy, data) {
		cleaned, _ := data.Rewrite(func(inner *tree.Node) *tree.Node { return tree.String(policy.Text(inner.Value)) }).MarshalJSON()
		return string(cleaned)
	}
	return policy.Text(text)
}

func hasCleanKeys(policy sanitize.Policy, n *tree.Node) bool {
	return !slices.ContainsFunc(n.Items, func(item *tree.Node) bool { return !hasCleanKeys(policy, item) }) &&
		!slices.ContainsFunc(n.Fields, func(f tree.Field) bool { return policy.Text(f.Key) != f.Key || !hasCleanKeys(policy, f.Value) })
}

func (c *call) policy() sanitize.Policy {
	policy := sanitize.Policy{Domains: c.domains, Closers: c.config.MaxBotMentions.Or(10), AnyAddressInCode: c.config.URLs == "allowed-or-code-region"}
	var notified []string
	policy.Mention = func(login string) bool {
		if !containsFold(notified, login) && len(notified) < c.config.Mentions.Max.Or(50) && c.mayMention(login) {
			notified = append(notified, login)
		}
		return containsFold(notified, login)
	}
	if allowed := c.config.AllowedGitHubReferences; allowed != nil {
		policy.Reference = func(repo string) bool {
			repo = cmp.Or(repo, c.repo.String())
			return List(*allowed).matches(repo) || slices.Contains(*allowed, "repo") && strings.EqualFold(repo, c.repo.String())
		}
	}
	return policy
}

var quotedCloser = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?i)`?\\b((?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):?)`? +`?((?:[\\w.-]+/[\\w.-]+)?#\\d+)`?")
})

func (o *Closers) freeClosers(text string) string {
	if !o.NormalizeClosingKeywords {
		return text
	}
	return quotedCloser().ReplaceAllStringFunc(text, func(phrase string) string {
		if strings.Count(phrase, "`")%2 == 1 {
			return phrase // The span goes on beyond the phrase.
		}
		return strings.ReplaceAll(phrase, "`", "")
	})
}
