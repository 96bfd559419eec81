package outputs

import (
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/permission"
)

// reportTraits are those of an output that only tells of the run, perhaps in an issue.
func reportTraits(limit int, posts bool) traits {
	if posts {
		return traits{max: limit, report: true, scopes: permission.Writes(permission.Issues)}
	}
	return traits{max: limit, report: true}
}

// Noop is the settings of noop.
type Noop struct {
	Common
	ReportAsIssue decode.Bool `json:"report-as-issue,omitzero" doc:"Note a run that did nothing else in a standing issue. Default: true where noop is written out."`
}

func (o *Noop) traits(*Config) traits { return reportTraits(1, o.ReportAsIssue.Maybe(true)) }

// Complaint holds the keys of the outputs that tell what kept the agent from its task.
type Complaint struct {
	Common
	CreateIssue     decode.Bool `json:"create-issue,omitzero" doc:"Keep these reports in an issue of their own. Default: only for report-incomplete."`
	TitlePrefix     string      `json:"title-prefix,omitempty" doc:"Text to put before that issue's title."`
	Labels          List        `json:"labels,omitempty" doc:"Labels for that issue."`
	ReportAsFailure decode.Bool `json:"report-as-failure,omitzero" doc:"Count a report as a failure of the run. Default: true."`
}

// MissingTool is the settings of report-missing-tool.
type MissingTool struct{ Complaint }

func (o *MissingTool) traits(*Config) traits { return reportTraits(0, o.CreateIssue.Maybe(false)) }

// MissingData is the settings of report-missing-data.
type MissingData struct{ Complaint }

func (o *MissingData) traits(*Config) traits { return reportTraits(0, o.CreateIssue.Maybe(false)) }

// Incomplete is the settings of report-incomplete.
type Incomplete struct{ Complaint }

func (o *Incomplete) traits(*Config) traits { return reportTraits(0, o.CreateIssue.Maybe(true)) }

type noopArgs struct {
	Message prose `json:"message" also:"reason summary details text note status" aw:"required" doc:"What you looked at, and why nothing needs doing."`
}

func (o *Noop) tools() []*tool {
	return define[noopArgs](tool{about: "Say that the task is done and needs no other output."}, nil, nil)
}

type missingToolArgs struct {
	Tool         headline `json:"tool" doc:"What is missing or refused."`
	Reason       prose    `json:"reason" aw:"required" doc:"What you needed it for."`
	Alternatives prose    `json:"alternatives" doc:"What else could serve."`
}

func (o *MissingTool) tools() []*tool {
	return define[missingToolArgs](tool{name: "missing_tool", about: "Report a tool or a permission that the task needs and you lack."}, nil, nil)
}

type missingDataArgs struct {
	DataType     headline `json:"data_type" doc:"What is missing."`
	Reason       prose    `json:"reason" doc:"What you needed it for."`
	Context      prose    `json:"context" doc:"Where you looked."`
	Alternatives prose    `json:"alternatives" doc:"What else could serve."`
}

func (o *MissingData) tools() []*tool {
	return define[missingDataArgs](tool{name: "missing_data", about: "Report data that the task needs and you cannot get. This is better than a guess."}, nil, nil)
}

type incompleteArgs struct {
	Reason  prose `json:"reason" aw:"required" doc:"What stopped you."`
	Details prose `json:"details" doc:"Errors, and what you tried."`
}

func (o *Incomplete) tools() []*tool {
	return define[incompleteArgs](tool{about: "Report that a fault kept you from finishing the task. The run then counts as failed."}, nil, nil)
}
