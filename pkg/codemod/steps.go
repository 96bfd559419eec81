package codemod

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// agentSteps matches the steps that a workflow adds to the agent's job.
const agentSteps = "pre-steps.* steps.* pre-agent-steps.* post-steps.*"

func stepCodemods() []Codemod {
	return []Codemod{
		spelling("run-install-scripts-to-runtimes-node", "move run-install-scripts under runtimes.node", func(r *rewrite) {
			r.each("run-install-scripts", func(p path, _ *tree.Node) { r.move(p, at("runtimes.node.run-install-scripts")) })
		}),
		change("steps-run-secrets-to-env", "move the expressions in a step's script to its env", bindSteps),
		change("install-script-url-migration", "fetch the install script from github/gh-aw, where it has moved", func(r *rewrite) {
			moved := strings.NewReplacer("githubusercontent.com/githubnext/gh-aw/", "githubusercontent.com/github/gh-aw/").Replace
			rewrites("*.*.run jobs.*.steps.*.run", moved)(r)
			r.body = moved(r.body)
		}),
		change("github-app-token-permissions", "limit the token of a create-github-app-token step to what the workflow may read", appTokenScopes),
		change("checkout-persist-credentials-false", `give actions/checkout steps "persist-credentials: false"`, func(r *rewrite) {
			r.each(agentSteps, func(p path, step *tree.Node) {
				if strings.HasPrefix(step.Get("uses").Text(), "actions/checkout@") && step.Get("with", "persist-credentials") == nil {
					r.set(p.child("with", "persist-credentials"), tree.Bool(false))
				}
			})
		}),
		change("post-steps-safe-outputs-guided-error", "change the file $GH_AW_SAFE_OUTPUTS instead, which has one request on each line", discardedEdits),
	}
}

// discardedEdits finds the post-steps that change the agent's requests only in agent_output.json, which is a copy for reading.
func discardedEdits(r *rewrite) {
	r.each("post-steps.*", func(_ path, step *tree.Node) {
		if !mentions(step, outputs.AgentOutputFile, outputs.AgentOutputVariable) || mentions(step, outputs.RecordVariable, "safeoutputs/outputs.jsonl") {
			return
		}
		file := `(?:/tmp/gh-aw/(?:safeoutputs/)?agent_output\.json|` + outputs.AgentOutputVariable + `)\b`
		script, names := step.Get("run").Text()+step.Get("with", "script").Text(), []string{file}
		bindings := []string{script}
		for _, variable := range step.Get("env").Entries() {
			bindings = append(bindings, variable.Key+"="+variable.Value.Text())
		}
		for _, bound := range regexp.MustCompile(`(\w+) *= *["'${]*(?:process\.env\.)?`+file).FindAllStringSubmatch(strings.Join(bindings, "\n"), 8) {
			names = append(names, bound[1]+`\b`)
		}
		// These are the ways in which shell, JavaScript and Python usually write a file.
		target := `["'${]*(?:process\.env\.)?(?:` + strings.Join(names, "|") + `)["'}]*`
		if regexp.MustCompile(`(?m)(?:[^=]>|\btee(?: -a)? |\bsponge |(?:write|append)File(?:Sync)?\()\s*` + target +
			`|\b(?:mv|cp|sed -i)\b.* ` + target + ` *(?:$|[;&|])|open\(` + target + `, *["'][wa]`).MatchString(script) {
			r.leave("it changes " + outputs.AgentOutputFile + ", which is a copy that nothing reads afterwards")
		}
	})
}

func appTokenScopes(r *rewrite) {
	r.each(agentSteps, func(p path, step *tree.Node) {
		scoped := slices.ContainsFunc(step.Get("with").Entries(), func(f tree.Field) bool { return strings.HasPrefix(f.Key, "permission-") })
		if scoped || !strings.HasPrefix(step.Get("uses").Text(), "actions/create-github-app-token@") {
			return
		}
		scopes := slices.DeleteFunc(r.permissions().Scopes(), func(scope string) bool { return permission.WriteOnly(scope) || scope == "models" })
		for _, scope := range scopes {
			r.set(p.child("with", "permission-"+scope), tree.String("read"))
		}
		if len(scopes) == 0 {
			r.leave("the workflow has no permissions to infer its scopes from")
		}
	})
}
