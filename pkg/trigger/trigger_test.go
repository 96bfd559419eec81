package trigger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func resolve(on string, c Context) (*Resolved, diag.List) {
	var diags diag.List
	var frontmatter struct {
		On        On         `yaml:"on"`
		RateLimit *RateLimit `yaml:"user-rate-limit"`
	}
	if root := tree.Parse([]byte("on: "+on), "w.md", 1, &diags); root != nil {
		decode.Into(root, &frontmatter, &diags)
	}
	c.ID, c.RateLimit = "helper", frontmatter.RateLimit
	return frontmatter.On.Resolve(c, &diags), diags.Sorted()
}

func mustResolve(t *testing.T, on string) *Resolved {
	t.Helper()
	r, diags := resolve(on, Context{Now: time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC)})
	if diags.HasErrors() {
		t.Fatalf("on: %s: %s", on, diags[0].Message)
	}
	return r
}

func compact(value any) string {
	data, _ := json.Marshal(value)
	return strings.ReplaceAll(string(data), `"`, "")
}

func TestShorthands(t *testing.T) {
	for on, want := range map[string]string{
		"gollum":                             "{gollum:null}",
		"[push, issues]":                     "{push:null,issues:null}",
		"every 10m":                          "{schedule:[{cron:*/10 * * * *}]} manual",
		"push to main":                       "{push:{branches:[main]}} manual",
		"push tags v*":                       "{push:{tags:[v*]}} manual",
		"pull_request merged":                "{pull_request:{types:[closed]}} manual",
		"pull affecting src/**":              "{pull_request:{types:[opened,synchronize,reopened],paths:[src/**]}} manual",
		"pull_request opened affecting a/**": "{pull_request:{types:[opened],paths:[a/**]}} manual",
		"issue labeled bug, p1":              "{issues:{types:[labeled]}} manual",
		"discussion answered":                "{discussion:{types:[answered]}} manual",
		"manual with input version":          "{} manual",
		"workflow completed CI tests":        "{workflow_run:{workflows:[CI tests],types:[completed]}}",
		"comment created":                    "{issue_comment:{types:[created]}} manual",
		"release published":                  "{release:{types:[published]}} manual",
		"repository starred":                 "{watch:{types:[started]}} manual",
		"repository forked":                  "{fork:null} manual",
		"security alert":                     "{code_scanning_alert:{types:[created,reopened,fixed]}} manual",
		"api dispatch jira":                  "{repository_dispatch:{types:[jira]}}",
		"deployment failed or error":         "{deployment_status:null}",
		"label-command go":                   "{issues:{types:[labeled]},pull_request:{types:[labeled]},discussion:{types:[labeled]}} manual",
		"{schedule: [{cron: 0 9 * * 1, timezone: Asia/Tokyo}]}":           "{schedule:[{cron:0 9 * * 1,timezone:Asia/Tokyo}]} manual",
		"{issues: {types: [labeled]}, slash_command: {events: issues}}":   "{issues:{types:[labeled,opened,edited,reopened]}}",
		"{slash_command: {events: issue_comment, strategy: centralized}}": "{issue_comment:{types:[created,edited]}} manual",
	} {
		r := mustResolve(t, on)
		got := compact(r.Events.Without(dispatch))
		if r.Events.Get(dispatch, "inputs", "aw_context") != nil {
			got += " manual"
		}
		if got != want {
			t.Errorf("on: %s\n got %s\nwant %s", on, got, want)
		}
	}
}

