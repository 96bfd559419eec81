package workflow

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// checkRules applies the rules that span features. Some are errors in strict mode and warnings otherwise.
func (w *Workflow) checkRules(events []string, strict bool, diags *diag.List) {
	unsafe := func(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
		if strict {
			return diags.Errorf(pos, "strict mode: "+format, args...)
		}
		return diags.Warnf(diag.Medium, pos, format, args...)
	}
	for _, scope := range w.Permissions.Scopes() {
		if w.Permissions[scope] == permission.Write && !permission.WriteOnly(scope) {
			d := diags.Errorf(w.At("permissions", scope), "the agent's job may not have write access to %s", scope).
				Fix(`use "read", and declare the writes under "safe-outputs", which a separate job applies`)
			if w.Features.DangerousWrite {
				d.As(diag.TypeUnsupported)
			}
		}
	}
	for _, field := range w.Env.Entries() {
		if name := ForeignSecret(field.Value); name != "" {
			unsafe(field.Pos, "the secret %s is in the workflow's env, where every job and step can read it", name).Fix(`move it to the "env" of the step, server or engine that needs it`)
		}
	}
	for _, step := range slices.Concat(w.PreSteps, w.Steps, w.PreAgentSteps, w.PostSteps) {
		if name := ForeignSecret(step.Get("run")); name != "" {
			unsafe(step.At("run"), "the secret %s is written into a script of the agent's job", name).Fix(`bind it under the step's "env", or run "gh aw fix --write"`)
		} else if name := ForeignSecret(step.Get("env")); name != "" && strings.Contains(step.Get("run").Text(), "GITHUB_ENV") {
			unsafe(step.At("env"), "this step holds the secret %s and writes to GITHUB_ENV, which could pass it to every later step", name).Fix("pass results on through GITHUB_OUTPUT or a file")
		}
	}
	for _, entry := range w.Checkout.Entries {
		if slices.Contains(events, "pull_request_target") && !w.isTrusted(entry) {
			unsafe(entry.At("ref"), "pull_request_target has secrets, and this checkout could hold a pull request's code").
				Fix(`check out the base, or list the repository and ref under on.pull_request_target.allowed-checkouts`)
		}
	}
	if search := w.Tools.WebSearch; w.Network != nil && w.Network.HostedWeb.Off && search != nil && !search.Off {
		diags.Errorf(w.At("network", "hosted-web"), "hosted-web: false is not supported together with tools.web-search, which runs at the provider").As(diag.TypeUnsupported).Fix("remove one of the two")
	}
	if search := w.Tools.WebSearch; search != nil && !search.Off && w.Engine.LacksSearch() {
		diags.Warnf(diag.Low, search.At(), "tools.web-search has no effect, since Copilot has no search tool here").As(diag.TypeUnsupported).
			Fix(`remove it, and use another engine or an MCP server that searches`)
	}
	if bypass := w.Engine.ShellBypass(); bypass != "" && w.Tools.Bash.Limits() {
		diags.Warnf(diag.Medium, w.Tools.Bash.At(), "the list under tools.bash limits nothing, since the engine has %q", bypass).
			Fix(`remove that setting from the engine, or write "bash: true"`)
	}
	if w.PullPolicy == "never" {
		diags.Errorf(w.At("docker-image-pull-policy"), "docker-image-pull-policy: never is not supported").As(diag.TypeUnsupported).Fix(`point "container_pins" in aw.json at a registry that you trust`)
	}
	for _, label := range first(w.RunsOn.Get("labels"), w.RunsOn).Elements() {
		if name := strings.ToLower(label.Value); strings.HasPrefix(name, "macos") || strings.HasPrefix(name, "windows") || name == "ubuntu-slim" {
			diags.Errorf(label.Pos, "the agent's sandbox cannot run on %s", label.Value).Fix("use a full Linux runner, such as ubuntu-latest")
		}
	}
	if strict {
		w.Network.CheckStrict(diags)
		w.Sandbox.CheckStrict(diags)
	}
}

