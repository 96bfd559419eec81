package outputs

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/ghaw/gh-aw/pkg/tree"
)

// tracker is a stand-in for another vendor's API. Each test gives it routes.
type tracker struct {
	*httptest.Server
	scene  *scene
	routes *http.ServeMux
	mu     sync.Mutex
	log    []string
	// lose makes the next write succeed without an answer.
	lose bool
}

// tracker starts a server that takes one Authorization header, and points a variable at it.
func (s *scene) tracker(variable, authorization string, env map[string]string) *tracker {
	t := &tracker{scene: s, routes: http.NewServeMux()}
	t.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r.Header.Get("Authorization") != authorization {
			http.Error(w, `{"errorMessages": ["Who are you?"]}`, http.StatusUnauthorized)
			return
		}
		t.routes.ServeHTTP(w, r)
	}))
	s.Cleanup(t.Close)
	maps.Copy(s.env, env)
	s.env[variable] = t.URL
	return t
}

// handle adds a route. Its answer is JSON, or with a leading "!" a refusal.
func (t *tracker) handle(pattern string, answer func(r *http.Request, body *tree.Node) string) {
	t.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body := &tree.Node{}
		_ = json.Unmarshal(data, body)
		text, refusal := strings.CutPrefix(answer(r, body), "!")
		writes := r.Method != http.MethodGet && !strings.HasPrefix(body.Get("query").Text(), "query") && !strings.HasSuffix(r.URL.Path, "wiql")
		switch {
		case refusal:
			w.WriteHeader(http.StatusBadRequest)
		case writes:
			t.log = append(t.log, r.Method+" "+r.URL.RequestURI()+" "+r.Header.Get("Content-Type")+" "+string(data))
			if t.lose {
				t.lose = false
				w.WriteHeader(http.StatusBadGateway)
			}
		}
		_, _ = io.WriteString(w, text)
	})
}

func (t *tracker) writes() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.log, "\n")
}

// rerun applies the requests in a second attempt, without the first one's artifact, and expects so many posts of each kind in all.
func (t *tracker) rerun(counts map[string]int) {
	t.scene.Helper()
	t.scene.env["GITHUB_RUN_ATTEMPT"] = "2"
	t.scene.must(Apply(t.scene.Context(), t.scene.job()))
	for kind, want := range counts {
		t.scene.is(strings.Count(t.writes(), kind), fmt.Sprint(want))
	}
	t.scene.is(t.scene.github.Requests(""), "[]")
}

func (s *scene) jira() *tracker {
	t := s.tracker(jiraAddress, "Basic YUBiLmM6dG9rZW4=", map[string]string{"JIRA_USER_EMAIL": "a@b.c", "JIRA_API_TOKEN": "token\n"})
	var issues, comments []string
	t.handle("POST /rest/api/3/issue", func(_ *http.Request, body *tree.Node) string {
		if body.Get("fields", "issuetype", "name").Text() != "Task" {
			return `!{"errorMessages": [], "errors": {"issuetype": "Specify a valid issue type"}}`
		}
		issues = append(issues, `{"key": "ENG-7", "fields": `+jsonText(body.Get("fields"))+`}`)
		return `{"id": "10000", "key": "ENG-7"}`
	})
	t.handle("GET /rest/api/3/search/jql", func(*http.Request, *tree.Node) string { return `{"issues": [` + strings.Join(issues, ",") + `]}` })
	t.handle("PUT /rest/api/3/issue/{key}", func(*http.Request, *tree.Node) string { return "" })
	t.handle("POST /rest/api/3/issue/{key}/comment", func(_ *http.Request, body *tree.Node) string {
		comments = append(comments, jsonText(body))
		return `{"id": "1"}`
	})
	t.handle("GET /rest/api/3/issue/{key}/comment", func(*http.Request, *tree.Node) string { return `{"comments": [` + strings.Join(comments, ",") + `]}` })
	return t
}

