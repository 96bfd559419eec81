package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/tools"
)

type (
	issue  = githubtest.Issue
	object = githubtest.Object
)

// world is a fake GitHub in which each item's body is "<name>", so that a test can tell what an answer gives away.
type world struct {
	*githubtest.Server
	t          *testing.T
	home, fork *githubtest.Repo
	client     *http.Client
	withheld   []Withheld
}

func newWorld(t *testing.T, settings tools.Guard) *world {
	w := &world{Server: githubtest.New(t), t: t}
	w.ServeGraph(nil)
	w.home, w.fork = w.AddRepo("acme/app"), w.AddRepo("stranger/app")
	w.home.Roles["owner"], w.home.Roles["hidden"] = "admin", "write"
	add := func(repo *githubtest.Repo, name, login, association string, pull *githubtest.Pull, labels ...string) *issue {
		it := issue{Title: "t", Body: "<" + name + ">", User: githubtest.NewUser(login), Association: association, Pull: pull}
		for _, label := range labels {
			it.Labels = append(it.Labels, githubtest.Label{Name: label})
		}
		return repo.AddIssue(it)
	}
	first := add(w.home, "member", "owner", "OWNER", nil)
	w.home.AddComment(first, "owner", "<member-comment>")
	w.home.AddComment(first, "stranger", "<stranger-comment>")
	add(w.home, "stranger", "stranger", "NONE", nil)
	add(w.home, "contributor", "helper", "CONTRIBUTOR", nil)
	add(w.home, "labelled", "stranger", "NONE", nil, "Safe")
	add(w.home, "hidden", "hidden", "NONE", nil)
	add(w.home, "actions", "github-actions[bot]", "NONE", nil)
	add(w.home, "lookalike", "dependabot", "NONE", nil)
	add(w.home, "fork", "stranger", "NONE", &githubtest.Pull{Head: "x", Fork: w.fork})
	add(w.home, "merged", "stranger", "NONE", &githubtest.Pull{Head: "x", Fork: w.fork, Merged: true})
	add(w.home, "branch", "renovate[bot]", "NONE", &githubtest.Pull{Head: "x"})
	private := w.AddRepo("acme/secret")
	private.Private = true
	add(private, "private", "owner", "NONE", nil)
	add(w.AddRepo("other/lib"), "other", "someone", "MEMBER", nil)
	g := New(settings, "acme/app", w.Client(), func(_ context.Context, what Withheld) { w.withheld = append(w.withheld, what) })
	w.client = &http.Client{Transport: g.Transport(http.DefaultTransport)}
	return w
}

func (w *world) do(method, path, body string, header ...string) (int, string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+githubtest.Token)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := w.client.Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(data))
}

func (w *world) get(path string) string {
	w.t.Helper()
	_, text := w.do(http.MethodGet, path, "")
	return text
}

func (w *world) query(text string) string {
	w.t.Helper()
	body, _ := json.Marshal(graphQLRequest{Query: text})
	_, answer := w.do(http.MethodPost, "/graphql", string(body))
	return answer
}

