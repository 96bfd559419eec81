package outputs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// CreateScanningAlert is the settings of create-code-scanning-alert.
type CreateScanningAlert struct {
	InRepo
	Driver string `json:"driver,omitempty" doc:"Name of the tool that the alerts are listed under. Default: the workflow's name."`
	QueueTarget
}

// QueueTarget holds a key that only the workers of upstream's work queue use.
type QueueTarget struct {
	TargetRef *tree.Node `yaml:"target-ref" json:"-" aw:"unsupported=error" doc:"The upload is for the ref that the run is on; remove the key."`
}

func (o *CreateScanningAlert) traits(*Config) traits {
	return traits{scopes: permission.Union(permission.Writes(permission.SecurityEvents), permission.Reads(permission.Contents))}
}

// CreateCheckRun is the settings of create-check-run.
type CreateCheckRun struct {
	OnItem
	Name   string `json:"name,omitempty" doc:"Name of the check. Default: the workflow's name and (Result)."`
	Output struct {
		Title   string `json:"title,omitempty" doc:"Title unless the agent gives one."`
		Summary string `json:"summary,omitempty" doc:"Summary unless the agent gives one."`
	} `json:"output,omitzero" doc:"Defaults for the check's text."`
}

func (o *CreateCheckRun) traits(*Config) traits {
	if o.Target != "" {
		return traits{max: 1, scopes: permission.Union(permission.Writes(permission.Checks), permission.Reads(permission.PullRequests))}
	}
	return traits{max: 1, scopes: permission.Writes(permission.Checks)}
}

type alertArgs struct {
	File     string `json:"file" aw:"required" doc:"The file, from the root of the repository."`
	Line     int    `json:"line" aw:"required" doc:"The line."`
	Column   int    `json:"column" doc:"The column."`
	Severity string `json:"severity" also:"level" aw:"required,enum=error|warning|info|note" doc:"How serious it is."`
	Message  prose  `json:"message" aw:"required" doc:"What is wrong, and how to put it right."`
	Rule     string `json:"ruleIdSuffix" doc:"A name for the kind of finding, in letters, digits, - and _."`
}

func (o *CreateScanningAlert) tools() []*tool {
	check := func(_ *call, a *alertArgs) error {
		if a.Line < 1 || a.Column < 0 || !filepath.IsLocal(a.File) || a.Rule != "" && !isName(a.Rule) {
			return errors.New("file must be a path in the repository, line and column at least 1, and ruleIdSuffix a plain name")
		}
		return nil
	}
	// An upload replaces the tool's earlier findings, so all of a run's go up together.
	found := map[github.Repo][]*tree.Node{}
	return define(tool{about: "Report a finding to code scanning.", relays: true}, check, func(c *call, a *alertArgs) error {
		rule := c.job.Workflow.ID + "-" + cmp.Or(a.Rule, fmt.Sprint("security-finding-", len(found[c.repo])+1))
		place := tree.Map(tree.F("artifactLocation", tree.Map(tree.S("uri", (&url.URL{Path: path.Clean(a.File)}).EscapedPath()))),
			tree.F("region", tree.Map(tree.F("startLine", tree.Int(a.Line)), tree.F("startColumn", tree.Int(max(a.Column, 1))))))
		found[c.repo] = append(found[c.repo], tree.Map(tree.S("ruleId", rule), tree.S("level", strings.Replace(a.Severity, "info", "note", 1)),
			tree.F("message", tree.Map(tree.S("text", string(a.Message)))), tree.F("locations", tree.List(tree.Map(tree.F("physicalLocation", place))))))
		c.finishers["the alerts for "+c.repo.String()] = func() error { return o.upload(c, found[c.repo]) }
		return nil
	})
}

func (o *CreateScanningAlert) upload(c *call, results []*tree.Node) error {
	ref, sha := c.job.Getenv("GITHUB_REF"), c.job.Getenv("GITHUB_SHA")
	if !c.repo.Is(c.event.Repo) {
		branch, err := c.api.DefaultBranch(c.ctx, c.repo)
		if ref = "refs/heads/" + branch; err == nil {
			sha, err = c.api.Commit(c.ctx, c.repo, branch)
		}
		if err != nil {
			return err
		}
	}
	run := tree.Map(tree.F("tool", tree.Map(tree.F("driver", tree.Map(tree.S("name", cmp.Or(o.Driver, c.job.Workflow.Name)))))),
		tree.F("automationDetails", tree.Map(tree.S("id", c.job.Workflow.ID+"/"))), tree.F("results", tree.List(results...)))
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(compressor).Encode(tree.Map(tree.S("version", "2.1.0"), tree.F("runs", tree.List(run)))), compressor.Close()); err != nil {
		return err
	}
	return c.do(http.MethodPost, c.repo.Path("code-scanning", "sarifs"),
		tree.S("commit_sha", sha), tree.S("ref", ref), tree.S("sarif", base64.StdEncoding.EncodeToString(packed.Bytes())))
}