func TestJira(t *testing.T) {
	s := newScene(t, "jira-create-issue:\njira-update-issue:\njira-add-comment:\njira-add-label:")
	jira := s.jira()
	s.refuse("jira_create_issue", `{"project_key": "A\" OR x", "issue_type": "Task", "summary": "S"}`, "not the key")
	s.refuse("jira_add_comment", `{"issue_key": "../x", "body": "B"}`, "not the key")
	s.refuse("jira_add_comment", `{"issue_key": "ENG-1", "body": "`+strings.Repeat(`a\n`, 2000)+`"}`, "shorten it")
	s.refuse("jira_update_issue", `{"issue_key": "ENG-1"}`, "is needed")
	s.refuse("jira_add_label", `{"issue_key": "ENG-1", "label": "two words"}`, "cannot be a label")
	s.ask("jira_add_comment", `{"issue_key": "aw_new", "body": "Ask @octocat about a < b, at https://evil.example/x"}`)
	s.ask("jira_create_issue", `{"project_key": "ENG", "issue_type": "Task", "summary": "Crash", "description": "One\r\ntwo\n\n\nthree", "temporary_id": "aw_new"}`)
	s.refuse("jira_create_issue", `{"project_key": "ENG", "issue_type": "Task", "summary": "More"}`, "limit of 1")
	s.ask("jira_update_issue", `{"issue_key": "ENG-1", "summary": "See #aw_new"}`)
	s.ask("jira_add_label", `{"issue_key": "ENG-1", "label": "triaged"}`)
	jira.lose = true
	s.apply()
	s.has(jira.writes(), `{"fields":{"project":{"key":"ENG"},"issuetype":{"name":"Task"},"summary":"Crash","description":{"type":"doc","version":1,"content":[`+
		`{"type":"paragraph","content":[{"type":"text","text":"One"},{"type":"hardBreak"},{"type":"text","text":"two"}]},{"type":"paragraph","content":[{"type":"text","text":"three"}]}`,
		`"Written by Triage (`, "POST /rest/api/3/issue/ENG-7/comment", "`@octocat` about a \\u003c b", "!evil.example/x",
		`PUT /rest/api/3/issue/ENG-1 application/json {"fields":{"summary":"See `+jira.URL+`/browse/ENG-7"}}`, `{"update":{"labels":[{"add":"triaged"}]}}`)
	jira.rerun(map[string]int{"POST /rest/api/3/issue ": 1, "/comment ": 1})

	s.forge(`{"type": "jira_create_issue", "project_key": "ENG", "issue_type": "Tsak", "summary": "S"}`)
	s.fail("Jira answered 400", "issuetype: Specify a valid issue type")
}

func TestTrackerSettings(t *testing.T) {
	const request = `{"type": "jira_add_label", "issue_key": "ENG-1", "label": "x"}`
	s := newScene(t, "jira-add-label:")
	jira := s.jira()
	moved := httptest.NewServer(http.RedirectHandler(jira.URL+"/rest/api/3/issue/ENG-1", http.StatusTemporaryRedirect))
	defer moved.Close()
	s.forge(request)
	for _, c := range []struct{ name, value, want string }{
		{"JIRA_API_TOKEN", "", "JIRA_API_TOKEN is empty"},
		{"JIRA_API_TOKEN", "wrong", "Jira answered 401 to PUT /rest/api/3/issue/ENG-1: Unauthorized; Who are you?"},
		{jiraAddress, "", "JIRA_BASE_URL is empty"},
		{jiraAddress, strings.Replace(jira.URL, "//", "//me:hunter2@", 1), "must be an HTTPS address"},
		{jiraAddress, strings.Replace(jira.URL, "127.0.0.1", "localhost", 1), "must be an HTTPS address"},
		{jiraAddress, moved.URL, "Jira answered 307"},
	} {
		usual := s.env[c.name]
		s.env[c.name] = c.value
		s.fail(c.want, "!hunter2")
		s.env[c.name] = usual
	}

	s.run("jira-add-label: {staged: true}")
	s.forge(request)
	s.must(Apply(t.Context(), s.job()))
	_, env := s.config.Credentials()
	s.is(jira.writes()+fmt.Sprint(len(env), len(maps.Collect(s.config.Destinations()))), "1 0")
	s.has(s.read("summary"), "this would go to Jira", `"label": "x"`)
}

