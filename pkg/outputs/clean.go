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

	"github.com/ghaw/gh-aw/pkg/github"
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
			text = c.substitute(strings.TrimSpace(c.cleanLines(text)))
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

// cleanLines sanitises text in which mentions and links count but no HTML is rendered, such as a commit message.
func (c *call) cleanLines(text string) string {
	policy, lines := c.policy(), strings.Split(sanitize.Truncate(text, sanitize.DefaultLimit), "\n")
	for i, line := range lines {
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " \t"))] + policy.Line(line)
	}
	return strings.Join(lines, "\n")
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

func (c *call) mayMention(login string) bool {
	settings := c.config.Mentions
	switch {
	case settings.Off || c.tool.service != nil: // A login at GitHub may be someone else's there.
		return false
	case settings.Anyone || settings.Allowed.matches(login) || settings.Allowed.matches("@"+login):
		return true
	case settings.Context.Or(true) && containsFold(c.participants(), login):
		return true
	case c.api == nil:
		// The job that writes can ask GitHub, and decides. A custom job reads the text as it is collected.
		return !c.tool.isJob() && c.client == nil
	}
	login = strings.ToLower(login)
	// Each look-up is a request, so text full of names must not be able to spend the job's quota.
	const maxLookups = 100
	if _, known := c.mentionable[login]; !known && len(c.mentionable) < maxLookups && !strings.Contains(login, "/") {
		c.mentionable[login] = c.isInsider(login)
	}
	return c.mentionable[login]
}

// participants returns the people whom the event or the target already involves.
func (c *call) participants() []string {
	logins := []string{c.event.Actor}
	for _, key := range []string{"issue", "pull_request", "discussion", "comment", "review", "release"} {
		post := c.event.Payload.Get(key)
		for _, account := range append(slices.Clone(post.Get("assignees").Elements()), post.Get("user"), post.Get("author")) {
			logins = append(logins, account.Get("login").Text())
		}
	}
	if c.item != nil {
		logins = append(logins, c.item.User.Login)
	}
	return logins
}

// mentionsKey names the token that looks people up, as an output's key names its own.
const mentionsKey = "mentions"

func (c *call) isInsider(login string) bool {
	client := c.clientOf(mentionsKey)
	if c.config.Mentions.Collaborators.Or(true) {
		// On a public repository, everyone can read.
		access, err := client.Permission(c.ctx, c.event.Repo, login)
		if err == nil && (access.Permission == "admin" || access.Permission == "write" || access.Role == "triage") {
			return true
		}
	}
	return slices.ContainsFunc(c.config.Mentions.AllowedTeams.with(), func(team string) bool {
		org, slug, qualified := strings.Cut(strings.TrimPrefix(team, "@"), "/")
		if !qualified {
			org, slug = c.event.Repo.Owner, org
		}
		var membership struct{ State string }
		return client.Get(c.ctx, github.Path("orgs", org, "teams", slug, "memberships", login), &membership) == nil && membership.State == "active"
	})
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
