package codemod

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func engineCodemods() []Codemod {
	return []Codemod{
		spelling("timeout-minutes-migration", "rename timeout_minutes to timeout-minutes", renames("timeout_minutes", "timeout-minutes")),
		spelling("engine-steps-to-top-level", "move engine.steps to the end of steps", func(r *rewrite) {
			r.each("engine.steps", func(p path, _ *tree.Node) {
				r.merge(p, at("steps"))
				r.removeIfEmpty(p.parent())
			})
		}),
		spelling("engine-max-runs-to-top-level", "move engine.max-runs to max-turns", toMaxTurns("engine.max-runs")),
		spelling("max-runs-to-max-turns", "rename max-runs to max-turns", toMaxTurns("max-runs")),
		spelling("engine-max-turns-to-top-level", "move engine.max-turns to max-turns", toMaxTurns("engine.max-turns")),
		spelling("engine-copilot-sdk-driver-to-driver", "rename engine.copilot-sdk-driver to engine.driver", renames("engine.copilot-sdk-driver", "driver")),
		change("engine-env-secrets-to-engine-config", "remove the secrets in engine.env that the engine does not use, which the agent never gets", engineSecrets),
		change("top-level-env-secrets-guided-error", "move the secret to the env of the step, server or engine that needs it", func(r *rewrite) {
			r.each("env.*", func(_ path, n *tree.Node) {
				if !r.root.Get("strict").IsFalse() && slices.ContainsFunc(expr.Secrets(n.Value), func(name string) bool { return name != "GITHUB_TOKEN" }) {
					r.leave("only you know which part of the workflow needs its secret")
				}
			})
		}),
		change("copilot-web-search-removal", "remove tools.web-search where the engine is Copilot, which has no search tool", func(r *rewrite) {
			r.each("tools.web-search", func(p path, n *tree.Node) {
				// A file that this one imports, or one that imports it, may choose another engine.
				chosen := r.engine().ID != "" || r.root.Get("imports") == nil && !mentions(tree.String(r.body), "{{#import", "@include", "@import")
				if !n.IsFalse() && r.root.Get("on") != nil && chosen && r.engine().LacksSearch() {
					r.prune(p)
				}
			})
		}),
		change("bash-allowlist-unsupported-engine-guided-error", `remove the engine's setting that approves every command, or write "bash: true"`, func(r *rewrite) {
			r.each("tools.bash", func(_ path, n *tree.Node) {
				var bash tools.Bash
				if decode.Into(n, &bash, &diag.List{}); bash.Limits() && r.engine().ShellBypass() != "" {
					r.leave("with " + strconv.Quote(r.engine().ShellBypass()) + " the engine ignores this list, and only you know which of the two is meant")
				}
			})
		}),
		spelling("infer-to-disable-model-invocation", "replace infer with its opposite, disable-model-invocation", func(r *rewrite) {
			r.each("infer", func(p path, n *tree.Node) {
				if n.Is(tree.BoolKind) {
					r.set(p, tree.Bool(n.IsFalse()))
					r.move(p, at("disable-model-invocation"))
				}
			})
		}),
		spelling("features-byok-copilot-removal", "remove features.byok-copilot, which is always on", prunes("features.byok-copilot")),
		spelling("features-inline-agents-removal", "remove features.inline-agents, which is always on", prunes("features.inline-agents")),
	}
}

// engine returns the file's own engine settings. The compiler reports any mistakes in them.
func (r *rewrite) engine() *engine.Config {
	var config engine.Config
	if n := r.root.Get("engine"); n != nil {
		decode.Into(n, &config, &diag.List{})
	}
	return &config
}

// toMaxTurns moves a limit that is now max-turns. Where a workflow had two, the lower one was reached first.
func toMaxTurns(pattern string) func(*rewrite) {
	return func(r *rewrite) {
		r.each(pattern, func(p path, n *tree.Node) {
			mine, myErr := strconv.Atoi(n.Value)
			other, otherErr := strconv.Atoi(r.root.Get("max-turns").Text())
			if myErr == nil && otherErr == nil {
				r.set(at("max-turns"), tree.Int(min(mine, other)))
				r.remove(p)
			} else {
				r.move(p, at("max-turns"))
			}
			r.removeIfEmpty(at("engine"))
		})
	}
}

func engineSecrets(r *rewrite) {
	r.each("engine.env.*", func(p path, n *tree.Node) {
		e := engine.Lookup(cmp.Or(r.root.Get("engine", "id").Text(), r.root.Get("engine", "runtime", "id").Text()))
		if e != nil && len(expr.Secrets(n.Value)) > 0 && !slices.Contains(slices.Concat(e.Keys, e.Bases), p.last()) {
			r.prune(p)
		}
	})
}
