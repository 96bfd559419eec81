package outputs

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
)

// Messages are templates, in which {name} stands for a value. See [Render].
type Messages struct {
	Footer              string `json:"footer,omitempty" doc:"Text under each post."`
	FooterInstall       string `json:"footer-install,omitempty" doc:"Text under the footer of a workflow that has a source."`
	BodyHeader          string `json:"body-header,omitempty" doc:"Text above each post."`
	DisclosureHeader    string `json:"disclosure-header,omitempty" doc:"Notice above each post that an AI wrote it; true for the usual words."`
	StagedTitle         string `json:"staged-title,omitempty" doc:"Heading of a staged preview."`
	StagedDescription   string `json:"staged-description,omitempty" doc:"First line of a staged preview."`
	RunStarted          string `json:"run-started,omitempty" doc:"Status comment while the workflow runs."`
	RunSuccess          string `json:"run-success,omitempty" doc:"Status comment after a success."`
	RunFailure          string `json:"run-failure,omitempty" doc:"Status comment after a failure."`
	DetectionFailure    string `json:"detection-failure,omitempty" doc:"Status comment after threat detection stopped the run."`
	AgentFailureIssue   string `json:"agent-failure-issue,omitempty" doc:"Footer of a new failure report."`
	AgentFailureComment string `json:"agent-failure-comment,omitempty" doc:"Footer of a comment on a failure report."`
	PullRequestCreated  string `json:"pull-request-created,omitempty" doc:"Notice on the triggering item of a new pull request."`
	IssueCreated        string `json:"issue-created,omitempty" doc:"Notice on the triggering item of a fall-back issue."`
	CommitPushed        string `json:"commit-pushed,omitempty" doc:"Notice on the triggering item of a pushed commit."`
	AppendOnlyComments  bool   `json:"append-only-comments,omitempty" doc:"Post each status as a new comment instead of editing the first."`
	// A stale lock is reported in the run, not in an issue, so these two have nothing to go under.
	FooterRecompile        string `yaml:"footer-workflow-recompile" json:"-" aw:"unsupported=warn" doc:"No issue is opened about stale locks, so this footer is never used; remove it."`
	FooterRecompileComment string `yaml:"footer-workflow-recompile-comment" json:"-" aw:"unsupported=warn" doc:"No issue is opened about stale locks, so this footer is never used; remove it."`
}

// Mentions says who may be notified. Written as true it allows everyone, and as false nobody.
type Mentions struct {
	decode.Origin
	decode.Switch
	credential.Source
	Anyone        bool        `yaml:"-" json:"anyone,omitempty"`
	Collaborators decode.Bool `json:"allowed-collaborators,omitzero" doc:"Allow the repository's collaborators. Default: true."`
	Context       decode.Bool `json:"allow-context,omitzero" doc:"Allow the authors and assignees of the triggering item, and the target's author. Default: true."`
	Allowed       List        `json:"allowed,omitempty" doc:"Users, bots and org/teams that are always allowed."`
	AllowedTeams  List        `json:"allowed-teams,omitempty" doc:"Teams whose members are allowed. The token must be able to read them."`
	Max           decode.Int  `json:"max,omitzero" aw:"min=0" doc:"Most people to notify in one request. Default: 50."`
}

// Render replaces each {name} in a template, once, by its value. Unknown names stay as they are.
func Render(template string, values map[string]string) string {
	var pairs []string
	for name, value := range values {
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}
