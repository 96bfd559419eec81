package outputs

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
)

// Mentions says who may be notified. Written as true it allows everyone, and as false nobody.
type Mentions struct {
	decode.Origin
	decode.Switch
	credential.Source
	Anyone        bool        `yaml:"-" json:"anyone,omitempty"`
	Collaborators decode.Bool `json:"allowed-collaborators,omitzero" doc:"Allow the repository's collaborators. Default: true."`
	Context       decode.Bool `json:"allow-context,omitzero" doc:"Allow the authors and assignees of the triggering item, and the target's author. Default: true."`
	Allowed       List        `json:"allowed,omitempty" doc:"Users, bots and org/teams that are always allowed."`
	AllowedTeams  List        `json:"allowed-teams,omitempty" doc:"Teams whose members are allowed. The token must be able to read them."`
	Max           decode.Int  `json:"max,omitzero" aw:"min=0" doc:"Most people to notify in one request. Default: 50."`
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
