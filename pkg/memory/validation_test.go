package memory

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestValidationDecidesWhatIsSaved(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed")
	}
	const script = `{validation: {script: 'const { n } = JSON.parse(require("fs").readFileSync(path.join(memoryRoot, "state.json")));
  if (process.env.GH_AW_TOKEN || n === 1) throw new Error(` + "`${memoryKind} ${memoryId} is odd`" + `);
  if (n === 3) fs.writeFileSync("extra", ""); return n !== 2'}}`
	for _, kind := range []string{"cache", "repo"} {
		for n, want := range map[string]string{"0": "", "1": kind + " default is odd", "2": "returned false", "3": "may only read"} {
			server, repo := newRepo(t)
			r := start(t, server, kind+"-memory: "+script).write("state.json", `{"n": `+n+`}`)
			r.pack()
			r.must(os.CopyFS(r.later.Getenv("RUNNER_TEMP")+"/gh-aw", os.DirFS(r.agent.Getenv("RUNNER_TEMP")+"/gh-aw")))
			saving := Save(t.Context(), r.later)
			_, checking := Check(t.Context(), r.agent, withoutTokens)
			for _, err := range []error{saving, checking} {
				if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
					t.Errorf("%s, %s: got %v", kind, n, err)
				}
			}
			if _, pushed := repo.File("memory/My-flow", "state.json"); pushed != (kind == "repo" && want == "") {
				t.Errorf("%s, %s: pushed is %v", kind, n, pushed)
			}
		}
	}
}

func TestSchemasDecideWhatIsSaved(t *testing.T) {
	const schemas = "repo-memory: {validation: {json-schemas: [{file: state, format: json, schema: {required: [n]}}, {format: jsonl, schema: {type: number}}]}}"
	for _, test := range [][3]string{
		{`{"n": 1}`, "1\r\n\n2\n", ""}, {"{}", "1", "state does not fit"}, {"{", "1", "state does not fit"}, {`{"n": 1}`, "1\n[]", "log.jsonl does not fit"}, {"", "1", "does not exist"},
	} {
		server, _ := newRepo(t)
		r := start(t, server, schemas).write("log.jsonl", test[1]).write("other.json", "[]")
		if test[0] != "" {
			r.write("state", test[0])
		}
		if err := r.save(); (err == nil) != (test[2] == "") || err != nil && !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: got %v", test, err)
		}
	}
}