// linearSchema is the part of Linear's schema that the outputs use, as the types of @linear/sdk 104 give it.
const linearSchema = `
type Query { teams(first: Int, filter: TeamFilter): Posts! project(id: String!): Post! issues(first: Int, filter: IssueFilter): Posts! comments(first: Int, filter: CommentFilter): Posts! }
type Mutation { issueCreate(input: IssueCreateInput!): IssuePayload! issueUpdate(id: String!, input: IssueUpdateInput!): IssuePayload! commentCreate(input: CommentCreateInput!): CommentPayload! }
type Post { id: ID! url: String! } type Posts { nodes: [Post!]! }
type IssuePayload { success: Boolean! issue: Post } type CommentPayload { success: Boolean! comment: Post! }
input StringComparator { contains: String eqIgnoreCase: String }
input TeamFilter { key: StringComparator name: StringComparator or: [TeamFilter!] }
input IssueFilter { description: StringComparator } input CommentFilter { body: StringComparator }
input IssueCreateInput { teamId: String! projectId: String title: String description: String }
input IssueUpdateInput { title: String description: String } input CommentCreateInput { issueId: String body: String }`

func TestLinear(t *testing.T) {
	s := newScene(t, "linear-create-issue: {project-id: 810f57a7e383}\nlinear-add-comment: {target: ENG-1}\nlinear-update-issue: {target: ENG-1, title: true}\ncreate-issue: false")
	linear := s.tracker("LINEAR_API_URL", "lin_api_key", map[string]string{linearKey: "lin_api_key", linearTeam: "eng"})
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: linearSchema})
	linear.handle("POST /graphql", func(_ *http.Request, body *tree.Node) string {
		var variables map[string]any
		_ = json.Unmarshal([]byte(jsonText(body.Get("variables"))), &variables)
		query, problems := gqlparser.LoadQueryWithRules(schema, body.Get("query").Text(), nil)
		if len(problems) > 0 {
			t.Error(problems)
			return "!{}"
		} else if _, err := validator.VariableValues(schema, query.Operations[0], variables); err != nil {
			t.Error(err)
		}
		const post = `{"id": "ID-9", "url": "https://linear.app/o/issue/ENG-9"}`
		switch field := query.Operations[0].SelectionSet[0].(*ast.Field); {
		case field.Name == "teams" && variables["name"] == "eng":
			return `{"data": {"teams": {"nodes": [{"id": "TEAM"}]}}}`
		case field.Name == "project":
			return `{"data": {"project": {"id": "PROJECT"}}}`
		case field.Alias == "result":
			return `{"data": {"result": {"success": true, "post": ` + post + `}}}`
		case field.Alias == "found" && strings.Contains(strings.Join(linear.log, ""), body.Get("variables", "text").Text()):
			return `{"data": {"found": {"nodes": [` + post + `]}}}`
		}
		return `{"data": {}}`
	})
	s.refuse("linear_update_issue", `{"body": "B"}`, "does not let")
	s.refuse("linear_update_issue", `{}`, "changes nothing")
	s.refuse("linear_add_comment", `{"body": "B", "issue_number": 4}`, "unknown key")
	s.ask("linear_add_comment", `{"body": "See #aw_new <!-- hidden -->"}`)
	s.ask("linear_create_issue", `{"title": "Crash", "body": "It crashes.", "temporary_id": "aw_new"}`)
	s.ask("linear_update_issue", `{"title": "Renamed"}`)
	linear.lose = true
	s.apply()
	s.has(linear.writes(), `{"teamId":"TEAM","projectId":"PROJECT","title":"Crash","description":"It crashes.\n\n\u003e Written by`,
		`{"issueId":"ENG-1","body":"See https://linear.app/o/issue/ENG-9`, "!hidden", `{"id":"ENG-1","input":{"title":"Renamed"}}`)
	linear.rerun(map[string]int{"issueCreate": 1, "commentCreate": 1})

	s.env[linearTeam] = "nobody"
	s.fail(`0 teams in Linear have the key or name "nobody"`)
}

