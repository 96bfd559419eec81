package activation_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
)

func TestDailyCreditsAreCountedForAllUsers(t *testing.T) {
	w := compiled(t, "workflow_dispatch\nmax-daily-ai-credits: 1K", "Work.").commit()
	spend := func(id int64, user string, ago time.Duration, artifact, usage string) {
		w.repo.AddRun(githubtest.Run{
			ID: id, Path: lockPath, Actor: githubtest.User{Login: user}, Created: time.Now().Add(-ago),
			Artifacts: []*githubtest.Artifact{githubtest.NewArtifact(artifact, map[string]string{"agent_usage.json": usage})},
		})
	}
	spend(1, "ada", 25*time.Hour, "usage", `{"ai_credits":5000}`)
	spend(2, "ada", time.Hour, "usage", `{"ai_credits":600}`)
	within := func(want string) {
		if w.check(w.happen("ada workflow_dispatch").run("activation")); w.outputs["within_budget"] != want {
			t.Errorf("%v\n%s", w.outputs, w.log.String())
		}
	}
	within("true")
	spend(3, "mia", time.Hour, "abc123-usage", `{"ai_credits":400}`)
	within("false")
	spend(4, "root", time.Minute, "usage", `{"ai_cre`)
	w.happen("root workflow_dispatch").fails("activation", "the usage of run 4")
	if steps := w.lock.Get("jobs", "conclusion", "steps").Elements(); steps[len(steps)-1].Get("with", "name").Text() != "usage" {
		t.Error("the run leaves nothing for later runs to count")
	}
	if condition := w.lock.Get("jobs", "agent", "if").Text(); !strings.Contains(condition, "within_budget == 'true'") {
		t.Errorf("the agent runs if %q", condition)
	}
}

func TestDailyTokensAreCounted(t *testing.T) {
	for limit, want := range map[string]string{"2M": "false", "3M": "true"} {
		w := compiled(t, "workflow_dispatch\nmax-daily-effective-tokens: "+limit, "Work.").commit()
		usage := githubtest.NewArtifact("usage", map[string]string{"agent_usage.json": `{"effective_tokens":2000000}`})
		w.repo.AddRun(githubtest.Run{ID: 1, Path: lockPath, Created: time.Now(), Artifacts: []*githubtest.Artifact{usage}})
		if w.check(w.happen("ada workflow_dispatch").run("activation")); w.outputs["within_budget"] != want {
			t.Errorf("%s: %v", limit, w.outputs)
		}
	}
}