func TestMistakesHavePlaceCauseAndRemedy(t *testing.T) {
	for on, want := range map[string]string{
		"isues":                                            `1:5 "isues" is not a trigger; did you mean "issues"?`,
		"when it rains":                                    `1:5 "when it rains" is not a trigger; name an event`,
		"issue opend":                                      `1:5 "opend" is not an activity type of issues; did you mean "opened"?`,
		"daily at 9am":                                     `1:5 "daily at 9am" is not a schedule`,
		"\n  pull_requst:":                                 `2:3 unknown key "pull_requst" under on; did you mean "pull_request"?`,
		"\n  push:\n    branch: main":                      `3:5 unknown key "branch" under on.push; did you mean "branches"?`,
		"\n  push: main":                                   `2:9 on.push must be a mapping`,
		"\n  push:\n    paths: [./src/**]":                 `3:13 the pattern "./src/**" never matches`,
		"\n  push:\n    tags: [v1, 'feat[']":               `3:16 "feat[" is not a valid pattern`,
		"{push: {paths: [a], paths-ignore: [b]}}":          `1:25 on.push has both`,
		"\n  workflow_run:\n    branches: [main]":          `2:3 on.workflow_run names no workflow`,
		"{pull_request: {forks: [acme]}}":                  `1:29 "acme" is not a fork pattern`,
		"{workflow_call: {inputs: {a: {}}}}":               `1:31 the input "a" of workflow_call needs a type`,
		"{slash_command: /go}":                             `1:21 "/go" cannot be the name of a command`,
		"{push: , roles: [owner]}":                         `1:22 "owner" is not a value of on.roles`,
		"{push: , stop-after: +99999mo99999mo}":            "1:14 stop-after cannot be \"+99999mo99999mo\": that is after the year 9999",
		"{push: , stop-after: +30m}":                       `1:14 stop-after cannot be "+30m": "m" is minutes`,
		"{push: , cooldown: 1m}":                           `1:14 "1m" is not a cooldown`,
		"{push: , github-token: ghp_x}":                    `1:28 on.github-token must be an expression`,
		"{reaction: eyes}":                                 `1:5 "on" names no event`,
		"{schedule: []}":                                   `1:6 on.schedule is empty`,
		"{push: , skip-author-associations: {push: none}}": `1:41 "push" is not an event that has an author`,
		"{issues: , status-comment: {issues: false, pull-requests: false, discussions: false}}": `1:16 issues, pull-requests and discussions are all turned off`,
	} {
		_, diags := resolve(on, Context{})
		if len(diags) != 1 || !diags[0].Fatal || diags[0].Remedy == "" {
			t.Errorf("on: %s gave %s, want one error with a remedy", on, compact(diags))
		} else if d := diags[0]; !strings.HasPrefix(fmt.Sprintf("%d:%d %s; %s", d.Line, d.Column, d.Message, d.Remedy), want) {
			t.Errorf("on: %s\n got %d:%d %s; %s\nwant %s", on, d.Line, d.Column, d.Message, d.Remedy, want)
		}
	}
}

func TestScopesAreTheLeastThatTheEventsNeed(t *testing.T) {
	// Each is the gate's, the activation's and the conclusion's.
	for on, want := range map[string]string{
		"{schedule: daily, reaction: eyes, status-comment: true}":                       "{} {contents:read} {}",
		"{issues: , reaction: +1}":                                                      "{} {contents:read,issues:write} {}",
		"{issues: {lock-for-agent: true}}":                                              "{} {contents:read,issues:write} {issues:write}",
		"{slash_command: {events: discussion_comment}}":                                 "{} {contents:read,discussions:write} {discussions:write}",
		"{slash_command: {events: pull_request_comment}, reaction: none}":               "{} {contents:read,pull-requests:write} {pull-requests:write}",
		"{slash_command: , reaction: none, status-comment: false}":                      "{} {contents:read} {}",
		"{issue_comment: , status-comment: {pull-requests: false}}":                     "{} {contents:read,issues:write} {issues:write}",
		"{label_command: {events: issues}, reaction: none, status-comment: false}":      "{} {contents:read,issues:write} {}",
		"{label_command: {remove_label: false}, reaction: none, status-comment: false}": "{} {contents:read} {}",
		"{push: , skip-if-match: x, permissions: {checks: read}}":                       "{checks:read,issues:read,pull-requests:read} {contents:read} {}",
	} {
		r := mustResolve(t, on)
		if got := compact(r.GatePermissions.Node()) + " " + compact(r.ActivationPermissions.Node()) + " " + compact(r.ConclusionPermissions.Node()); got != want {
			t.Errorf("on: %s\n got %s\nwant %s", on, got, want)
		}
	}
}

