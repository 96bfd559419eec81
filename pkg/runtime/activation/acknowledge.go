package activation

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/runtime/status"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// acknowledge changes the triggering item. Only the lock is worth failing for: the token of a fork's pull request cannot write at all.
func (a *activator) acknowledge(ctx context.Context) error {
	e := a.event
	if e.Item == nil || a.job.Workflow.DryRun {
		return nil
	}
	try := func(what string, wanted bool, do func(context.Context) error) {
		if !wanted {
			return
		}
		if err := do(ctx); err != nil {
			a.job.Warnf("could not %s: %v", what, err)
		}
	}
	try("add the reaction", slices.Contains(a.ReactTo, e.Subject) && e.Name != "pull_request_review", a.react)
	try("remove the label", a.outputs["label_command"] != "" && !a.KeepLabel, a.removeLabel)
	try("post the status comment", slices.Contains(a.CommentOn, e.Subject), a.comment)
	if e.Subject != trigger.Issue || !slices.Contains(a.LockOn, e.Name) {
		return nil
	}
	locked, err := status.Lock(ctx, a.client, e)
	if a.outputs["issue_locked"] = fmt.Sprint(locked); err != nil {
		return fmt.Errorf("locking issue %d: %w", e.Number, err)
	}
	return nil
}

func (a *activator) react(ctx context.Context) error {
	e := a.event
	path := e.Repo.Path("issues", e.Number, "reactions")
	switch {
	case e.Subject == trigger.Discussion:
		content := strings.NewReplacer("+1", "THUMBS_UP", "-1", "THUMBS_DOWN").Replace(strings.ToUpper(a.Reaction))
		return a.client.GraphQL(ctx, `mutation($subjectId: ID!, $content: ReactionContent!) {
			addReaction(input: {subjectId: $subjectId, content: $content}) { clientMutationId } }`,
			map[string]string{"subjectId": cmp.Or(e.Comment, e.Item).NodeID, "content": content}, nil)
	case e.Name == "pull_request_review_comment":
		path = e.Repo.Path("pulls", "comments", e.Comment.ID, "reactions")
	case e.Comment != nil:
		path = e.Repo.Path("issues", "comments", e.Comment.ID, "reactions")
	}
	return a.client.Do(ctx, http.MethodPost, path, map[string]string{"content": a.Reaction}, nil)
}

func (a *activator) removeLabel(ctx context.Context) error {
	e := a.event
	if e.Subject == trigger.Discussion {
		return a.client.GraphQL(ctx, `mutation($labelableId: ID!, $labelId: ID!) {
			removeLabelsFromLabelable(input: {labelableId: $labelableId, labelIds: [$labelId]}) { clientMutationId } }`,
			map[string]string{"labelableId": e.Item.NodeID, "labelId": e.Payload.Get("label", "node_id").Text()}, nil)
	}
	if err := a.client.Do(ctx, http.MethodDelete, e.Repo.Path("issues", e.Number, "labels", e.Label()), nil, nil); !github.IsNotFound(err) {
		return err
	}
	return nil // An earlier attempt, or another workflow, has removed it.
}

func (a *activator) comment(ctx context.Context) error {
	about := a.event.Subject.Noun()
	if a.event.Comment != nil {
		about += " comment"
	}
	text := outputs.Render(cmp.Or(a.safe.Messages.RunStarted, "[{workflow_name}]({run_url}) is working on this {event_type}."), map[string]string{
		"workflow_name": a.job.Workflow.Name, "run_url": a.job.RunURL(), "event_type": about})
	id, url, err := status.Post(ctx, a.client, a.event, text)
	if err == nil {
		a.outputs["comment_id"], a.outputs["comment_url"], a.outputs["comment_repo"] = id, url, a.event.Repo.String()
	}
	return err
}
