// Package evidence reads the files in a run's artifacts, whichever compiler wrote the workflow's lock.
// Logs are read as streams and every list is bounded, so memory does not grow with a run's size.
// Unknown fields and bad lines are passed over.
package evidence

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/runs/plain"
)

// Bounds on what is kept of one run. Totals count everything.
const (
	maxListed = 200
	maxNames  = 1000
	// others stands for the names beyond maxNames.
	others = "(others)"
)

// Evidence is what a run's files say. A nil part was not recorded, which is not the same as empty.
type Evidence struct {
	Info         *Info        `json:"aw_info,omitempty"`
	Tokens       *Tokens      `json:"token_usage_summary,omitempty"`
	Turns        *int         `json:"turns,omitempty"`
	Tools        []ToolUse    `json:"tool_usage,omitzero"`
	MCP          *MCPUsage    `json:"mcp_tool_usage,omitempty"`
	MCPServers   []plain.Text `json:"mcp_servers,omitempty"`
	MCPFailures  []MCPFailure `json:"mcp_failures,omitempty"`
	Firewall     *Firewall    `json:"firewall_analysis,omitempty"`
	Policy       *Policy      `json:"policy_analysis,omitempty"`
	Redacted     []plain.Text `json:"redacted_domains,omitempty"`
	Subagents    []Subagent   `json:"subagents,omitempty"`
	Threat       *Verdict     `json:"threat_detection,omitempty"`
	Experiments  *Experiments `json:"experiments,omitempty"`
	Errors       []Problem    `json:"errors,omitempty"`
	Warnings     []Problem    `json:"warnings,omitempty"`
	ErrorCount   int          `json:"error_count,omitempty"`
	WarningCount int          `json:"warning_count,omitempty"`
	// Graded reports the results of graders among the files, and Logged an engine's log.
	Graded bool `json:"graded,omitempty"`
	Logged bool `json:"logged,omitempty"`
	// Damaged says which files could not be read in full, and why.
	Damaged []Problem `json:"damaged_files,omitempty"`
	Outputs
}

// Problem is an error or a warning.
type Problem struct {
	File    plain.Text `json:"file,omitempty"`
	Line    int        `json:"line,omitempty"`
	Type    string     `json:"type"`
	Message plain.Text `json:"message"`
}

// File is a file of a run.
type File struct {
	Path        string `json:"path"`
	Size        int64  `json:"size"`
	Description string `json:"description"`
}

// reader fills in the evidence.
type reader struct {
	Evidence
	ctx   context.Context
	fsys  fs.FS
	files []File
}

// Read reads the folder of the run with an ID. When ctx ends, it returns what it has with the cause.
func Read(ctx context.Context, fsys fs.FS, runID int64) (Evidence, error) {
	files, err := List(fsys)
	if err != nil {
		return Evidence{}, err
	}
	r := &reader{ctx: ctx, fsys: fsys, files: files}
	r.Graded = slices.ContainsFunc(files, func(f File) bool { return within(f.Path, "graders") })
	r.readInfo()
	r.readOutputs()
	r.readVerdict()
	r.readExperiments(runID)
	r.readTokens()
	r.readSubagents()
	r.readFirewall()
	r.readGateway()
	r.readEngine()
	first(r.find("agent-error.txt"), func(name string) bool {
		cause, err := r.readAll(name)
		if cause = bytes.TrimSpace(cause); len(cause) > 0 {
			r.problem("error", name, 0, plain.Clean(string(cause)))
		}
		return err == nil
	})
	r.readSummary()
	if r.Tokens != nil {
		r.Tokens.finish(r.Subagents)
	}
	return r.Evidence, context.Cause(ctx)
}

// List returns a run's regular files: those at the top, then those in the runtime's folders, then the rest by depth.
func List(fsys fs.FS) ([]File, error) {
	files := []File{}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name[0] == '.' {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files = append(files, File{name, info.Size(), describe(path.Base(name))})
		}
		return err
	})
	rank := func(f File) int {
		if top, _, _ := strings.Cut(f.Path, "/"); top == "sandbox" || top == "mcp-logs" || top == "usage" {
			return 1
		}
		return 2 * strings.Count(f.Path, "/")
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(rank(a), rank(b)) })
	return files, err
}

func describe(name string) string {
	switch name {
	case "aw_info.json":
		return "Engine, trigger and settings"
	case "agent-stdio.log":
		return "Everything the engine printed"
	case "prompt.txt":
		return "The prompt"
	case "agent_output.json", "safeoutputs.jsonl", "safe_output.jsonl":
		return "The writes that the agent asked for"
	case "safe-output-items.jsonl":
		return "The writes that were carried out"
	case "agent_usage.json", "token-usage.jsonl", "token_usage.jsonl":
		return "Tokens used"
	case "access.log", "audit.jsonl":
		return "Network requests"
	case "gateway.jsonl", "rpc-messages.jsonl":
		return "MCP calls"
	case "detection_result.json", "detection.log":
		return "Threat detection"
	}
	switch {
	case strings.HasSuffix(name, ".patch"):
		return "Proposed changes"
	case strings.HasPrefix(name, "job-"):
		return "Actions log"
	}
	return ""
}

// within reports whether a file lies in a folder with one of the names.
func within(file string, folders ...string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(part string) bool { return slices.Contains(folders, part) })
}

// find returns the agent's files whose base names match the patterns, in the patterns' order. It passes over
// the detector's files, which have the same names, and folders in which the agent chooses the names.
func (r *reader) find(patterns ...string) (found []string) {
	for _, pattern := range patterns {
		for _, file := range r.files {
			if matches, _ := path.Match(pattern, path.Base(file.Path)); !matches {
				continue
			}
			top, _, _ := strings.Cut(file.Path, "/")
			if !within(file.Path, "detection", "threat-detection", "safeoutputs-files") && top != "agent" && !strings.Contains(top, "memory") {
				found = append(found, file.Path)
			}
		}
	}
	return found
}

// first reads candidates until one holds something. Layouts overlap, and only one copy may count.
func first(candidates []string, read func(name string) bool) {
	_ = slices.ContainsFunc(candidates, read)
}

func (r *reader) problem(kind, file string, line int, message plain.Text) {
	list, count := &r.Errors, &r.ErrorCount
	if kind == "warning" {
		list, count = &r.Warnings, &r.WarningCount
	}
	*count++
	*list = keep(*list, Problem{plain.Clean(file), line, kind, message})
}

// keep appends to a list that is not full.
func keep[T any](list []T, item T) []T {
	if len(list) >= maxListed {
		return list
	}
	return append(list, item)
}

// slot returns the entry of a name in a tally, which has at most maxNames.
func slot[T any](tally map[plain.Text]*T, name plain.Text) *T {
	if tally[name] == nil && len(tally) >= maxNames {
		name = others
	}
	if tally[name] == nil {
		tally[name] = new(T)
	}
	return tally[name]
}

// Worked reports whether the agent is known to have done anything.
func (e *Evidence) Worked() bool {
	return e.Turns != nil && *e.Turns > 0 || e.Tokens.Total() > 0 || len(e.Tools) > 0 || e.MCP != nil && len(e.MCP.Summary) > 0
}
