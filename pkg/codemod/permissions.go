package codemod

import (
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// appHolders are the places that take a GitHub App.
const appHolders = "tools.github.app safe-outputs.app checkout.app checkout.*.app"

const appIDs = `github-app.app-id on.github-app.app-id tools.github.github-app.app-id checkout.github-app.app-id checkout.*.github-app.app-id
	safe-outputs.github-app.app-id safe-outputs.*.github-app.app-id safe-outputs.dispatch-repository.*.github-app.app-id
	safe-outputs.*.head-github-app.app-id safe-outputs.jobs.*.github-app.app-id
	checkout.safe-outputs-github-app.app-id checkout.*.safe-outputs-github-app.app-id skills.*.github-app.app-id plugins.*.github-app.app-id
	max-daily-ai-credits.github-app.app-id observability.otlp.github-app.app-id`

func permissionCodemods() []Codemod {
	return []Codemod{
		spelling("permissions-read-to-read-all", `write "read-all" for "permissions: read", and "write-all" for "write"`,
			rewrites("permissions", replacing("read", "read-all", "write", "write-all"))),
		change("write-permissions-to-read-migration", "give the agent read permissions only, and write through safe-outputs", func(r *rewrite) {
			rewrites("permissions", replacing("write-all", "read-all"))(r)
			r.each("permissions.*", func(p path, n *tree.Node) {
				if n.Value == "write" && !permission.WriteOnly(p.last()) {
					r.set(p, n.WithText("read"))
				}
			})
		}),
		spelling("features-copilot-requests-to-permissions", `replace features.copilot-requests with "copilot-requests: write" under permissions`, func(r *rewrite) {
			r.each("features.copilot-requests", func(p path, n *tree.Node) {
				if !n.IsFalse() {
					r.grant(permission.CopilotRequests, "write")
				}
				r.prune(p)
			})
		}),
		spelling("app-to-github-app", "rename app to github-app", renames(appHolders, "github-app")),
		change("dependabot-toolset-permissions", "grant the read permissions that the GitHub toolsets need", func(r *rewrite) {
			r.each("tools.github.toolsets", func(p path, _ *tree.Node) {
				if r.root.Get("on") == nil {
					return // Only the workflow that imports this file can grant them.
				}
				var github tools.GitHub
				decode.Into(r.get(p.parent()), &github, &diag.List{})
				for _, scope := range github.Lacks(github.Enabled(), r.permissions()).Scopes() {
					r.grant(scope, "read")
				}
			})
		}),
		spelling("github-app-app-id-to-client-id", "rename github-app.app-id to client-id", renames(appIDs, "client-id")),
	}
}

// permissions returns what the file grants. The compiler reports any mistakes in it.
func (r *rewrite) permissions() permission.Set {
	granted := permission.Reads(permission.Contents)
	if n := r.root.Get("permissions"); n != nil {
		decode.Into(n, &granted, &diag.List{})
	}
	return granted
}

// grant adds a scope to permissions, first spelling out a shorthand or a workflow's default.
func (r *rewrite) grant(scope, level string) {
	if n := r.root.Get("permissions"); n.IsScalar() || n == nil && r.root.Get("on") != nil {
		if len(r.permissions()) > 0 {
			r.set(at("permissions"), r.permissions().Node())
		}
	}
	r.set(path{"permissions", scope}, tree.String(level))
}
