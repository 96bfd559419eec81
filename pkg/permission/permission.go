// Package permission models the scopes of a job's GITHUB_TOKEN.
package permission

import (
	"slices"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Level is the access that a scope grants.
type Level uint8

// Levels, each including the one before.
const (
	None Level = iota
	Read
	Write
)

func (l Level) String() string { return levelNames()[l] }

func levelNames() []string { return []string{"none", "read", "write"} }

// Scopes that generated jobs ask for.
const (
	Actions         = "actions"
	Checks          = "checks"
	Contents        = "contents"
	CopilotRequests = "copilot-requests"
	Discussions     = "discussions"
	IDToken         = "id-token"
	Issues          = "issues"
	PullRequests    = "pull-requests"
	SecurityEvents  = "security-events"
	Statuses        = "statuses"
)

// readScopes are the scopes that "read-all" stands for when it has to be spelled out.
func readScopes() []string {
	return []string{Actions, "attestations", Checks, Contents, "deployments", Discussions, Issues, "models",
		"packages", "pages", PullRequests, "repository-projects", SecurityEvents, Statuses}
}

// tokenScopes are the scopes that a job's "permissions" may name.
var tokenScopes = sync.OnceValue(func() []string {
	return slices.Clip(append(readScopes(), "artifact-metadata", "code-quality", CopilotRequests, "drives", IDToken, "vulnerability-alerts"))
})

// appScopes exist only for GitHub App tokens. They never appear under a job's "permissions".
func appScopes() []string {
	return strings.Fields(`administration codespaces codespaces-lifecycle-admin codespaces-metadata email-addresses
		environments git-signing members metadata organization-administration organization-announcement-banners
		organization-codespaces organization-copilot organization-custom-org-roles organization-custom-properties
		organization-custom-repository-roles organization-events organization-hooks organization-members
		organization-packages organization-personal-access-token-requests organization-personal-access-tokens
		organization-plan organization-projects organization-self-hosted-runners organization-user-blocking
		repository-custom-properties repository-hooks secret-scanning-alerts single-file team-discussions workflows`)
}

// Set maps scopes to levels. The nil set grants nothing.
type Set map[string]Level

// Reads returns a set with read access to scopes.
func Reads(scopes ...string) Set { return of(Read, scopes) }

// Writes returns a set with write access to scopes.
func Writes(scopes ...string) Set { return of(Write, scopes) }

func of(level Level, scopes []string) Set {
	set := make(Set, len(scopes))
	for _, scope := range scopes {
		set[scope] = level
	}
	return set
}

// Union returns the highest level of each scope in sets.
func Union(sets ...Set) Set {
	union := Set{}
	for _, set := range sets {
		for scope, level := range set {
			union[scope] = max(union[scope], level)
		}
	}
	return union
}

// Scopes returns the scopes that the set grants, sorted.
func (s Set) Scopes() []string {
	scopes := make([]string, 0, len(s))
	for scope, level := range s {
		if level != None {
			scopes = append(scopes, scope)
		}
	}
	slices.Sort(scopes)
	return scopes
}

// Node returns the value of a job's "permissions" key.
func (s Set) Node() *tree.Node {
	node, known := &tree.Node{Kind: tree.MapKind, Fields: make([]tree.Field, 0, len(s))}, tokenScopes()
	for _, scope := range s.Scopes() {
		if slices.Contains(known, scope) {
			node.Fields = append(node.Fields, tree.S(scope, s[scope].String()))
		}
	}
	return node
}

// DecodeNode implements [decode.Custom].
func (s *Set) DecodeNode(d *decode.Decoder, n *tree.Node) {
	*s = Set{}
	switch {
	case n.Value == "none":
	case n.Value == "read-all":
		*s = Reads(readScopes()...)
	case n.Value == "write-all":
		*s = Writes(readScopes()...)
	case !n.Is(tree.MapKind) && !n.Is(tree.NullKind):
		d.Mismatch(n, `"read-all" or a mapping of scopes`)
	case n.Get("all").Text() == "read":
		*s, n = Reads(readScopes()...), n.Without("all")
	}
	known := tokenScopes()
	for _, field := range n.Fields {
		switch level := slices.Index(levelNames(), field.Value.Value); {
		case !slices.Contains(known, field.Key) && !slices.Contains(appScopes(), field.Key):
			d.Unknown(field, known)
		case level < 0:
			d.Under(field).Mismatch(field.Value, `"read", "write" or "none"`)
		case Level(level) == Read && WriteOnly(field.Key):
			d.Errorf(field.Pos, "the scope %q has no read level", field.Key).As(diag.TypeParse).Fix(`use "write" or "none"`)
		default:
			(*s)[field.Key] = Level(level)
		}
	}
}

// Shapes implements [decode.Shaped].
func (Set) Shapes() []any { return []any{"", map[string]string{}} }

// WriteOnly reports whether a scope's write level is its only one and changes nothing in a repository.
func WriteOnly(scope string) bool { return scope == IDToken || scope == CopilotRequests }
