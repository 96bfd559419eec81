package tools

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
)

// Linear is a shorthand for Linear's read-only MCP server.
type Linear struct {
	decode.Origin
	decode.Switch
	Token    credential.Token `yaml:"token" doc:"Expression for the API key. Default: the secret LINEAR_API_KEY."`
	Allowed  []string         `yaml:"allowed" doc:"The only tools that the agent may list and call, as names or patterns. Default: all."`
	Required *bool            `yaml:"required" doc:"false lets the run go on when the server does not answer."`
	Toolsets []string         `yaml:"toolsets" aw:"enum=all|attachments|comments|customers|cycles|diffs|documentation|documents|initiatives|issues|milestones|projects|status_updates|teams|users" doc:"Groups of tools. Default: all."`
}

// linearTools lists each toolset's name, and then its tools.
const linearTools = `attachments get_attachment extract_images
comments list_comments
customers list_customers list_customer_needs
cycles list_cycles
diffs get_diff get_diff_threads list_diffs
documentation search_documentation
documents get_document list_documents
initiatives get_initiative list_initiatives list_initiative_labels
issues get_issue get_issue_status list_issues list_issue_labels list_issue_statuses
milestones get_milestone list_milestones
projects get_project list_projects list_project_labels
status_updates get_status_updates
teams get_team list_teams
users get_user list_users`

// tools returns the names that the settings allow, or nil for all that the server has.
func (l *Linear) tools(diags *diag.List) []string {
	all := len(l.Toolsets) == 0 || slices.Contains(l.Toolsets, "all")
	if all && (l.Allowed == nil || slices.Contains(l.Allowed, "*")) {
		return nil
	}
	var offered []string
	for line := range strings.Lines(linearTools) {
		if words := strings.Fields(line); all || slices.Contains(l.Toolsets, words[0]) {
			offered = append(offered, words[1:]...)
		}
	}
	if l.Allowed == nil {
		return offered
	}
	names := []string{}
	for _, pattern := range l.Allowed {
		fitting := slices.DeleteFunc(slices.Clone(offered), func(name string) bool {
			fits, _ := path.Match(pattern, name)
			return !fits
		})
		if all && !strings.Contains(pattern, "*") {
			fitting = []string{pattern} // The server may have tools that are newer than the list.
		} else if len(fitting) == 0 {
			diags.Errorf(l.At("allowed", pattern), "%q is no tool of the chosen toolsets", pattern).Fix("%s", diag.Suggest(pattern, offered))
		}
		names = append(names, fitting...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Jira is a shorthand for the tools of Atlassian's MCP server that read Jira.
type Jira struct {
	decode.Origin
	decode.Switch
	URL     string   `yaml:"url" doc:"Address of the server, if not Atlassian's usual one."`
	Auth    JiraAuth `yaml:"auth" aw:"required" doc:"The credential."`
	Allowed []string `yaml:"allowed" aw:"required" doc:"Tools that read Jira, or * for all of those."`
}

// JiraAuth is the API key of a service account, or the API token of a user.
type JiraAuth struct {
	Type  string           `yaml:"type" aw:"enum=service-account|api-token" doc:"The kind of credential."`
	Token credential.Token `yaml:"token" aw:"required" doc:"Expression for the API key."`
	Email credential.Token `yaml:"email" doc:"Expression for the address of the user whose api-token it is."`
}

// hostedServers returns the servers that the shorthands stand for.
func (b Builtin) hostedServers(diags *diag.List) Servers {
	servers := Servers{}
	bearer := func(origin decode.Origin, token credential.Token) Headers {
		return Headers{{Name: "Authorization", Value: "Bearer " + string(token), Pos: origin.At()}}
	}
	if l := b.Linear; l != nil && !l.Off {
		headers := bearer(l.Origin, cmp.Or(l.Token, "${{ secrets.LINEAR_API_KEY }}"))
		servers["linear"] = &Custom{Origin: l.Origin, URL: "https://mcp.linear.app/mcp/readonly", Headers: headers, Allowed: l.tools(diags), Required: l.Required}
	}
	if j := b.Jira; j != nil && !j.Off {
		allowed := strings.Fields(`getIssueLinkTypes getJiraIssue getJiraIssueRemoteIssueLinks getJiraIssueTypeMetaWithFields
			getJiraProjectIssueTypesMetadata getTransitionsForJiraIssue getVisibleJiraProjects lookupJiraAccountId searchJiraIssuesUsingJql`)
		for _, name := range j.Allowed {
			if name != "*" && !slices.Contains(allowed, name) {
				diags.Errorf(j.At("allowed", name), "%q is not a tool that reads Jira", name).Fix("%s", diag.Suggest(name, allowed))
			}
		}
		if !slices.Contains(j.Allowed, "*") {
			allowed = j.Allowed
		}
		servers["jira"] = &Custom{Origin: j.Origin, URL: cmp.Or(j.URL, "https://mcp.atlassian.com/v1/mcp"), Headers: bearer(j.Origin, j.Auth.Token), Allowed: allowed}
		if (j.Auth.Type == "api-token") != (j.Auth.Email != "") {
			diags.Errorf(j.At("auth"), "Jira's type api-token, and no other, needs an email").Fix("give both, or use a service account's key alone")
		} else if server := servers["jira"]; j.Auth.Email != "" {
			// The proxy makes a Basic header of an address's user and password.
			server.URL, server.Headers = strings.Replace(server.URL, "://", "://"+string(j.Auth.Email+":"+j.Auth.Token)+"@", 1), nil
		}
	}
	return servers
}
