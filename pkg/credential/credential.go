// Package credential describes how a job authenticates to GitHub: with a token, or as a GitHub App.
package credential

import (
	"cmp"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Source is embedded in settings that take "github-token" and "github-app". Neither reaches the plan.
type Source struct {
	Token Token `yaml:"github-token" json:"-" doc:"Expression for the token to use, such as a secret."`
	App   *App  `yaml:"github-app" json:"-" doc:"GitHub App that mints a short-lived token."`
}

// Token is an expression that yields a token. A literal is refused, because it would be committed.
type Token string

// DecodeNode implements [decode.Custom].
func (t *Token) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if _, ok := expr.Whole(n.Value); !ok {
		d.Errorf(n.Pos, "%s must be an expression, so that no credential is committed", d.Path()).As(diag.TypeParse).
			Fix("store the value as a secret and write ${{ secrets.NAME }}")
		return
	}
	*t = Token(strings.TrimSpace(n.Value))
}

// Shapes implements [decode.Shaped].
func (Token) Shapes() []any { return []any{""} }

// App is a GitHub App installation.
type App struct {
	decode.Origin
	ClientID        string         `yaml:"client-id" aw:"required" doc:"The app's client ID."`
	PrivateKey      Token          `yaml:"private-key" aw:"required" doc:"Expression for the app's private key."`
	Owner           string         `yaml:"owner" doc:"Owner of the installation. Default: the repository's owner."`
	Repositories    []string       `yaml:"repositories" doc:"Repositories that the token covers; * means all. Default: this one."`
	Permissions     permission.Set `yaml:"permissions" doc:"Scopes to add to those that the job needs."`
	IgnoreIfMissing bool           `yaml:"ignore-if-missing" doc:"Use the usual token when the client ID or key is empty."`
}

// Resolve returns the expression for the token, and the step that must run first to mint it, if any.
// The step has the given id and asks for scopes. fallback is the body of the expression to use by default.
func (s Source) Resolve(id string, scopes permission.Set, fallback string) (token string, mint *tree.Node) {
	token = cmp.Or(expr.Unwrap(string(s.Token)), fallback)
	if s.App == nil {
		return expr.Wrap(token), nil
	}
	minted := "steps." + id + ".outputs.token"
	if s.App.IgnoreIfMissing {
		minted = expr.Or(minted, token)
	}
	return expr.Wrap(minted), s.App.step(id, scopes)
}

// For returns the source with its app, if that names no repositories, limited to the given owner/name instead of the workflow's own.
func (s Source) For(repository string) Source {
	if owner, name, ok := strings.Cut(repository, "/"); s.App != nil && ok && !expr.Has(repository) {
		s.App = new(*s.App)
		if s.App.Owner = cmp.Or(s.App.Owner, owner); len(s.App.Repositories) == 0 {
			s.App.Repositories = []string{name}
		}
	}
	return s
}

func (a *App) step(id string, scopes permission.Set) *tree.Node {
	owner := cmp.Or(a.Owner, "${{ github.repository_owner }}")
	repositories := cmp.Or(strings.Join(a.Repositories, ","), "${{ github.event.repository.name }}")
	if repositories == "*" {
		repositories = ""
	}
	with := []tree.Field{
		tree.S("client-id", a.ClientID), tree.S("private-key", string(a.PrivateKey)),
		tree.S("owner", owner), tree.S("repositories", repositories), tree.S("github-api-url", "${{ github.api_url }}"),
	}
	// With no scope named, the action would grant all that the installation has.
	scopes = permission.Union(scopes, a.Permissions, permission.Reads("metadata"))
	for _, scope := range scopes.Scopes() {
		if !permission.WriteOnly(scope) && scope != "models" {
			with = append(with, tree.S("permission-"+scope, scopes[scope].String()))
		}
	}
	step := tree.Map(tree.S("name", "Mint a GitHub App token"), tree.S("id", id))
	if a.IgnoreIfMissing {
		// A condition cannot read secrets, but it can read the step's own environment.
		present := "'' != (" + expr.Unwrap(string(a.PrivateKey)) + ")"
		if client, ok := expr.Whole(a.ClientID); ok {
			present += " && '' != (" + client + ")"
		}
		step = step.With("if", tree.String("env.GH_AW_APP_CONFIGURED == 'true'")).
			With("env", tree.Map(tree.S("GH_AW_APP_CONFIGURED", expr.Wrap(present))))
	}
	return step.With("uses", tree.String("actions/create-github-app-token@v3")).With("with", tree.Map(with...)).Placed(a.At())
}