// Runtimes must keep reading these sections as they are written here.
func TestPlanSectionsAreFrozen(t *testing.T) {
	r := mustResolve(t, `
  issues: {types: [opened], lock-for-agent: true}
  pull_request: {types: [closed], max-stack: 2}
  slash_command: {name: [a, b], strategy: centralized}
  label_command: {name: go, remove_label: false}
  roles: admin
  bots: [dependabot]
  skip-roles: read
  skip-bots: renovate
  allow-bot-authored-trigger-comment: true
  stop-after: +1mo
  cooldown: 4h
  skip-if-match: {query: x, max: 2, scope: none}
  skip-if-no-match: y
  skip-if-check-failing: {include: [a], exclude: [b], branch: main, allow-pending: true}
  reaction: {type: 1, discussions: false}
  stale-check: full
user-rate-limit: {max-runs-per-window: 3, events: issues}`)
	want := "{roles:[admin],bots:[dependabot],skip-roles:[read],skip-bots:[renovate],allow-edited-comment:true,commands:[a,b],without-command:[issues.opened]," +
		"refuse-forks:true,max-stack:{pull_request:2},stop-time:2030-02-15 12:00:00,cooldown:4h,skip-if-match:{query:x,scope:none,max:2},skip-if-no-match:{query:y}," +
		"skip-if-check-failing:{include:[a],exclude:[b],branch:main,allow-pending:true},user-rate-limit:{max-runs-per-window:3,window:60,events:[issues],ignored-roles:[admin,maintain,write]}}" +
		"{stale-check:full,commands:[a,b],labels:[go],keep-label:true,reaction:+1,react-to:[issues,pull-requests],comment-on:[discussions,issues,pull-requests],lock-on:[issues]}"
	if got := compact(r.Gate) + compact(r.Activation); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyEventsWithAnUnvouchedUserGetAGate(t *testing.T) {
	for on, want := range map[string]bool{"daily": false, "manual": false, "{issues: , roles: all}": false,
		"issues": true, "workflow_call": true, "{workflow_dispatch: , roles: admin}": true, "{slash_command: , roles: all}": true} {
		if got := mustResolve(t, on).Gate != nil; got != want {
			t.Errorf("on: %s has a gate: %v", on, got)
		}
	}
}

func TestStopTime(t *testing.T) {
	for text, want := range map[string]string{"+25h": "2030-01-16 13:00:00", "+1w1d12h30m": "2030-01-24 00:30:00", "2031-06-01": "2031-06-01 00:00:00",
		"06/02/2031": "2031-06-02 00:00:00", "25/12/2031 08:00": "2031-12-25 08:00:00", "1st August 2031": "2031-08-01 00:00:00",
		"June 2, 2031": "2031-06-02 00:00:00", "2031-06-01T10:00:00+02:00": "2031-06-01 08:00:00", "${{ vars.STOP }}": "${{ vars.STOP }}"} {
		if got := mustResolve(t, "{push: , stop-after: '"+text+"'}").StopTime; got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{"+7d": "2029-01-01 00:00:00", "2031-06-01": "2031-06-01 00:00:00", "": ""} {
		if r, _ := resolve("{push: , stop-after: '"+text+"'}", Context{PriorStopTime: "2029-01-01 00:00:00"}); r.StopTime != want {
			t.Errorf("with an earlier deadline, %q gave %q, want %q", text, r.StopTime, want)
		}
	}
}

func TestIsTrigger(t *testing.T) {
	for text, want := range map[string]bool{"x: 1": false, "on: {skip-bots: a, github-token: b}": false, "on: {skip-bots: a, push: }": true, "on: daily": true, "on: {}": true} {
		if got := IsTrigger(tree.Parse([]byte(text), "", 1, &diag.List{}).Get("on")); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func FuzzOn(f *testing.F) {
	for _, on := range []string{"issue opened labeled it's", "/go", "pull affecting a", "{pull_request: {forks: [a/*], names: x}, slash_command: , labels: y}", "{schedule: [daily, ~]}"} {
		f.Add(on)
	}
	f.Fuzz(func(t *testing.T, on string) {
		r, diags := resolve(on, Context{})
		if _, err := expr.Parse(r.Condition); !diags.HasErrors() && r.Condition != "" && len(on) < 1000 && !strings.Contains(on, `\`) && err != nil {
			t.Errorf("on: %s gave the condition %s: %v", on, r.Condition, err)
		}
	})
}