// azure serves the project "My Project", with the work items 1 and 2 in its area Platform, and 3 in Platforms.
func (s *scene) azure() *tracker {
	t := s.tracker(azureAddress, "Basic OnBhdA==", map[string]string{azureProject: "My Project", "AZURE_DEVOPS_EXT_PAT": "pat"})
	const root = " /My%20Project/_apis/"
	var items []*tree.Node
	var comments []string
	add := func(area string) {
		items = append(items, tree.Map(tree.F("id", tree.Int(len(items)+1)), tree.F("rev", tree.Int(4)), tree.S("url", fmt.Sprint(t.URL, "/_apis/wit/workItems/", len(items)+1)),
			tree.F("fields", tree.Map(tree.S("System.Title", "[bot] Old"), tree.S("System.AreaPath", area), tree.S("System.Tags", "one; agent-old")))))
	}
	for _, area := range []string{`P\Platform`, `P\Platform\Core`, `P\Platforms`} {
		add(area)
	}
	t.handle(root[1:]+"wit/workitems/{id}", func(r *http.Request, patch *tree.Node) string {
		id := len(items) + 1
		if _, err := fmt.Sscan(r.PathValue("id"), &id); err != nil {
			add("P")
		}
		w := &items[id-1]
		for _, op := range patch.Elements() {
			if field, ok := strings.CutPrefix(op.Get("path").Text(), "/fields/"); ok {
				*w = (*w).With("fields", (*w).Get("fields").With(field, op.Get("value")))
			} else if field == "/relations/-" {
				*w = (*w).With("relations", tree.List(append((*w).Get("relations").Elements(), op.Get("value"))...))
			}
		}
		return jsonText(*w)
	})
	t.handle("POST"+root+"wit/wiql", func(*http.Request, *tree.Node) string { return `{"workItems": ` + jsonText(tree.List(items...)) + `}` })
	t.handle("GET"+root+"wit/workitems", func(*http.Request, *tree.Node) string { return `{"value": ` + jsonText(tree.List(items...)) + `}` })
	t.handle("GET"+root+"git/repositories/code", func(*http.Request, *tree.Node) string { return `{"id": "R", "project": {"id": "P"}}` })
	t.handle("POST"+root+"wit/attachments", func(*http.Request, *tree.Node) string { return `{"url": "https://stored"}` })
	t.handle(root[1:]+"wit/workItems/{id}/comments", func(r *http.Request, body *tree.Node) string {
		if r.Method == http.MethodPost {
			comments = append(comments, jsonText(body))
		}
		return `{"comments": [` + strings.Join(comments, ",") + `]}`
	})
	return t
}

func TestAzureMarkdownBody(t *testing.T) {
	s := newScene(t, "ado-update-work-item: {target: 2, body: true, markdown-body: true}")
	azure := s.azure()
	s.ask("ado_update_work_item", `{"id": 2, "body": "**Bold**\nand more"}`)
	s.apply()
	s.has(azure.writes(), `"value":"**Bold**\nand more`, `"/multilineFieldsFormat/System.Description","value":"Markdown"`)
}