// seen returns the names of the items in answers, sorted.
func seen(answers ...string) string {
	var names []string
	for _, match := range regexp.MustCompile(`<([a-z-]+)>`).FindAllStringSubmatch(strings.Join(answers, ""), -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

const everything = `{ search(type: ISSUE, query: "t", first: 50) { nodes { ... on Issue { body comments(first: 9) { nodes { body } } } ... on PullRequest { body } } } }`

func TestRESTAndGraphQLShowTheSameContent(t *testing.T) {
	const approved = "actions branch hidden member member-comment merged other"
	for name, test := range map[string]struct {
		settings    tools.Guard
		privateHome bool
		want        string
	}{
		"public default":  {want: approved},
		"private default": {privateHome: true, want: "actions branch contributor fork hidden labelled lookalike member member-comment merged other private stranger stranger-comment"},
		"unapproved":      {settings: tools.Guard{MinIntegrity: "unapproved"}, want: "actions branch contributor hidden member member-comment merged other"},
		"merged":          {settings: tools.Guard{MinIntegrity: "merged"}, want: "merged"},
		"unknown level":   {settings: tools.Guard{MinIntegrity: "aproved"}, want: "merged"},
		"blocked":         {settings: tools.Guard{MinIntegrity: "none", BlockedUsers: tools.List{"Stranger", "renovate"}, TrustedUsers: tools.List{"stranger"}}, want: "actions contributor hidden lookalike member member-comment other"},
		"trusted":         {settings: tools.Guard{TrustedUsers: tools.List{"HELPER"}}, want: "actions branch contributor hidden member member-comment merged other"},
		"approval label":  {settings: tools.Guard{ApprovalLabels: tools.List{"safe"}}, want: "actions branch hidden labelled member member-comment merged other"},
		"refusal wins":    {settings: tools.Guard{ApprovalLabels: tools.List{"safe"}, RefusalLabels: tools.List{"safe"}}, want: approved},
		"private allowed": {settings: tools.Guard{PrivateToPublic: []string{"allow"}}, want: approved + " private"},
		"one owner":       {settings: tools.Guard{AllowedRepos: tools.List{"OTHER/*"}}, want: "other"},
		"prefix":          {settings: tools.Guard{AllowedRepos: tools.List{"acme/sec*"}}, privateHome: true, want: "private"},
		"public only":     {settings: tools.Guard{AllowedRepos: tools.List{"public"}}, privateHome: true, want: "other"},
		"empty list":      {settings: tools.Guard{AllowedRepos: tools.List{}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, test.settings)
			w.home.Private = test.privateHome
			rest := []string{w.get("/search/issues?q=t"), w.get("/repos/acme/app/issues/1/comments"), w.get("/repos/acme/app/pulls"), w.get("/repos/acme/secret/issues")}
			if got := seen(rest...); got != test.want {
				t.Errorf("REST shows    %q\nwant          %q", got, test.want)
			}
			if answer := w.query(everything); seen(answer) != test.want || strings.Contains(answer, prefix) {
				t.Errorf("GraphQL shows %q\nwant          %q\n%s", seen(answer), test.want, answer)
			}
		})
	}
}

func TestOnlyReadsPass(t *testing.T) {
	w := newWorld(t, tools.Guard{MinIntegrity: "none", PrivateToPublic: []string{"allow"}})
	const mutation = `mutation B { addStar(input: {starrableId: \"1\"}) { clientMutationId } }`
	for _, request := range [][3]string{
		{"POST", "/repos/acme/app/issues", `{"title":"x"}`},
		{"PATCH", "/repos/acme/app/issues/1", `{"title":"x"}`},
		{"DELETE", "/repos/acme/app/issues/1/lock"},
		{"POST", "/graphql", `{"query":"` + mutation + `"}`},
		{"POST", "/graphql", `{"query":"# query\n` + mutation + `"}`},
		{"POST", "/graphql", `{"query":"query A { viewer { login } } ` + mutation + `","operationName":"B"}`},
		{"POST", "/graphql", `[{"query":"` + mutation + `"}]`},
		{"POST", "/graphql/", `{"query":"` + mutation + `"}`},
		{"GET", "/graphql?query=x"},
		{"GET", "/repos/acme/app/contents/../issues"},
	} {
		if status, text := w.do(request[0], request[1], request[2]); status != http.StatusForbidden {
			t.Errorf("%v: %d %s", request, status, text)
		}
	}
	// What is sent is what was checked, whichever of two keys a parser prefers.
	w.do("POST", "/graphql", `{"query":"`+mutation+`","query":"query { viewer { login } }"}`)
	w.do("GET", "/repos/acme/app/issues/1", "", "X-HTTP-Method-Override", "DELETE")
	for _, request := range w.Requests("") {
		if strings.Contains(request.Body, "mutation") || request.Header.Get("X-HTTP-Method-Override") != "" {
			t.Errorf("GitHub received %s %s", request, request.Body)
		}
	}
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("GitHub received %v", writes)
	}
}

