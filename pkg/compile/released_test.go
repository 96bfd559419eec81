package compile

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/experiment"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/prompt"
	"github.com/ghaw/gh-aw/pkg/runtime"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/telemetry"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// A bot may move a stored lock's pin to a later runtime. The files in testdata/released are as a release
// wrote them, so they are never regenerated: a new format version adds a folder.
func TestReleasedLocksOpenWhole(t *testing.T) {
	locks, _ := filepath.Glob("testdata/released/*/*" + project.LockSuffix)
	if len(locks) == 0 {
		t.Fatal("no released lock was found")
	}
	for _, name := range locks {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		checkOpensWhole(t, name, text)
	}
}

func TestCorpusLocksOpenWhole(t *testing.T) {
	sets, _ := filepath.Glob(corpusDir + "/*/expected.json")
	if len(sets) == 0 {
		t.Skip("the corpus is not at " + corpusDir)
	}
	for _, set := range sets {
		p, err := project.Open(filepath.Dir(set))
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		report, err := Run(t.Context(), p, Options{ReadOnly: true, Offline: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range report.Compiled() {
			checkOpensWhole(t, result.Lock.Path, result.Lock.Text)
		}
	}
}

// everyOutput is without the method that writes only the outputs of a resolved Config.
type everyOutput outputs.Config

// checkOpensWhole checks that the runtime has each phase that a lock calls, and reads each value of its plan.
func checkOpensWhole(t *testing.T, name string, text []byte) {
	t.Helper()
	_, noMetadata := lockmeta.ParseMetadata(text)
	if _, noManifest := lockmeta.ParseManifest(text); noMetadata != nil || noManifest != nil {
		t.Errorf("%s: %v, %v", name, noMetadata, noManifest)
	}
	for _, call := range regexp.MustCompile(`gh-aw runtime ([a-z-]+)`).FindAllSubmatch(text, -1) {
		if !slices.ContainsFunc(runtime.Phases(), func(phase runtime.Phase) bool { return phase.Name == string(call[1]) }) {
			t.Errorf("%s: there is no phase %s", name, call[1])
		}
	}
	written := tree.Parse(text, name, 1, &diag.List{}).Get("env", plan.Variable).Text()
	loaded, err := plan.Load(func(variable string) string { return cmp.Or(map[string]string{plan.Variable: written}[variable], "1") })
	var sections tree.Node
	if err != nil || json.Unmarshal([]byte(written), &sections) != nil {
		t.Fatalf("%s: %v", name, err)
	}
	targets := map[plan.Section]any{
		plan.Workflow: &plan.Identity{}, plan.Gate: &trigger.Gate{}, plan.Activation: &trigger.Activation{}, plan.Prompt: &prompt.Settings{},
		plan.Checkout: &checkout.Set{}, plan.Engine: &engine.Plan{}, plan.Network: &sandbox.Network{}, plan.Tools: &tools.Set{},
		plan.Memory: &memory.Set{}, plan.Outputs: &everyOutput{}, plan.Detection: &engine.DetectionPlan{},
		plan.Experiments: &experiment.Settings{}, plan.Telemetry: &telemetry.Settings{},
	}
	for _, section := range sections.Without("version").Fields {
		target := targets[plan.Section(section.Key)]
		var read tree.Node
		if err := loaded.Decode(plan.Section(section.Key), target); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if again, err := json.Marshal(target); err != nil || json.Unmarshal(again, &read) != nil {
			t.Errorf("%s: %v", name, err)
		} else if path := lost(section.Value, &read); path != "" {
			t.Errorf("%s: %s%s is lost", name, section.Key, path)
		}
	}
}

// lost returns the path of a value that was written and not read, or "". One with a reference has no fixed value.
func lost(written, read *tree.Node) string {
	for _, field := range written.Fields {
		if path := lost(field.Value, read.Get(field.Key)); path != "" {
			return "." + field.Key + path
		}
	}
	for i, item := range written.Items {
		if i >= len(read.Elements()) || lost(item, read.Elements()[i]) != "" {
			return "[]"
		}
	}
	if !strings.Contains(written.Value, "$") && written.Value != read.Text() {
		return " = " + written.Value
	}
	return ""
}
