package outputs

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
)

// ApproveWorkflowRun is the settings of approve-workflow-run.
type ApproveWorkflowRun struct {
	Common
	AllowedWorkflows List        `json:"allowed-workflows,omitempty" aw:"required" doc:"File names of the workflows whose runs may be approved; * matches any text."`
	AllowedPulls     List        `json:"allowed-pull-requests,omitempty" doc:"Numbers of the pull requests whose runs may be approved, beside the triggering one."`
	AllowedForks     List        `json:"allowed-repos,omitempty" doc:"Forks whose pull requests may have their runs approved; * matches any text. Default: none."`
	Comment          decode.Bool `json:"comment,omitzero" doc:"Say on the pull request that the run has started. Default: true."`
	ProtectedFiles   struct {
		Exclude List `json:"exclude,omitempty" doc:"What is not protected: file names, paths, folders ending in /, and globs starting with /."`
	} `json:"protected-files,omitzero" doc:"A pull request that changes a protected file is left to people."`
}

func (o *ApproveWorkflowRun) traits(*Config) traits {
	scopes := permission.Union(permission.Writes(permission.Actions), permission.Reads(permission.PullRequests, permission.Contents))
	if o.Comment.Maybe(true) {
		scopes[permission.PullRequests] = permission.Write
	}
	return traits{max: 1, scopes: scopes}
}

type approvalArgs struct {
	RunID int `json:"run_id" also:"workflow_run_id" aw:"required,min=1" doc:"The run that waits for approval."`
}

func (o *ApproveWorkflowRun) tools() []*tool {
	about := "Let a waiting workflow run of a pull request's latest commit start. This runs the pull request's code, so read it first."
	check := func(c *call, _ *approvalArgs) error {
		if c.event.Name == "pull_request_target" {
			return errors.New("a run on pull_request_target approves nothing, as the pull request's author has started it")
		}
		return nil
	}
	return define(tool{about: about + mention("Workflows", o.AllowedWorkflows) + mention("Pull requests beside the triggering one", o.AllowedPulls)}, check, o.apply)
}

// waitingRun is a workflow run.
type waitingRun struct {
	Event, Status, Conclusion, Path string
	URL                             string `json:"html_url"`
	SHA                             string `json:"head_sha"`
	Branch                          string `json:"head_branch"`
	Repo                            struct {
		FullName string `json:"full_name"`
	} `json:"head_repository"`
}

func (o *ApproveWorkflowRun) apply(c *call, a *approvalArgs) error {
	var run waitingRun
	if err := c.api.Get(c.ctx, c.repo.Path("actions", "runs", a.RunID), &run); err != nil {
		return err
	}
	file := path.Base(strings.Split(run.Path, "@")[0])
	stem := strings.TrimSuffix(strings.TrimSuffix(file, ".yml"), ".yaml")
	switch {
	case run.Event != "pull_request":
		return fmt.Errorf("run %d is not a pull_request run", a.RunID)
	case !o.AllowedWorkflows.matches(stem+".yml") && !o.AllowedWorkflows.matches(stem+".yaml"):
		return fmt.Errorf("the runs of %s may not be approved (allowed-workflows)", file)
	case !strings.EqualFold(run.Repo.FullName, c.repo.String()) && !o.AllowedForks.matches(run.Repo.FullName):
		return fmt.Errorf("run %d is of the fork %s (allowed-repos)", a.RunID, run.Repo.FullName)
	case run.Status != "action_required" && run.Status != "waiting" && run.Conclusion != "action_required":
		return skipf("run %d does not wait for approval", a.RunID)
	}
	pulls, err := o.pulls(c, run)
	if err == nil {
		err = c.do(http.MethodPost, c.repo.Path("actions", "runs", a.RunID, "approve"))
	}
	if c.outcome.URL = run.URL; err != nil || !o.Comment.Or(true) {
		return err
	}
	for _, pull := range pulls {
		_, err := c.on(pull).comment(c.compose(prose("A waiting [workflow run]("+run.URL+") was approved, and has started.")), "")
		c.attempt("saying so on the pull request", err)
	}
	return nil
}

// pulls returns the open pull requests whose latest commit a run is of, if all of them pass.
// GitHub lists none on a fork's run, so the head has to tie the two together.
func (o *ApproveWorkflowRun) pulls(c *call, run waitingRun) ([]*item, error) {
	owner, _, _ := strings.Cut(run.Repo.FullName, "/")
	found, err := search(c.posts(github.Query(c.repo.Path("pulls"), "head", owner+":"+run.Branch)), 0, func(pull *item) bool {
		return pull.Head.SHA == run.SHA && pull.Head.Ref == run.Branch && pull.Head.Repo.FullName == run.Repo.FullName
	})
	if err == nil && len(found) == 0 {
		err = errors.New("the run is not of the latest commit of an open pull request")
	}
	for _, pull := range found {
		if aside := c.on(pull); !aside.isTriggering() && !slices.Contains(o.AllowedPulls.with(), strconv.Itoa(pull.Number)) {
			return nil, fmt.Errorf("the runs of #%d may not be approved (allowed-pull-requests)", pull.Number)
		} else if err := o.screen(aside); err != nil {
			return nil, err
		}
	}
	return found, err
}

// screen compares commits, because the pull request's own list of files would follow a later push.
func (o *ApproveWorkflowRun) screen(c *call) error {
	const listed = 300 // GitHub cuts the list here.
	var changes struct {
		Files []struct {
			Filename string
			Previous string `json:"previous_filename"`
		}
	}
	if err := c.api.Get(c.ctx, c.repo.Path("compare", c.item.Base.SHA+"..."+c.item.Head.SHA), &changes); err != nil {
		return err
	} else if len(changes.Files) >= listed {
		return fmt.Errorf("#%d changes too many files to check, so a person has to approve its runs", c.number)
	}
	protection := Protection{Exclude: o.ProtectedFiles.Exclude}
	for _, file := range changes.Files {
		for _, name := range []string{file.Filename, file.Previous} {
			if name != "" && protection.covers(name) {
				return fmt.Errorf("#%d changes the protected file %q, so a person has to approve its runs (protected-files)", c.number, name)
			}
		}
	}
	return nil
}
