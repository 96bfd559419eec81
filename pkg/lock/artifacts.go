package lock

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// runDir is where a run's files are, in every job.
const runDir = "/tmp/gh-aw"

// upload returns the step that uploads paths as an artifact.
func (b *builder) upload(artifact, when string, paths ...string) *tree.Node {
	with := tree.Map(tree.S("name", b.r.ArtifactPrefix+artifact), tree.S("path", strings.Join(paths, "\n")),
		tree.S("if-no-files-found", "ignore"), tree.F("include-hidden-files", tree.Bool(true)), tree.F("overwrite", tree.Bool(true)))
	return tree.Map(tree.F("if", condition(when)), tree.S("uses", "actions/upload-artifact@v7"), tree.F("with", with))
}

// download returns the step that unpacks an artifact into a folder.
func (b *builder) download(artifact, dir string) *tree.Node {
	return tree.Map(tree.S("uses", "actions/download-artifact@v8"), tree.F("with", tree.Map(tree.S("name", b.r.ArtifactPrefix+artifact), tree.S("path", dir))))
}

// reportUsage ends the conclusion job, which has the agent's artifact, with the small one that logs and the daily budget read.
func (b *builder) reportUsage() {
	j := b.job(workflow.ConclusionJob)
	for _, source := range [][3]string{{workflow.DetectionJob, workflow.DetectionJob, runDir + "/detection"}, {workflow.SafeOutputsJob, "safe-outputs-items", runDir}} {
		if b.job(source[0]) != nil {
			// A job that failed early has uploaded nothing.
			ran := tree.String("always() && needs." + source[0] + ".result != 'skipped'")
			j.add(b.download(source[1], source[2]).With("if", ran).With("continue-on-error", tree.Bool(true)))
		}
	}
	j.add(b.step(phase{title: "Sum up the run", name: "usage", condition: "always()"}), b.upload("usage", "always()", "${{ runner.temp }}/gh-aw/usage"))
}

// forServer returns a generated artifact step with the repository's retention and, under --ghes, with the last action that GitHub Enterprise Server supports.
func (b *builder) forServer(step *tree.Node) *tree.Node {
	uses := step.Get("uses")
	name, _, _ := strings.Cut(uses.Text(), "@")
	if name != "actions/upload-artifact" && name != "actions/download-artifact" || uses.Pos.Line > 0 {
		return step
	}
	if days := b.settings.Config.RetentionDays; days.Set && name == "actions/upload-artifact" {
		step = step.With("with", step.Get("with").With("retention-days", days.Node()))
	}
	if !b.settings.GHES {
		return step
	}
	// That version always adds to an artifact that exists.
	return step.With("uses", tree.String(name+"@v3")).With("with", step.Get("with").Without("overwrite"))
}