func TestAzureDevOps(t *testing.T) {
	s := newScene(t, `ado-create-work-item: {work-item-type: User Story, area-path: 'P\New', tags: ai, allowed-tags: 'agent-*', custom-fields: {Custom.Team: A}, artifact-link: {enabled: true, repository: code}}
ado-update-work-item: {target: 'P\Platform', status: true, title: true, body: true, tags: true, area-path: true, allowed-area-prefixes: 'P\Platform', title-prefix: '[bot] ', tag-prefix: agent-}
ado-comment-on-work-item: {target: [1, 2]}
ado-assign-work-item: {blocked: 'boss@*'}
ado-link-work-items: {target: '*', allowed-link-types: [parent]}
ado-upload-workitem-attachment: {target: 1, allowed-extensions: .log, max-file-size: 20, comment-prefix: 'AI: '}`)
	azure := s.azure()
	s.shell("echo output >run.log; echo '##vso[task.x]' >command.log; seq 99 >big.log; echo x >x.exe; ln -s run.log link.log")
	s.refuse("ado_create_work_item", `{"title": "T", "description": "D", "tags": ["agent-a; urgent"]}`, "cannot be a tag")
	s.refuse("ado_create_work_item", `{"title": "T", "description": "D", "tags": ["urgent"]}`, "not allowed")
	s.refuse("ado_update_work_item", `{"id": 1, "assignee": "x"}`, "does not let")
	s.refuse("ado_update_work_item", `{"id": 1, "area_path": "P\\Platforms"}`, "not at or below")
	s.refuse("ado_comment_on_work_item", `{"work_item_id": 3, "body": "B"}`, "(target)")
	s.refuse("ado_assign_work_item", `{"work_item_id": 1, "assignee": "a@b.c"}`, "(target)")
	s.refuse("ado_assign_work_item", `{"work_item_id": "aw_new", "assignee": " github copilot"}`, "is blocked")
	s.refuse("ado_assign_work_item", `{"work_item_id": "aw_new", "assignee": "boss@b.c"}`, "is blocked")
	s.refuse("ado_link_work_items", `{"source_id": 1, "target_id": 2, "link_type": "related"}`, "not allowed")
	for file, reason := range map[string]string{"command.log": "Azure Pipelines", "big.log": "limit of size", "x.exe": "not allowed", "link.log": "not a regular file", "../run.log": "in the workspace"} {
		s.refuse("ado_upload_workitem_attachment", `{"work_item_id": 1, "file_path": "`+file+`"}`, reason)
	}
	s.ask("ado_link_work_items", `{"source_id": "#aw_new", "target_id": 3, "link_type": "parent"}`)
	s.ask("ado_create_work_item", `{"title": "Crash", "description": "It crashes.", "tags": ["agent-a"], "temporary_id": "aw_new"}`)
	s.ask("ado_update_work_item", `{"id": 2, "state": "Active", "title": "New", "body": "Use `+"`<b>`"+`\nhere", "tags": ["agent-new"]}`)
	s.ask("ado_comment_on_work_item", `{"work_item_id": "1", "body": "See #aw_new"}`)
	s.ask("ado_assign_work_item", `{"work_item_id": "aw_new", "assignee": "a@b.c"}`)
	s.ask("ado_upload_workitem_attachment", `{"work_item_id": 1, "file_path": "run.log", "comment": "The log"}`)
	azure.lose = true
	s.apply()
	s.has(strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(azure.writes()),
		`POST /My%20Project/_apis/wit/workitems/$User%20Story?api-version=7.1 application/json-patch+json [{"op":"add","path":"/fields/System.Title","value":"Crash"}`,
		`"/multilineFieldsFormat/System.Description","value":"Markdown"`, `"/fields/System.Tags","value":"ai; agent-a"`, `"/fields/Custom.Team","value":"A"`, `"url":"vstfs:///Git/Ref/P%2FR%2FGBmain"`,
		`workitems/4?api-version=7.1 application/json-patch+json [{"op":"test","path":"/rev","value":4},{"op":"add","path":"/relations/-","value":{"rel":"System.LinkTypes.Hierarchy-Reverse","url":"`+azure.URL+`/_apis/wit/workItems/3"`,
		`"value":"[bot] New"`, "Use `&lt;b&gt;`<br>here", `{"op":"replace","path":"/fields/System.Tags","value":"agent-new"}`, `"/fields/System.AssignedTo","value":"a@b.c"`,
		`workItems/1/comments?api-version=7.1-preview.4&format=markdown application/json {"text":"See `+azure.URL+`/My%20Project/_workitems/edit/4`,
		"attachments?api-version=7.1&fileName=run.log application/octet-stream output\n", `"rel":"AttachedFile","url":"https://stored","attributes":{"comment":"AI: The log (`)
	azure.rerun(map[string]int{"$User": 1, "Hierarchy-Reverse": 1, "/comments": 1, "/attachments": 1})

	before := azure.writes()
	s.forge(`{"type": "ado_update_work_item", "id": 3, "state": "Closed"}`, `{"type": "ado_assign_work_item", "work_item_id": "aw_none", "assignee": "a@b.c"}`)
	s.fail(`in the area "P\\Platforms" (target)`, "no item was created")
	s.env["SYSTEM_ACCESSTOKEN"] = "preferred"
	s.fail("Azure DevOps answered 401")
	s.is(azure.writes(), before)
}
