// Package trigger reads a workflow's "on" key: the events that start it, and the checks that a run must pass.
package trigger

import (
	"reflect"
	"slices"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// On is the value of "on".
type On struct {
	keys   keys
	events []*event
	pos    diag.Pos
}

// keys are the keys of "on" that are not events of GitHub's.
type keys struct {
	decode.Origin
	credential.Source
	SlashCommand *slashCommand `yaml:"slash_command" doc:"Run when a comment or description starts with /name."`
	LabelCommand *labelCommand `yaml:"label_command" doc:"Run when a label is added, and remove it."`
	Labels       []string      `yaml:"labels" doc:"Ignore label events about any other label."`

	Roles                  []string            `yaml:"roles" aw:"enum=admin|maintainer|maintain|write|triage|read|all" doc:"Repository roles that may start a run. Default: admin, maintainer, write."`
	Bots                   []string            `yaml:"bots" doc:"Bots that may start a run without a role."`
	SkipRoles              []string            `yaml:"skip-roles" aw:"enum=admin|maintainer|maintain|write|triage|read" doc:"Repository roles whose events are ignored."`
	SkipBots               []string            `yaml:"skip-bots" doc:"Accounts whose events are ignored."`
	SkipAuthorAssociations map[string][]string `yaml:"skip-author-associations" doc:"For each event, the author associations to ignore."`
	AllowEditedComment     bool                `yaml:"allow-bot-authored-trigger-comment" doc:"Run when someone edits a comment that another account wrote."`

	StopAfter          string        `yaml:"stop-after" doc:"Stop running at a date, or a time after compiling such as +30d."`
	Cooldown           string        `yaml:"cooldown" doc:"Least time between the end of one agent run and the next, such as 4h."`
	SkipIfMatch        *Match        `yaml:"skip-if-match" doc:"Skip the run when a search finds issues or pull requests."`
	SkipIfNoMatch      *NoMatch      `yaml:"skip-if-no-match" doc:"Skip the run when a search finds too few issues or pull requests."`
	SkipIfCheckFailing *CheckFailing `yaml:"skip-if-check-failing" doc:"Skip the run when a check on the branch is failing."`

	Reaction       *Reaction      `yaml:"reaction" doc:"Reaction to add to what started the run."`
	StatusComment  *StatusComment `yaml:"status-comment" doc:"Post a comment that links to the run, and update it at the end."`
	StaleCheck     string         `yaml:"stale-check" aw:"enum=true|false|full" doc:"Fail when the lock is older than its frontmatter; full compares the body too."`
	ManualApproval string         `yaml:"manual-approval" doc:"Environment whose reviewers must approve each run."`

	Steps                *tree.Node     `yaml:"steps" doc:"Steps to run after the built-in checks, in the pre_activation job."`
	Needs                []string       `yaml:"needs" doc:"Custom jobs that must finish before the checks."`
	Permissions          permission.Set `yaml:"permissions" doc:"Scopes for on.steps."`
	RestoreMemory        bool           `yaml:"restore-memory" doc:"Fill the memories' folders before on.steps. Nothing is saved."`
	Gateway              *tree.Node     `yaml:"gateway-dispatch" aw:"unsupported=error" doc:"Name GitHub's own events, or have the other service send a repository_dispatch."`
	Admission            *tree.Node     `yaml:"admission" aw:"unsupported=error" doc:"Use manual-approval, or a job under on.needs."`
	ReportBlockedVersion bool           `yaml:"report-blocked-version" aw:"unsupported=warn" doc:"Remove it: the runtime consults no list of blocked versions."`
}

// ImportSafe reports whether a shared fragment may set a key of "on".
func ImportSafe(key string) bool {
	return slices.Contains([]string{"skip-if-match", "skip-if-no-match", "skip-roles", "skip-bots", "bots", "github-token", "github-app"}, key)
}

// IsTrigger reports whether the value of "on" makes its file a workflow rather than a shared fragment.
func IsTrigger(on *tree.Node) bool {
	if on.Is(tree.MapKind) && len(on.Fields) > 0 {
		return slices.ContainsFunc(on.Fields, func(f tree.Field) bool { return !ImportSafe(f.Key) })
	}
	return on != nil
}

// DecodeNode implements [decode.Custom].
func (o *On) DecodeNode(d *decode.Decoder, n *tree.Node) {
	o.pos = n.At()
	n = Expand(n, d.List)
	own, names := tree.Map().Placed(o.pos), decode.Keys(reflect.TypeFor[keys]())
	for _, field := range n.Entries() {
		switch {
		case slices.Contains(names, field.Key):
			own.Fields = append(own.Fields, field)
		case isEvent(field.Key):
			o.events = append(o.events, decodeEvent(d.Under(field), field))
		default:
			d.Unknown(field, append(eventNames(), names...))
		}
	}
	d.Decode(own, &o.keys)
}

// Shapes implements [decode.Shaped].
func (On) Shapes() []any {
	fields := []reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[keys]()) {
		if !field.Anonymous && field.IsExported() {
			fields = append(fields, reflect.StructField{Name: field.Name, Type: field.Type, Tag: field.Tag})
		}
	}
	for _, name := range eventNames() {
		shape := reflect.TypeFor[*filters]()
		if name == "schedule" {
			shape = reflect.TypeFor[[]timer]()
		}
		fields = append(fields, reflect.StructField{Name: "On_" + name, Type: shape,
			Tag: reflect.StructTag(`yaml:"` + name + `" doc:"Run on GitHub's ` + name + ` event."`)})
	}
	return []any{"", []string{}, reflect.Zero(reflect.StructOf(fields)).Interface()}
}

func (o *On) event(name string) *event {
	for _, e := range o.events {
		if e.name == name {
			return e
		}
	}
	return nil
}
