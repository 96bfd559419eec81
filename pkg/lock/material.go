package lock

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/skill"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// fetchSkills adds a step for each entry of "skills" to the activation job, whose token is the default.
func (b *builder) fetchSkills(j *job, fallback string) {
	for i, entry := range b.w.Skills {
		name, env := entry.Skill, plan.Variables{}
		switch {
		case expr.Has(name):
		case strings.HasSuffix(name, "@"):
			b.diags.Warnf(diag.Medium, entry.At("skill"), "the skill %s names no version, so it is not pinned", name).As("unpinned_action").Fix("add a tag, branch or commit after the @")
		case strings.Contains(name, "@"):
			name = b.pin(tree.Map(tree.F("uses", tree.String(name).Placed(entry.At("skill"))))).Get("uses").Value
		}
		if !strings.Contains(name, "@") {
			env = sourceEnv()
		}
		env[skill.Variable] = name
		token, mint := entry.Resolve("skill-token-"+strconv.Itoa(i), permission.Reads(permission.Contents), expr.Unwrap(fallback))
		j.add(mint, b.step(phase{title: "Fetch skills", name: "skill", token: token, env: []plan.Variables{env}}))
	}
}

// fetchPlugins adds a step for each entry of "plugins" to the agent's job.
func (b *builder) fetchPlugins(j *job) {
	for i, plugin := range b.w.Plugins {
		pinned := b.pin(tree.Map(tree.F("uses", tree.String(plugin.Name).Placed(plugin.At("plugin"))))).Get("uses").Value
		token, mint := plugin.For(plugin.Repository()).Resolve("plugin-token-"+strconv.Itoa(i), permission.Reads(permission.Contents), "github.token")
		env := plan.Variables{skill.PluginVariable: pinned, skill.FolderVariable: skill.PluginFolder(i)}
		j.add(mint, b.step(phase{title: "Fetch a plugin", name: "plugin", token: token, env: []plan.Variables{env}}))
	}
}

// carryAmbient takes the ambient folders from the end of the activation job to the agent's workspace, once that is checked out.
func (b *builder) carryAmbient() {
	activation, agent := b.job(workflow.ActivationJob), b.job(workflow.AgentJob)
	for i, folder := range b.w.Ambient {
		artifact := "ambient-" + strconv.Itoa(i)
		activation.add(ownArtifact(b.upload(artifact, "", path.Clean(folder))))
		at := slices.IndexFunc(agent.steps, func(step *tree.Node) bool {
			return step.Get("id").Text() == "agentic_execution" || len(b.w.PreAgentSteps) > 0 && step.Pos == b.w.PreAgentSteps[0].Pos
		})
		// A folder that no step made has no artifact.
		agent.steps = slices.Insert(agent.steps, at, b.download(artifact, path.Clean(folder)).With("continue-on-error", tree.Bool(true)))
	}
}
