package compile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const corpusDir = "../../../shared/data/corpus"

// upstreamLock holds facts about the lock that upstream compiled from a workflow.
type upstreamLock struct {
	Name        string
	Events      map[string][]string
	Permissions map[string]*tree.Node
}

// TestCorpus compiles real repositories' workflows offline. Each must compile, or be refused for a feature that we name as unsupported.
func TestCorpus(t *testing.T) {
	sets, _ := filepath.Glob(corpusDir + "/*/expected.json")
	if len(sets) == 0 {
		t.Skip("the corpus is not at " + corpusDir)
	}
	var sizes []int
	compiled, clean := 0, 0
	for _, expectations := range sets {
		p, err := project.Open(filepath.Dir(expectations))
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var expected map[string]upstreamLock
		if data, err := os.ReadFile(expectations); err != nil || json.Unmarshal(data, &expected) != nil {
			t.Fatalf("cannot read %s", expectations)
		}
		report, err := Run(t.Context(), p, Options{ReadOnly: true, Offline: true})
		if err != nil {
			t.Fatal(err)
		}
		set, total, valid, supported := filepath.Base(p.Dir), 0, 0, 0
		for _, result := range report.Results {
			if result.Scope != "" || slices.ContainsFunc(result.Warnings, func(d *diag.Diagnostic) bool { return d.Type == "not_a_workflow" }) {
				continue
			}
			if total++; !result.Valid {
				if set == "agentics" || !slices.ContainsFunc(result.Errors, needsUpstream) {
					t.Errorf("%s: %s", set, result.Errors[0].Render(""))
				}
				continue
			}
			if valid++; !slices.ContainsFunc(result.Warnings, isUnsupported) {
				supported++
			}
			if result.Lock == nil {
				continue
			}
			sizes = append(sizes, len(result.Lock.Text))
			if want, ok := expected[project.ID(result.Workflow)]; ok {
				source, _ := p.ReadFile(project.DefaultWorkflowDir + "/" + result.Workflow)
				for _, difference := range differences(source, result.Lock.Text, want) {
					t.Errorf("%s/%s: %s", set, result.Workflow, difference)
				}
			}
		}
		t.Logf("%-12s %3d workflows, %3d compile, %3d with nothing unsupported", set, total, valid, supported)
		compiled, clean = compiled+valid, clean+supported
	}
	slices.Sort(sizes)
	median := sizes[len(sizes)/2]
	t.Logf("%d compile, %.1f%% of them with nothing unsupported; the median lock is %d bytes", compiled, 100*float64(clean)/float64(compiled), median)
	if median > 20_000 || clean*100 < compiled*95 {
		t.Error("the median lock must be at most 20 KB, and 95% must have nothing unsupported")
	}
}

// needsUpstream reports whether an error names one of the few things for which a real workflow may be refused.
func needsUpstream(d *diag.Diagnostic) bool {
	return isUnsupported(d) && regexp.MustCompile(`^the engine |microVM|gVisor|^enclaves |private runtime scripts`).MatchString(d.Message)
}

func isUnsupported(d *diag.Diagnostic) bool { return d.Type == diag.TypeUnsupported }

func differences(source, lock []byte, want upstreamLock) (found []string) {
	var diags diag.List
	root := tree.Parse(lock, "lock", 1, &diags)
	if name := root.Get("name").Text(); name != want.Name {
		found = append(found, fmt.Sprintf("the name is %q, upstream's %q", name, want.Name))
	}
	events := map[string][]string{}
	for _, event := range root.Get("on").Fields {
		events[event.Key] = slices.Sorted(slices.Values(event.Value.Get("types").Texts()))
	}
	// Upstream moves a routed command's events into a side workflow that dispatches this one. Our lock listens itself.
	if bytes.Contains(source, []byte("centralized")) {
		maps.DeleteFunc(events, func(event string, _ []string) bool {
			_, kept := want.Events[event]
			return !kept && (strings.HasPrefix(event, "issue") || strings.HasPrefix(event, "pull_request") || strings.HasPrefix(event, "discussion"))
		})
	}
	if !maps.EqualFunc(events, want.Events, func(a, b []string) bool { return slices.Equal(a, slices.Sorted(slices.Values(b))) }) {
		found = append(found, fmt.Sprintf("the events are %v, upstream's %v", events, want.Events))
	}
	var ours, theirs permission.Set
	decode.Into(root.Get("jobs", "agent", "permissions"), &ours, &diags)
	if granted := want.Permissions["agent"]; granted != nil {
		decode.Into(granted, &theirs, &diags)
	}
	if wider := slices.DeleteFunc(ours.Scopes(), func(scope string) bool { return ours[scope] <= theirs[scope] }); len(wider) > 0 {
		found = append(found, "the agent's job has more access to "+strings.Join(wider, ", "))
	}
	return found
}