// isTrusted reports whether a checkout under pull_request_target holds only what the pull request's author does not control.
func (w *Workflow) isTrusted(entry checkout.Entry) bool {
	if len(entry.Fetch) > 0 {
		return false
	}
	if repository, _ := expr.Whole(entry.Repository); entry.Repository == "" || repository == "github.event.pull_request.base.repo.full_name" {
		ref, _ := expr.Whole(entry.Ref)
		if entry.Ref == "" || ref == "github.event.pull_request.base.sha" || ref == "github.event.pull_request.base.ref" || ref == "github.event.repository.default_branch" {
			return true
		}
	}
	return entry.Ref != "" && !entry.Wiki && !expr.Has(entry.Repository+entry.Ref) && !strings.Contains(entry.Ref, "pull/") &&
		slices.ContainsFunc(w.Node().Get("on", "pull_request_target", "allowed-checkouts").Elements(), func(allowed *tree.Node) bool {
			return allowed.Get("repository").Text() == entry.Repository && allowed.Get("ref").Text() == entry.Ref
		})
}

// ForeignSecret returns a secret that n reads, other than the job's own token.
func ForeignSecret(n *tree.Node) (name string) {
	n.Walk(func(text *tree.Node) {
		for _, secret := range expr.Secrets(text.Value) {
			if secret != "GITHUB_TOKEN" {
				name = secret
			}
		}
	})
	return name
}

// checkImportedPermissions makes sure that the workflow grants what its imports say they need. Imports grant no access.
func (w *Workflow) checkImportedPermissions(units []*unit, diags *diag.List) {
	for _, u := range units {
		var declared struct {
			Permissions permission.Set `yaml:"permissions"`
		}
		u.decodeKey("permissions", &declared, diags)
		for _, scope := range declared.Permissions.Scopes() {
			if need := declared.Permissions[scope]; scope == permission.CopilotRequests {
				w.Permissions[scope] = need // It only chooses who pays for the model, and imports could always set it as a feature.
			} else if w.Permissions[scope] < need {
				at := u.settings.At("permissions", scope)
				diags.Errorf(w.At("permissions"), "the import %s needs the permission %s: %s", u.path, scope, need).Fix(`add it under "permissions"`).Related = &at
			}
		}
	}
}

// checkShapes looks at the plain Actions YAML that is passed through, and at names that go into it.
func (w *Workflow) checkShapes(diags *diag.List) {
	for key, value := range map[string]*tree.Node{"env": w.Env, "services": w.Services} {
		if value != nil && value.Kind != tree.MapKind && value.Kind != tree.NullKind {
			diags.Errorf(w.At(key), "%s must be a mapping, not %s", key, value.Kind).As(diag.TypeParse).Fix("write it as keys and values")
		}
	}
	for _, field := range w.Env.Entries() {
		if field.Key == plan.Variable || strings.HasPrefix(field.Key, "GH_AW_X_") {
			diags.Errorf(field.Pos, "the variable %s is the runtime's own", field.Key).Fix("choose another name")
		}
	}
	if w.TrackerID != "" && (len(w.TrackerID) < 8 || !ascii.IsWord(w.TrackerID, "-_")) {
		diags.Errorf(w.At("tracker-id"), "a tracker-id is at least 8 letters, digits, hyphens or underscores").Fix("choose another, such as %q", w.ID+"-tracker")
	}
	for _, folder := range w.Ambient {
		if clean := path.Clean(folder); !fs.ValidPath(clean) || clean == "." || strings.HasPrefix(clean+"/", ".git/") || strings.ContainsAny(clean, "*?[!$\n") {
			diags.Errorf(w.At("ambient-folders", folder), "%q is not a folder in the workspace", folder).Fix("give a plain relative path")
		}
	}
	for id, job := range w.Jobs {
		if !ascii.IsWord(id, "-_") || strings.ContainsAny(id[:1], "-0123456789") {
			diags.Errorf(job.At(), "%q cannot name a job", id).Fix("use letters, digits, hyphens and underscores, starting with a letter")
		}
	}
}
