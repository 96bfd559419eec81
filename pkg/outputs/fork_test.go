package outputs

import (
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/permission"
)

const inFork = ": {head-repo: bot/fork, head-github-token: '${{ secrets.FORK }}'}"

// writesOnlyTo fails the test if a token wrote anywhere but under one path, or made no commit there.
func (s *scene) writesOnlyTo(token, repo string) {
	s.Helper()
	wrote := false
	for _, request := range s.github.Writes() {
		if request.Token == token {
			wrote = true
			s.has(request.Path+request.Body, repo)
		}
	}
	s.is(wrote, "true")
}

func TestPullRequestFromAFork(t *testing.T) {
	s := newScene(t, "create-pull-request"+inFork)
	s.repo.Commit("main", map[string]string{"a.txt": "one\n"})
	fork := s.repo.Fork("bot/fork")
	ahead := s.repo.Commit("main", map[string]string{"b.txt": "the fork lacks this\n"})
	token := s.github.NewToken(permission.Writes(permission.Contents))
	s.env["GH_AW_TOKEN_CREATE_PULL_REQUEST_HEAD"] = token
	s.checkOut("main", 1)
	s.shell("git checkout -qb fix; echo two >a.txt; git commit -qam Fix")
	s.ask("create_pull_request", `{"title": "Fix", "body": "B"}`)
	s.applyTwice()
	pull := s.last().Pull
	changed, _ := fork.File(pull.Head, "a.txt")
	s.is([]any{len(s.repo.Issues), pull.Fork == fork, changed, fork.Resolve(pull.Head+"^") == ahead, s.repo.Resolve(pull.Head) == ""}, "[2 true two\n true true]")
	s.has(s.writes(), `"head":"bot:fix-`, `"maintainer_can_modify":false`)
	s.writesOnlyTo(token, "bot/fork")
}

func TestPushToAFork(t *testing.T) {
	s := newScene(t, "push-to-pull-request-branch"+inFork)
	s.repo.Commit("main", map[string]string{"a.txt": "one\n"})
	token := s.github.NewToken(permission.Writes(permission.Contents))
	for _, name := range []string{"eve/fork", "bot/fork"} {
		fork := s.repo.Fork(name)
		before := fork.Commit("topic", map[string]string{"b.txt": "two\n"})
		s.on("pull_request", object{"pull_request": s.repo.PullJSON(s.repo.AddPull(githubtest.Issue{Title: "T", Pull: &githubtest.Pull{Head: "topic", Fork: fork}}))})
		s.run("push-to-pull-request-branch" + inFork)
		s.env["GH_AW_TOKEN_PUSH_TO_PULL_REQUEST_BRANCH_HEAD"] = token
		s.shell("git clone -q -b topic " + fork.URL() + " . && echo three >b.txt")
		s.ask("push_to_pull_request_branch", `{"commit_message": "Three"}`)
		if s.collect(); name == "eve/fork" {
			s.fail("comes from a fork")
			s.is(s.writes(), "")
			continue
		}
		s.applyTwice()
		changed, _ := fork.File("topic", "b.txt")
		s.is([]any{changed, fork.Resolve("topic^") == before, s.output("push_commit_url") == fork.URL()+"/commit/"+fork.Resolve("topic")}, "[three\n true true]")
	}
	s.writesOnlyTo(token, "bot/fork")
}
