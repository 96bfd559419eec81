package evidence

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/ghaw/gh-aw/pkg/runs/plain"
)

// Info is aw_info.json.
type Info struct {
	EngineID        plain.Text `json:"engine_id,omitempty"`
	EngineName      plain.Text `json:"engine_name,omitempty"`
	Model           plain.Text `json:"model,omitempty"`
	Version         plain.Text `json:"version,omitempty"`
	AgentVersion    plain.Text `json:"agent_version,omitempty"`
	CLIVersion      plain.Text `json:"cli_version,omitempty"`
	WorkflowName    plain.Text `json:"workflow_name,omitempty"`
	Attempt         plain.Text `json:"run_attempt,omitempty"`
	Ref             plain.Text `json:"ref,omitempty"`
	Runtime         plain.Text `json:"agent_runtime,omitempty"`
	FirewallVersion plain.Text `json:"firewall_version,omitempty"`
	AWFVersion      plain.Text `json:"awf_version,omitempty"`
	Staged          bool       `json:"staged,omitempty"`
	Firewall        bool       `json:"firewall_enabled,omitempty"`
	Steps           struct {
		Firewall plain.Text `json:"firewall,omitempty"`
	} `json:"steps,omitzero"`
	Context *Context `json:"context,omitempty"`
}

// Context names the run that started this one.
type Context struct {
	Repo           plain.Text `json:"repo,omitempty"`
	RunID          plain.Text `json:"run_id,omitempty"`
	WorkflowID     plain.Text `json:"workflow_id,omitempty"`
	EpisodeID      plain.Text `json:"episode_id,omitempty"`
	HopID          plain.Text `json:"hop_id,omitempty"`
	ParentHopID    plain.Text `json:"parent_hop_id,omitempty"`
	RootRepo       plain.Text `json:"root_repo,omitempty"`
	RootRunID      plain.Text `json:"root_run_id,omitempty"`
	RootWorkflowID plain.Text `json:"root_workflow_id,omitempty"`
	WorkflowCallID plain.Text `json:"workflow_call_id,omitempty"`
	EventType      plain.Text `json:"event_type,omitempty"`
	Actor          plain.Text `json:"actor,omitempty"`
	Time           plain.Text `json:"time,omitempty"`
	ItemType       plain.Text `json:"item_type,omitempty"`
	ItemNumber     plain.Text `json:"item_number,omitempty"`
	CommentID      plain.Text `json:"comment_id,omitempty"`
}

// Settings returns aw_info.json, which is empty if the run has none.
func (e *Evidence) Settings() *Info { return cmp.Or(e.Info, &Info{}) }

func (r *reader) readInfo() {
	if r.Info = document[Info](r, r.find("aw_info.json")); r.Info != nil {
		r.Info.Firewall = r.Info.Firewall || r.Info.Steps.Firewall != ""
		r.Info.FirewallVersion = cmp.Or(r.Info.AWFVersion, r.Info.FirewallVersion)
	}
}

// Verdict is threat detection's result.
type Verdict struct {
	PromptInjection bool         `json:"prompt_injection"`
	SecretLeak      bool         `json:"secret_leak"`
	MaliciousPatch  bool         `json:"malicious_patch"`
	Reasons         []plain.Text `json:"reasons,omitempty"`
	// Error says why there is no verdict.
	Error plain.Text `json:"error,omitempty"`
}

// Threats names what was found. The nil verdict found nothing.
func (v *Verdict) Threats() (names []string) {
	if v == nil {
		return nil
	}
	for i, found := range []bool{v.PromptInjection, v.SecretLeak, v.MaliciousPatch} {
		if found {
			names = append(names, []string{"prompt injection", "a leaked secret", "a malicious patch"}[i])
		}
	}
	return names
}

// readVerdict looks only in the detector's own artifact, since the agent could write a file of the same name.
func (r *reader) readVerdict() {
	var results, logs []string
	for _, file := range r.files {
		switch folder, name := path.Split(file.Path); {
		case folder != "detection/" && folder != "threat-detection.log/":
		case name == "detection_result.json":
			results = append(results, file.Path)
		case strings.HasSuffix(name, "detection.log"):
			logs = append(logs, file.Path)
		}
	}
	if r.Threat = document[Verdict](r, results); r.Threat != nil {
		return
	}
	first(logs, func(name string) bool {
		r.lines(name, func(line []byte, _ int) {
			var event struct{ Result string }
			if decode(line, &event) {
				line = []byte(event.Result)
			}
			// The log repeats the prompt, whose example finds nothing; that must not replace a finding.
			_, rest, _ := bytes.Cut(line, []byte("THREAT_DETECTION_RESULT:"))
			if verdict := new(Verdict); decode(rest[:bytes.LastIndexByte(rest, '}')+1], verdict) && r.Threat.Threats() == nil {
				r.Threat = verdict
			}
		})
		return r.Threat != nil
	})
}

// Experiments holds the variants that a run was given.
type Experiments struct {
	Assignments map[string]plain.Text     `json:"assignments"`
	Counts      map[string]map[string]int `json:"cumulative_counts,omitempty"`
}

// readExperiments takes the record of this run. The counts include other runs, and say nothing of it.
func (r *reader) readExperiments(runID int64) {
	type assignment struct {
		RunID       plain.Text `json:"run_id"`
		Assignments map[string]plain.Text
	}
	type state struct {
		assignment
		Runs   []assignment
		Counts map[string]map[string]int
	}
	use := func(s *state) {
		for _, a := range append(s.Runs, s.assignment) {
			if a.RunID.Int() == runID && len(a.Assignments) > 0 {
				r.Experiments = &Experiments{a.Assignments, s.Counts}
			}
		}
	}
	first(r.find("state.json", "state.jsonl"), func(name string) bool {
		if !within(name, "experiment", "experiments", "usage") && strings.Contains(name, "/") {
			return false
		} else if strings.HasSuffix(name, ".jsonl") {
			jsonLines(r, name, use)
		} else if s := document[state](r, []string{name}); s != nil {
			use(s)
		}
		return r.Experiments != nil
	})
}
