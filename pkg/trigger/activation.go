package trigger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
)

// Activation is the plan section "activation": what happens once a run has passed the gate.
type Activation struct {
	// StaleCheck is "false", "full", or empty for a check of the frontmatter.
	StaleCheck string   `json:"stale-check,omitempty"`
	Commands   []string `json:"commands,omitempty"`
	// Labels are the label commands, which are removed unless KeepLabel is set.
	Labels    []string `json:"labels,omitempty"`
	KeepLabel bool     `json:"keep-label,omitempty"`
	// Reaction is added to the subjects in ReactTo, and a status comment to those in CommentOn.
	Reaction  string    `json:"reaction,omitempty"`
	ReactTo   []Subject `json:"react-to,omitempty"`
	CommentOn []Subject `json:"comment-on,omitempty"`
	// LockOn lists the events on which the issue is locked while the agent works.
	LockOn []string `json:"lock-on,omitempty"`
}

// Subject is the kind of thing that an event is about, named like the scope that it takes to change it.
type Subject string

// The subjects.
const (
	Issue       Subject = permission.Issues
	PullRequest Subject = permission.PullRequests
	Discussion  Subject = permission.Discussions
)

// Noun names the subject in words, as in "pull request".
func (s Subject) Noun() string {
	return strings.ReplaceAll(strings.TrimSuffix(string(s), "s"), "-", " ")
}

// ItemType names the subject as aw_context does.
func (s Subject) ItemType() string { return strings.ReplaceAll(s.Noun(), " ", "_") }

func subjectsOf(event string) []Subject {
	switch event {
	case "issues":
		return []Subject{Issue}
	case "issue_comment":
		return []Subject{Issue, PullRequest}
	case "pull_request", "pull_request_target", "pull_request_review_comment":
		return []Subject{PullRequest}
	case "discussion", "discussion_comment":
		return []Subject{Discussion}
	}
	return nil
}

func subjects(listeners []listener, kinds ...kind) []Subject {
	var all []Subject
	for _, l := range listeners {
		if slices.Contains(kinds, l.kind) {
			all = append(all, l.subjects...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func writes(subjects []Subject) permission.Set {
	set := permission.Set{}
	for _, subject := range subjects {
		set[string(subject)] = permission.Write
	}
	return set
}

// Targets leaves some subjects out.
type Targets struct {
	decode.Origin
	Issues       *bool `yaml:"issues" doc:"Include issues. Default: true."`
	PullRequests *bool `yaml:"pull-requests" doc:"Include pull requests. Default: true."`
	Discussions  *bool `yaml:"discussions" doc:"Include discussions. Default: true."`
}

// Check implements [decode.Checker].
func (t *Targets) Check(diags *diag.List) {
	if len(t.among([]Subject{Issue, PullRequest, Discussion})) == 0 {
		diags.Errorf(t.At(), "issues, pull-requests and discussions are all turned off").Fix(`turn one on, or write "reaction: none" or "status-comment: false"`)
	}
}

func (t *Targets) among(all []Subject) []Subject {
	wanted := map[Subject]*bool{Issue: t.Issues, PullRequest: t.PullRequests, Discussion: t.Discussions}
	return slices.DeleteFunc(slices.Clone(all), func(s Subject) bool { return wanted[s] != nil && !*wanted[s] })
}

// Reaction is "reaction".
type Reaction struct {
	Targets
	Type string `yaml:"type" aw:"short,enum=+1|1|-1|laugh|confused|heart|hooray|rocket|eyes|none" doc:"The reaction. Default: eyes."`
}

// StatusComment is "status-comment".
type StatusComment struct {
	decode.Switch
	Targets
}

func (o *On) activation(id string) *Activation {
	a, k := &Activation{}, &o.keys
	if k.StaleCheck != "true" {
		a.StaleCheck = k.StaleCheck
	}
	if k.SlashCommand != nil {
		a.Commands = orID(k.SlashCommand.Names, id)
	}
	if command := k.LabelCommand; command != nil {
		a.Labels = orID(slices.Concat(command.Name, command.Names), id)
		a.KeepLabel = command.Remove != nil && !*command.Remove
	}
	for _, e := range o.events {
		if e.Lock {
			a.LockOn = append(a.LockOn, e.name)
		}
	}
	return a
}

func orID(names []string, id string) []string {
	if len(names) == 0 {
		return []string{id}
	}
	return names
}

// feedback settles what the run does to the item that started it, and the scopes that this takes.
func (o *On) feedback(r *Resolved, listeners []listener) {
	a, reaction, comment := r.Activation, o.keys.Reaction, o.keys.StatusComment
	if a.Commands != nil || a.Labels != nil {
		reaction, comment = cmp.Or(reaction, &Reaction{}), cmp.Or(comment, &StatusComment{})
	}
	all := subjects(listeners, declared, slash, label)
	if reaction != nil && reaction.Type != "none" {
		a.ReactTo = reaction.among(all)
	}
	if comment != nil && !comment.Off {
		a.CommentOn = comment.among(all)
	}
	var alsoIssues, removal permission.Set
	if len(a.ReactTo) > 0 {
		if a.Reaction = cmp.Or(reaction.Type, "eyes"); a.Reaction == "1" {
			a.Reaction = "+1" // YAML tools drop the sign.
		}
	}
	if slices.Contains(a.ReactTo, PullRequest) {
		alsoIssues = permission.Writes(permission.Issues) // GitHub files all reactions under the issues scope.
	}
	if !a.KeepLabel {
		removal = writes(subjects(listeners, label))
	}
	r.ConclusionPermissions = writes(a.CommentOn)
	if a.LockOn != nil {
		r.ConclusionPermissions[permission.Issues] = permission.Write
	}
	r.ActivationPermissions = permission.Union(permission.Reads(permission.Contents), r.ConclusionPermissions, writes(a.ReactTo), alsoIssues, removal)
}
