package activation

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/version"
)

// writeInfo writes aw_info.json, from which tools that analyse runs learn what ran.
func (a *activator) writeInfo(context.Context) error {
	j := a.job
	var agent engine.Plan
	if err := j.Plan.Decode(plan.Engine, &agent); err != nil {
		return err
	}
	known := cmp.Or(engine.Lookup(agent.ID), &engine.Engine{})
	text := func(key, value string) tree.Field { return tree.F(key, tree.String(value)) }
	firewall := "gh-aw"
	if agent.Sandbox.Open {
		firewall = ""
	}
	info := tree.Map(text("engine_id", agent.ID), text("engine_name", known.Name), text("model", agent.Model),
		text("version", agent.Version), text("agent_version", cmp.Or(agent.Version, known.Version)),
		text("cli_version", version.Version), text("workflow_name", j.Workflow.Name))
	for name := range strings.FieldsSeq("run_id run_number run_attempt repository ref sha actor event_name") {
		info.Fields = append(info.Fields, text(name, j.Getenv("GITHUB_"+strings.ToUpper(name))))
	}
	source, sha := j.Source()
	a.outputs["engine_id"], a.outputs["model"] = agent.ID, agent.Model
	a.outputs["target_repo"], a.outputs["target_repo_name"], a.outputs["target_checkout_ref"] = source, path.Base(source), sha
	info.Fields = append(info.Fields, text("target_repo", source),
		tree.F("staged", tree.Bool(a.safe.Staged.Or(false) || j.Workflow.DryRun)), tree.F("dry_run", tree.Bool(j.Workflow.DryRun)),
		tree.F("allowed_domains", tree.Strings(a.network.Allowed...)), tree.F("firewall_enabled", tree.Bool(firewall != "")),
		tree.F("steps", tree.Map(text("firewall", firewall))), text("created_at", time.Now().UTC().Format(time.RFC3339)))
	return writeJSON(j.Path(job.InfoFile), info.With("context", a.event.Caller))
}