func TestAnswersWithoutAnAuthorFollowTheirItem(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	leak := func(c *githubtest.Call) githubtest.Answer {
		c.Reply.Set("Content-Type", "text/plain")
		return githubtest.OK([]byte("<leak>"))
	}
	for _, route := range []string{"/pulls/{number}/files", "/issues/{number}/timeline", "/contents/{path...}", "/issues/comments"} {
		w.Handle("GET /repos/{owner}/{repo}"+route, "", leak)
	}
	for path, shown := range map[string]bool{
		"/repos/acme/app/pulls/8/files": false, "/repos/acme/app/pulls/9/files": true, "/repos/ACME/app/pulls%2F8/files": false,
		"/repos/acme/app/issues/2/timeline": false, "/repos/acme/app/issues/1/timeline": true,
		"/repos/acme/app/contents/a?ref=refs/pull/8/head": false, "/repos/acme/app/contents/a?ref=main": true,
		"/repos/acme/secret/contents/a": false, "/repos/acme/app/contents/../../secret/contents/a": false, "/repos//acme/secret/contents/a": false,
		"/repos/acme/app/issues/comments": false,
	} {
		if status, text := w.do("GET", path, ""); (seen(text) == "leak") != shown || !shown && status != http.StatusForbidden {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
}

func TestCopiesOfATitleAreWithheld(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	w.Unchecked = true
	run := func(event, name string, head *githubtest.Repo) object {
		text := "<" + name + ">"
		return object{"event": event, "name": text, "display_title": text, "repository": w.home.JSON(), "head_repository": head.JSON()}
	}
	fromFork := run("pull_request_target", "fork", w.fork)
	fromFork["head_commit"], fromFork["head_branch"] = object{"message": "<fork>"}, "<fork>"
	runs := []object{run("issues", "issue", w.home), run("push", "push", w.home), run("pull_request", "branch", w.home), fromFork}
	for _, path := range []string{"/runs", "/runs/1", "/runs/1/attempts/2", "/workflows/a.yml/runs"} {
		w.Handle("GET /repos/acme/app/actions"+path, "", func(*githubtest.Call) githubtest.Answer { return githubtest.OK(object{"workflow_runs": runs}) })
		if answer := w.get("/repos/acme/app/actions" + path); seen(answer) != "branch push" || strings.Count(answer, `"event"`) != len(runs) {
			t.Errorf("%s: %s", path, answer)
		}
	}
	w.Handle("GET /notifications", "", func(*githubtest.Call) githubtest.Answer {
		about := func(kind, name, path string) object {
			return object{"repository": w.home.JSON(), "subject": object{"type": kind, "title": "<" + name + ">", "url": w.URL + "/repos/acme/app" + path}}
		}
		return githubtest.OK([]object{about("Issue", "member", "/issues/1"), about("Issue", "stranger", "/issues/2"), about("Discussion", "unknown", ""), about("Release", "release", "/releases/1")})
	})
	if got := seen(w.get("/notifications")); got != "member release" {
		t.Errorf("notifications show %q", got)
	}
}

func TestLaterPagesNameTheRepositoryByID(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	w.Unchecked = true // GitHub's description leaves these paths out, though its Link headers use them.
	repos := map[string]*githubtest.Repo{"1": w.home, "2": w.Repo("acme/secret")}
	w.Handle("GET /repositories/{id}", "", func(c *githubtest.Call) githubtest.Answer { return githubtest.OK(repos[c.Param("id")].JSON()) })
	w.Handle("GET /repositories/{id}/issues", "", func(c *githubtest.Call) githubtest.Answer { return githubtest.OK(repos[c.Param("id")].Issues[:1]) })
	if got := seen(w.get("/repositories/1/issues"), w.get("/repositories/2/issues")); got != "member" {
		t.Errorf("shown: %q", got)
	}
}

func TestAnEventGoesWithItsItem(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	w.Handle("GET /repos/{owner}/{repo}/issues/events", "", func(c *githubtest.Call) githubtest.Answer {
		return githubtest.OK([]object{{"rename": object{"to": "<kept>"}, "issue": c.Repo.Issue(1)}, {"rename": object{"to": "<leak>"}, "issue": c.Repo.Issue(2)}})
	})
	if got := seen(w.get("/repos/acme/app/issues/events")); got != "kept member" {
		t.Errorf("shown: %q", got)
	}
}

func TestMergedKeepsFilesToTheDefaultBranch(t *testing.T) {
	w := newWorld(t, tools.Guard{MinIntegrity: "merged"})
	w.Handle("GET /repos/{owner}/{repo}/compare/{range...}", "", func(c *githubtest.Call) githubtest.Answer {
		return githubtest.OK(object{"status": map[string]string{"main...v1": "behind", "main...topic": "ahead"}[c.Param("range")]})
	})
	w.Handle("GET /repos/{owner}/{repo}/contents/a", "", func(*githubtest.Call) githubtest.Answer { return githubtest.OK([]byte("<file>")) })
	for ref, want := range map[string]string{"main": "file", "v1": "file", "topic": ""} {
		if got := seen(w.get("/repos/acme/app/contents/a?ref=" + ref)); got != want {
			t.Errorf("%s shows %q", ref, got)
		}
	}
}

func TestQueriesCannotHideOrForgeTheEvidence(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	const repo = `repository(owner: "acme", name: "app")`
	for _, text := range []string{
		`{ ` + repo + ` { x: issue(number: 2) { authorAssociation: title author: body } } }`,
		`{ ` + repo + ` { issue(number: 2) { ...F } } } fragment F on Comment { body }`,
		`{ ` + repo + ` { ...R issue(number: 2) { number } } } fragment R on Repository { issue(number: 2) { body } }`,
		`{ ` + repo + ` { issue(number: 2) { body _aw_Issue_authorAssociation: title } } }`,
		`{ node(id: "` + w.home.Issue(2).NodeID + `") { ... on Comment { body } } }`,
		`{ node(id: "` + w.Repo("acme/secret").Issue(1).NodeID + `") { ... on Issue { body } } }`,
		`{ repository(owner: "acme", name: "secret") { issues(first: 5) { nodes { body } } } }`,
	} {
		if answer := w.query(text); seen(answer) != "" || !strings.Contains(answer, "gh-aw") {
			t.Errorf("%s\n%s", text, answer)
		}
	}
	edges := w.query(`{ ` + repo + ` { issues(first: 9) { edges { node { body } } } } }`)
	if seen(edges) != "actions hidden member" || strings.Contains(edges, "null") || strings.Contains(edges, "errors") {
		t.Error(edges)
	}
}

func TestARepeatedQueryIsSentOnce(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	first, sent := w.query(everything), len(w.Requests("POST"))
	if again := w.query(everything); again != first || sent != 2 || len(w.Requests("POST")) != 3 {
		t.Errorf("sent %d, then %d in all", sent, len(w.Requests("POST")))
	}
}

func TestReactions(t *testing.T) {
	w := newWorld(t, tools.Guard{EndorsementReactions: []string{"HEART"}, DisapprovalReactions: []string{"CONFUSED"}})
	reactions := map[string][]string{"<stranger>": {"HEART", "owner"}, "<labelled>": {"HEART", "stranger"}, "<member>": {"HEART", "owner", "CONFUSED", "hidden"}}
	w.ServeGraph(func(node object) {
		var list []object
		for pair := range slices.Chunk(reactions[fmt.Sprint(node["body"])], 2) {
			list = append(list, object{"content": pair[0], "user": object{"login": pair[1]}})
		}
		node["reactions"] = githubtest.Connection(list...)
	})
	const want = "actions branch hidden merged other stranger"
	if rest, graph := seen(w.get("/search/issues?q=t"), w.get("/repos/acme/app/pulls")), seen(w.query(everything)); rest != want || graph != want {
		t.Errorf("REST shows %q and GraphQL %q", rest, graph)
	}
}

func TestAFailedLookupShowsNothing(t *testing.T) {
	for _, match := range []string{"GET /repos/acme/app", "GET /repos/other/lib"} {
		w := newWorld(t, tools.Guard{})
		w.Fail(githubtest.Fault{Match: match, Status: http.StatusInternalServerError})
		if status, text := w.do("GET", "/search/issues?q=t", ""); status != http.StatusInternalServerError || seen(text) != "" {
			t.Errorf("%s: %d %s", match, status, text)
		}
	}
}

func TestATokenThatCannotSeeAPrivateHomeStillReadsOthers(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	w.Fail(githubtest.Fault{Match: "GET /repos/acme/app", Status: http.StatusNotFound})
	if got := seen(w.get("/repos/acme/secret/issues")); got != "private" {
		t.Errorf("shown: %q", got)
	}
}

// The fake holds each query against GitHub's published schema.
func TestTheEvidenceForEveryTypeIsValid(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	j := &judge{Guard: &Guard{settings: tools.Guard{ApprovalLabels: tools.List{"a"}, EndorsementReactions: []string{"HEART"}}}, policy: policy{publicOnly: true}}
	var sightings []sighting
	for kind := range strings.FieldsSeq(`Repository Issue Discussion PullRequest IssueComment CommitComment PullRequestReview PullRequestReviewComment
		DiscussionComment GistComment Blob CheckRun CheckSuite Commit Deployment DiscussionCategory Label Milestone PullRequestReviewThread
		Ref Release RepositoryVulnerabilityAlert Tag Tree`) {
		sightings = append(sightings, sighting{0, kind})
	}
	q, _ := parseQuery(`{ node(id: "x") { id } }`)
	if err := errors.Join(q.annotate(sightings, j.evidence), w.Client().GraphQL(t.Context(), q.String(), nil, nil)); err != nil {
		t.Error(err)
	}
}

func TestWithheldContentIsReportedWithoutItsText(t *testing.T) {
	w := newWorld(t, tools.Guard{})
	status, text := w.do("GET", "/repos/acme/app/issues/2", "")
	want := Withheld{
		What: "acme/app#2", Reason: "its integrity is none, and tools.github.min-integrity asks for approved",
		Author: "stranger", Association: "NONE", URL: w.home.Issue(2).HTMLURL, Number: "2",
	}
	if status != http.StatusForbidden || !strings.Contains(text, want.Reason) || !slices.Equal(w.withheld, []Withheld{want}) {
		t.Errorf("%d %s %+v", status, text, w.withheld)
	}
}

// Whatever way a query takes through the graph, and whatever it calls its fields, it finds only approved content.
func TestRandomQueriesFindNothingUnapproved(t *testing.T) {
	w, random := newWorld(t, tools.Guard{}), rand.New(rand.NewPCG(1, 2))
	var inIssue, inRepository func(depth int) string
	alias := func() string { return fmt.Sprintf("a%d: ", random.Uint32()) }
	inIssue = func(depth int) string {
		choices := []func() string{
			func() string {
				return alias() + "comments(first: 9) { edges { " + alias() + "node { ... on Comment { body } } } }"
			},
			func() string { return alias() + "repository { " + inRepository(depth-1) + " }" },
			func() string { return "... on Node { ... on Issue { " + inIssue(depth-1) + " } }" },
		}
		if depth <= 0 {
			return "body"
		}
		return alias() + "body " + choices[random.IntN(len(choices))]()
	}
	inRepository = func(depth int) string {
		if random.IntN(2) == 0 {
			return alias() + "issues(first: 9) { nodes { " + inIssue(depth) + " } }"
		}
		return fmt.Sprintf("%sissueOrPullRequest(number: %d) { ... on PullRequest { body } ... on Issue { %s } }", alias(), 1+random.IntN(10), inIssue(depth))
	}
	var answers []string
	for range 60 {
		answers = append(answers, w.query(`{ repository(owner: "acme", name: "app") { `+inRepository(3)+" } }"))
	}
	if got := seen(answers...); got != "actions branch hidden member member-comment merged" {
		t.Errorf("shown: %q", got)
	}
}

// What is sent must parse as the same kind of document as what was checked.
func FuzzQuery(f *testing.F) {
	f.Add(everything)
	f.Add(`query Q($a: [Int!] = [1]) @d { a(b: """x \""" y""", c: {d: "\u00e9 } mutation {"}) { ...F @skip(if: true) } } fragment F on T { b }`)
	f.Fuzz(func(t *testing.T, text string) {
		q, err := parseQuery(text)
		if err != nil || q.writes() || len(q.document.Operations) == 0 {
			return
		}
		again, err := parseQuery(q.String())
		if err == nil && (again.writes() || len(again.places) != len(q.places) || len(again.document.Operations) != len(q.document.Operations)) {
			t.Fatalf("%q became %q", text, q)
		}
	})
}
