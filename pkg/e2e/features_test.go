//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
)

func TestCalledWorkflowTakesInputsAndGivesOutputs(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.on = "workflow_call: {inputs: {topic: {type: string, required: true}}}"
		w.repo.Commit("main", map[string]string{"skills/juggling/SKILL.md": "---\nname: juggling\ndescription: Keeps three balls up.\n---\nThrow.\n"})
		w.compile("claude", `
tools: {bash: [cat]}
skills: [skills/juggling]
ambient-folders: [notes]
jobs:
  activation:
    steps: [run: mkdir notes && echo "made in activation" > notes/a.txt]
safe-outputs:
  create-issue: {title-prefix: "[${{ inputs.topic }}] "}
  threat-detection: false`)
		w.caller = `on: issues
jobs:
  call:
    uses: ./` + lockPath + `
    with: {topic: wombats}
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      GH_AW_GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }} # act gives a called workflow none.
  after:
    needs: call
    runs-on: ubuntu-slim
    steps:
      - run: echo "the caller got issue ${{ needs.call.outputs.created_issue_number }}"
`
		w.script(enginetest.Shell("cat notes/a.txt"),
			enginetest.Call("safeoutputs", "create_issue", arguments{"title": "Add a test", "body": "The crash on start has no test yet."}))
		r := w.run()
		r.want("agent=success", "safe_outputs=success", "conclusion=success")
		if issue := w.repo.Issue(2); issue == nil || issue.Title != "[wombats] Add a test" {
			t.Errorf("GitHub received %v", w.github.Writes())
		}
		r.wantLog("after", "the caller got issue 2")
		wantText(t, "the ambient file", w.model.Results()[0], "made in activation")
		wantText(t, "what the model was sent", w.sent(false), "Keeps three balls up.")
		if len(r.artifact("agent")) > 0 {
			t.Error("the agent's artifact has no prefix, so a second call in the run would replace it")
		}
	})
}

func TestStagedRunReadsMemoryAndSavesNone(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		before := w.repo.Commit("memory/test", map[string]string{"seen.txt": "from an earlier run\n"})
		w.compile("claude", `
tools: {bash: true, cache-memory: true, repo-memory: true}
jobs:
  recall:
    restore-memory: true
    steps: [run: cat /tmp/gh-aw/repo-memory/default/seen.txt]
safe-outputs:
  staged: ${{ github.event.issue.number == 1 }}
  add-comment:
  threat-detection: false`)
		w.script(enginetest.Shell("cd /tmp/gh-aw && echo done | tee cache-memory/seen.txt repo-memory/default/seen.txt"), comment("A preview."))
		r := w.run()
		r.want("recall=success", "agent=success", "safe_outputs=success", "update_cache_memory=skipped", "push_repo_memory=skipped")
		r.wantLog("recall", "from an earlier run")
		if len(w.github.Writes()) > 0 || w.repo.Resolve("memory/test") != before || len(files(t, home+"/cache")) > 0 {
			t.Errorf("GitHub received %v", w.github.Writes())
		}
	})
}

func TestOnlyWhatFailedRunsAgain(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		const journal = home + "/journal"
		action := func(script string) string {
			return "name: a\ndescription: a\nruns: {using: composite, steps: [{shell: bash, run: '" + script + "'}]}\n"
		}
		w.repo.Commit("main", map[string]string{
			"sound/action.yml": action("echo sound >> " + journal),
			"shaky/action.yml": action("echo shaky >> " + journal + " && test $GITHUB_RUN_ATTEMPT = 2"),
		})
		w.compile("claude", `
safe-outputs:
  actions:
    shaky: {uses: ./shaky, description: Fails once., inputs: {}}
    sound: {uses: ./sound, description: Works., inputs: {}}
  scripts:
    count:
      description: Works from the attempt of that number on.
      inputs: {n: {type: number, required: true}}
      script: |
        if (n > process.env.GITHUB_RUN_ATTEMPT) return core.setFailed("not yet");
        (await import("node:fs")).appendFileSync("`+journal+`", n + "\n");
  report-failure-as-issue: false
  threat-detection: false`)
		count := func(n int) enginetest.Step { return enginetest.Call("safeoutputs", "count", arguments{"n": n}) }
		w.script(enginetest.Call("safeoutputs", "shaky", nil), enginetest.Call("safeoutputs", "sound", nil), count(3), count(1), count(2))
		w.run().want("safe_outputs=failure")
		w.rerun = true
		w.run().want("safe_outputs=failure")
		w.run().want("safe_outputs=success")
		if got, _ := os.ReadFile(journal); string(got) != "1\nshaky\nsound\n2\nshaky\n3\n" {
			t.Errorf("the actions ran as %q", got)
		}
	})
}
