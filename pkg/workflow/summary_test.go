package workflow

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestSummaryIsTheSameWhateverIsLeftUnparsed(t *testing.T) {
	const rest = "on: push\nlabels: [a]\nimports: [shared/engine.md]\n"
	for _, details := range []string{
		"",
		"steps:\n- run: |\n    engine: codex\n\n# labels: [b]\n- run: make\n",
		"tools: {bash: [\n  make\n]}\n",
		"env: {FIRST: &first a}\ntracker-id: *first\n",
	} {
		loader := NewLoader(fstest.MapFS{
			".github/workflows/w.md":             {Data: []byte("---\n" + details + rest + "---\nDo it.\n")},
			".github/workflows/shared/engine.md": {Data: []byte("---\ntools: {edit: }\nengine: claude\n---\n")},
		}, nil)
		s := loader.Summarize(".github/workflows/w.md")
		if got := fmt.Sprintln(s.Kind == Runnable, s.Engine, s.Labels, s.On.Text(), len(s.Imported)); got != "true claude [a] push 1\n" {
			t.Errorf("with %q got %s", details, got)
		}
	}
}