type checkArgs struct {
	Conclusion string   `json:"conclusion" aw:"required,enum=success|failure|neutral|cancelled|skipped|timed_out|action_required" doc:"The result."`
	Title      headline `json:"title" doc:"The result in one line."`
	Summary    prose    `json:"summary" doc:"A summary, in Markdown."`
	Text       prose    `json:"text" doc:"Details, in Markdown."`
}

func (o *CreateCheckRun) tools() []*tool {
	t := tool{about: "Report a result as a check on the commit."}
	if o.Target != "" {
		t = onPull(t.about)
	}
	check := func(_ *call, a *checkArgs) error {
		if a.Title, a.Summary = cmp.Or(a.Title, headline(o.Output.Title)), cmp.Or(a.Summary, prose(o.Output.Summary)); a.Title == "" || a.Summary == "" {
			return errors.New("title and summary are needed")
		}
		return nil
	}
	return define(t, check, func(c *call, a *checkArgs) error {
		sha := cmp.Or(cmp.Or(c.item, &item{}).Head.SHA, c.event.Payload.Get("pull_request", "head", "sha").Text(), c.job.Getenv("GITHUB_SHA"))
		// A check that shares its workflow's name is folded into it, and one that is sent again replaces the first.
		made, err := c.send(http.MethodPost, c.repo.Path("check-runs"), tree.S("name", cmp.Or(o.Name, c.job.Workflow.Name+" (Result)")), tree.S("head_sha", sha),
			tree.S("status", "completed"), tree.S("conclusion", a.Conclusion), tree.S("details_url", c.job.RunURL()),
			tree.F("output", tree.Map(tree.S("title", string(a.Title)), tree.S("summary", string(a.Summary)), tree.S("text", string(a.Text)))))
		c.outcome.URL = cmp.Or(made, &item{}).URL
		return err
	})
}

// Autofix is the settings of autofix-code-scanning-alert.
type Autofix struct{ Common }

func (o *Autofix) traits(*Config) traits {
	return traits{max: 10, scopes: permission.Writes(permission.SecurityEvents)}
}

type autofixArgs struct {
	Alert       int    `json:"alert_number" aw:"required,min=1" doc:"The alert's number."`
	Description prose  `json:"fix_description" aw:"required" doc:"What is wrong, and how the fix puts it right."`
	Code        string `json:"fix_code" aw:"required" doc:"The corrected code."`
}

// No API takes a fix for an alert: GitHub only writes its own. An issue would tell every reader of a flaw that
// only maintainers can see, so the agent's fix goes no further than the run.
func (o *Autofix) tools() []*tool {
	check := func(_ *call, a *autofixArgs) error {
		if length := utf8.RuneCountInString(string(a.Description) + a.Code); length > sanitize.DefaultLimit/2 {
			return fmt.Errorf("the fix has %d characters; shorten it to %d", length, sanitize.DefaultLimit/2)
		}
		return nil
	}
	about := "Propose a fix for a code scanning alert. It is shown in the run's summary, and GitHub is asked to attach a fix of its own to the alert."
	return define(tool{about: about, relays: true}, check, func(c *call, a *autofixArgs) error {
		c.outcome.URL = fmt.Sprint(c.webURL(), "/security/code-scanning/", a.Alert)
		policy := c.policy()
		policy.AnyAddressInCode = true // Without its addresses, the code would be wrong.
		c.remark = paragraphs(fmt.Sprintf("### The agent's fix for [alert %d](%s)", a.Alert, c.outcome.URL), string(a.Description), policy.Text(fence(a.Code)))
		err := c.api.Do(c.ctx, http.MethodPost, c.repo.Path("code-scanning", "alerts", a.Alert, "autofix"), nil, nil)
		if github.Status(err) == http.StatusUnprocessableEntity {
			return skipf("GitHub has no fix of its own for alert %d: %v", a.Alert, err)
		}
		return err
	})
}
