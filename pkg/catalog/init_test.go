package catalog

import (
	"os"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"

	"github.com/ghaw/gh-aw/pkg/fix"
	"github.com/ghaw/gh-aw/pkg/version"
)

func (w *world) init(options InitOptions) string {
	options.Getenv = os.Getenv
	return outcome(Init(w.Project, options))
}

func compact(text string) string { return strings.Join(strings.Fields(text), "") }

func TestInitWorksOfflineAndCanBeRepeated(t *testing.T) {
	w := newWorld(t)
	w.save(".git/config", "[remote \"origin\"]\nurl = https://github.com/acme/app\n")
	contains(t, w.init(InitOptions{NoMCP: true}), "!mcp.json", "!setup-steps", "!error")
	contains(t, w.init(InitOptions{}), "Wrote .github/mcp.json", "!aw.json")
	contains(t, compact(w.read(".github/mcp.json")), `{"mcpServers":{"github-agentic-workflows":{"type":"local","command":"gh","args":["aw","mcp-server"],"tools":["compile",`)
	contains(t, compact(w.read(editorPath)), `{"github.copilot.enable":{"markdown":true}}`)
	contains(t, w.read(".gitattributes"), ".github/workflows/*.lock.yml linguist-generated=true\n")
	w.expect("aw.json", "{\n  \"schedule-seed\": \"acme/app\"\n}\n")
	w.expect("copilot-setup-steps.yml", "actions/setup-go@", "install -y gh", "gh extension install "+version.Repository()+" --pin v1.2.0")
	if _, mistakes := actionlint.Parse([]byte(w.read(setupPath))); len(mistakes) > 0 {
		t.Error(mistakes)
	}
	before := w.files(true)
	if contains(t, w.init(InitOptions{}), "set up already"); w.files(true) != before || len(w.github.Requests("")) > 0 {
		t.Error("a second run changed a file, or GitHub was asked")
	}
}

func TestInitKeepsWhatTheUserHas(t *testing.T) {
	w := newWorld(t)
	const setup = "# Mine.\r\n---\r\non: push\r\njobs:\r\n  copilot-setup-steps:\r\n    runs-on: big\r\n    steps:\r\n    - uses: actions/setup-go@v5 # Why.\r\n"
	w.save(".github/mcp.json", "\ufeff{\r\n\t// Why.\r\n\t\"mcpServers\": {\r\n\t\t\"mine\": {\"url\": \"x\"},\r\n\t}\r\n}\r\n", ".gitattributes", "*.png binary",
		dir+"aw.json", "{\n    \"strict\": true\n}", setupPath, setup+"  other:\r\n    runs-on: x", fix.SkillPath, "My own skill.\n")
	contains(t, w.init(InitOptions{}), "!error", "!SKILL")
	contains(t, w.read(".github/mcp.json"), "\ufeff{\r\n\t// Why.\r\n\t\"mcpServers\": {\r\n\t\t\"github-agentic-workflows\": {\r\n\t\t\t\"type\"", "},\r\n\t\t\"mine\": {\"url\": \"x\"},\r\n\t}\r\n}\r\n")
	contains(t, w.read(".gitattributes"), "*.png binary\n.github")
	w.expect("aw.json", "{\n    \"schedule-seed\": ", ",\n    \"strict\": true\n}")
	w.expect("copilot-setup-steps.yml", setup+"    - name: Install the GitHub CLI\r\n", "--pin v1.2.0\r\n  other:\r\n", "!Set up Go")
	w = newWorld(t)
	w.save(dir+"aw.json", `{ "strict": true }`, ".github/mcp.json", `{"mcpServers":{}}`, editorPath, "{}")
	contains(t, w.init(InitOptions{}), "!settings.json")
	w.expect("aw.json", `{ "schedule-seed": "`, `", "strict": true }`, "!\n")
	contains(t, w.read(".github/mcp.json"), `{"mcpServers":{`, `"github-agentic-workflows": {`)
	for name, text := range map[string]string{".github/mcp.json": `{"mcpServers": []}`, dir + "aw.json": "{", setupPath: "on: push\n"} {
		w := newWorld(t)
		w.save(name, text)
		w.refuses(name, func() string { return w.init(InitOptions{}) })
	}
}

func TestInitMountsTheCheckoutForDocker(t *testing.T) {
	w := newWorld(t)
	w.init(InitOptions{})
	contains(t, w.init(InitOptions{Docker: true}), "!error")
	contains(t, compact(w.read(".vscode/mcp.json")), `{"servers":`, `"-v","${workspaceFolder}:/workspace","ghcr.io/`+version.Repository()+`:latest","mcp-server"]`)
	contains(t, w.init(InitOptions{Docker: true, HostPath: `/home/a "b"`}), "!error")
	contains(t, w.init(InitOptions{}), "set up already")
	contains(t, w.read(".github/mcp.json"), `"/home/a \"b\":/workspace"`, `"command": "docker"`)
	contains(t, w.init(InitOptions{Docker: true}), "Kept your own")
	w.refuses("absolute path", func() string { return w.init(InitOptions{Docker: true, HostPath: "here"}) })
	w.refuses("options of --docker", func() string { return w.init(InitOptions{HostPath: "/here"}) })
}

func TestRemoveKeepsWhatOthersNeed(t *testing.T) {
	w := newWorld(t)
	w.push("workflows/daily-a.md", flow("imports: [shared/both.md, shared/only.md]\n", "A."), "workflows/daily-b.md", flow("safe-outputs: {dispatch-workflow: [daily-a]}\n", "B."),
		"workflows/c.md", flow("", "{{#runtime-import shared/both.md}}"), "workflows/shared/both.md", "Both.\n", "workflows/shared/only.md", "@include deep.md\n", "workflows/shared/deep.md", "Deep.\n")
	w.mustAdd("acme/flows/*")
	w.save(dir+"shared/spare.md", "Spare.\n")
	remove := func(matching bool, names ...string) string {
		return outcome(Remove(w.Project, RemoveOptions{Workflows: names, Matching: matching}))
	}
	for name, reason := range map[string]string{"daily": "pass --yes", "daily-a": "daily-b needs daily-a", "zzz": "not found", "": "", ".github/workflows": "is a folder"} {
		w.refuses(reason, func() string { return remove(false, name) })
	}
	if remove(true, "daily"); w.files(false) != ".gitattributes c.lock.yml c.md shared/both.md shared/spare.md" {
		t.Errorf("the checkout has %s", w.files(false))
	}
	w.check()
}

func TestUpgradeChangesEverythingOrNothing(t *testing.T) {
	w := newWorld(t)
	w.save(dir+"a.md", flow("timeout_minutes: 5\n", "A."), dir+"b.md", flow("no-such-key: 1\n", "B."), fix.SkillPath, "<!-- gh aw refreshes this file. -->\nOld.\n")
	upgrade := func() string {
		return outcome(Upgrade(t.Context(), w.Project, UpgradeOptions{Options: Options{Getenv: os.Getenv}}))
	}
	w.refuses("would not compile", upgrade)
	w.edit("b.md", "no-such-key: 1\n", "")
	contains(t, upgrade(), "timeout-minutes-migration", "Wrote "+fix.SkillPath, "!"+fix.AgentPath, "!error")
	w.expect("a.md", "timeout-minutes: 5")
	w.check()
	contains(t, upgrade(), "Nothing had to change.")
}
