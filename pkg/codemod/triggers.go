package codemod

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

func triggerCodemods() []Codemod {
	return []Codemod{
		spelling("command-to-slash-command-migration", "rename on.command to on.slash_command", renames("on.command", "slash_command")),
		spelling("roles-to-on-roles", "move roles to on.roles", func(r *rewrite) {
			r.each("roles", func(p path, _ *tree.Node) { r.move(p, r.underOn("roles")) })
		}),
		spelling("bots-to-on-bots", "move bots to on.bots", func(r *rewrite) {
			r.each("bots", func(p path, _ *tree.Node) { r.merge(p, r.underOn("bots")) })
		}),
		spelling("rate-limit-to-user-rate-limit", "rename rate-limit to user-rate-limit, and its limit to max-runs-per-window", func(r *rewrite) {
			r.rename("rate-limit", "user-rate-limit")
			r.rename("user-rate-limit.max-runs user-rate-limit.max", "max-runs-per-window")
		}),
		spelling("discussion-trigger-categories-lowercase", "write the types of discussion events in lower case",
			rewrites("on.discussion.types on.discussion.types.* on.discussion_comment.types on.discussion_comment.types.*", strings.ToLower)),
		change("workflow-dispatch-required-false-with-slash-command", "make dispatch inputs optional where a command starts the workflow without them", func(r *rewrite) {
			if r.root.Get("on", "slash_command") != nil || r.root.Get("on", "label_command") != nil {
				r.each("on.workflow_dispatch.inputs.*.required", func(p path, _ *tree.Node) { r.set(p, tree.Bool(false)) })
			}
		}),
		change("workflow-dispatch-aw-context-removal", "remove the dispatch input aw_context", prunes("on.workflow_dispatch.inputs.aw_context")),
		spelling("schedule-at-to-around-migration", `write "around" for "at" in daily and weekly schedules, and cron for monthly ones`, fuzzySchedules),
		change("activation-outputs-to-sanitized-step", "read the event's text from steps.sanitized.outputs in the prompt", sanitizedOutputs),
		change("workflow-run-branches-default", "limit on.workflow_run to the default branch", func(r *rewrite) {
			r.each("on.workflow_run", func(p path, n *tree.Node) {
				if n.Is(tree.MapKind) && n.Get("branches") == nil && n.Get("branches-ignore") == nil {
					r.set(p.child("branches"), tree.Strings(strings.Fields(cmp.Or(r.defaultBranch, "main master"))...))
				}
			})
		}),
		change("pull-request-target-restrict-roles", `remove "read" and "all" from the roles of a strict pull_request_target workflow`, restrictRoles),
		change("pull-request-target-checkout-false", `add "checkout: false" to a pull_request_target workflow that asks for no checkout`, func(r *rewrite) {
			r.each("on", func(_ path, on *tree.Node) {
				if hasEvent(on, "pull_request_target") && r.root.Get("checkout") == nil && !mentions(tree.List(r.root, tree.String(r.body)), "actions/checkout", "git checkout", "gh pr checkout") {
					r.set(at("checkout"), tree.Bool(false))
				}
			})
		}),
		change("pull-request-target-guided-error", `set "checkout: false", check out the pull request's base, or use pull_request`, riskyCheckouts),
	}
}

// riskyCheckouts finds a checkout of the pull request itself, which strict mode refuses and no codemod can replace.
func riskyCheckouts(r *rewrite) {
	r.each("checkout.ref checkout.*.ref", func(_ path, ref *tree.Node) {
		theirs := slices.ContainsFunc([]string{"pull_request.head", "pull_request.merge_commit_sha", "github.head_ref", "pull/"}, func(part string) bool {
			return strings.Contains(ref.Value, part)
		})
		if theirs && hasEvent(r.root.Get("on"), "pull_request_target") && !r.root.Get("strict").IsFalse() {
			r.leave("pull_request_target has secrets, and this is a pull request's code")
		}
	})
}

// underOn returns the path of a key under "on", which it first turns into a mapping where that is certain.
func (r *rewrite) underOn(key string) path {
	if on := r.root.Get("on"); on.IsScalar() || on.Is(tree.ListKind) {
		var mistakes diag.List
		events := trigger.Expand(on, &mistakes)
		// A few shorthands hold a condition, under a key that cannot be written.
		if len(mistakes) == 0 && !strings.Contains(flow(events), `"\x00`) {
			r.set(at("on"), events)
		}
	}
	return path{"on", key}
}

func hasEvent(on *tree.Node, event string) bool {
	return on.Get(event) != nil || slices.Contains(on.Texts(), event)
}

// mentions reports whether any text in a value contains one of phrases.
func mentions(n *tree.Node, phrases ...string) (found bool) {
	n.Walk(func(text *tree.Node) {
		found = found || slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text.Value, phrase) })
	})
	return found
}

func restrictRoles(r *rewrite) {
	r.each("on.roles", func(p path, n *tree.Node) {
		kept := slices.DeleteFunc(n.Texts(), func(role string) bool { return role == "read" || role == "all" })
		if !hasEvent(r.root.Get("on"), "pull_request_target") || r.root.Get("strict").IsFalse() || len(kept) == len(n.Texts()) {
			return
		}
		if len(kept) == 0 {
			kept = []string{"admin", "maintainer", "write"}
		}
		r.set(p, tree.Strings(kept...))
	})
}

func fuzzySchedules(r *rewrite) {
	r.each("on on.schedule on.schedule.* on.schedule.*.cron on.schedule.*.schedule", func(p path, n *tree.Node) {
		switch {
		case strings.HasPrefix(n.Value, "daily at "), strings.HasPrefix(n.Value, "weekly on ") && strings.Contains(n.Value, " at "):
			r.set(p, n.WithText(strings.Replace(n.Value, " at ", " around ", 1)))
		case strings.HasPrefix(n.Value, "monthly on "):
			if cron, ok := monthly(strings.TrimPrefix(n.Value, "monthly on ")); ok {
				r.set(p, n.WithText(cron))
			} else {
				r.leave("its day or time is not one that cron can express")
			}
		}
	})
}

// monthly returns the cron line for "15" or "15 at 9am".
func monthly(text string) (string, bool) {
	dayText, clock, _ := strings.Cut(text, " at ")
	day, err := strconv.Atoi(dayText)
	clock = replacing("", "0:00", "midnight", "00:00", "noon", "12:00")(strings.ToLower(clock))
	for _, layout := range []string{"15:04", "3pm", "3:04pm"} {
		if t, clockErr := time.Parse(layout, clock); err == nil && clockErr == nil && day >= 1 && day <= 31 {
			return fmt.Sprintf("%d %d %d * *", t.Minute(), t.Hour(), day), true
		}
	}
	return "", false
}

// sanitizedOutputs leaves the frontmatter alone, where jobs rightly read the activation job's outputs.
func sanitizedOutputs(r *rewrite) {
	if !strings.Contains(r.body, "needs.activation.outputs.") {
		return
	}
	r.body = regexp.MustCompile(`\bneeds\.activation\.outputs\.(text|title|body)\b($|[^-])`).ReplaceAllString(r.body, "steps.sanitized.outputs.$1$2")
}
