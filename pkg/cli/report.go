package cli

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/source"
)

// presenter prints a compile's report in the chosen format.
type presenter struct {
	format               string
	json, stats, verbose bool
	linting              bool
	out, talk            io.Writer
	// files is where excerpts are read from. It is nil when there is no checkout.
	files fs.FS
}

func (p *presenter) start(cmd *cobra.Command) error {
	p.out, p.talk, p.verbose, p.linting = cmd.OutOrStdout(), cmd.ErrOrStderr(), verbose(cmd), cmd.Name() == "lint"
	if p.json {
		p.format = "json"
	}
	if formats := []string{"text", "json", "sarif", "github"}; !slices.Contains(formats, p.format) {
		return fmt.Errorf("unknown format %q; %s", p.format, diag.Suggest(p.format, formats))
	}
	return nil
}

// present prints the report, or the failure that stands in for it, and returns the command's outcome.
func (p *presenter) present(options *compile.Options, report *compile.Report, failure error) (err error) {
	if failure != nil {
		printf(p.talk, "error: %v\n", failure)
		report = compile.Fallback(options.Workflows, failure)
	}
	var all diag.List
	for _, result := range report.Results {
		all = append(append(all, result.Errors...), result.Warnings...)
	}
	// An import's mistake is in every result that uses it, and a reader needs it once.
	all = all.Sorted()
	if causes := slices.DeleteFunc(slices.Clone(all), isVerdict); causes.HasErrors() {
		all = causes // That the dry run failed is no news beside why.
	}
	switch p.format {
	case "json":
		err = printJSON(p.out, append([]*compile.Result{}, report.Results...))
	case "sarif":
		err = printJSON(p.out, all.SARIF())
	case "github":
		for _, d := range all {
			printf(p.out, "%s\n", d.Annotation())
		}
		for _, result := range report.Results {
			if result.Diff != "" { // Escaped, no line of a lock can be taken for a workflow command.
				printf(p.out, "%s\n", diag.Command("notice", diag.Pos{}, result.Diff))
			}
		}
	}
	if failure == nil {
		p.text(report, all)
		p.summary(options, report, all)
	}
	if err == nil && !report.Valid() {
		return exitStatus(1)
	}
	return err
}

func isVerdict(d *diag.Diagnostic) bool { return d.Type == compile.TypeVerdict }

func (p *presenter) text(report *compile.Report, all diag.List) {
	if p.format != "text" {
		return
	}
	var file string
	var lines []string
	var text strings.Builder
	for _, d := range all {
		if d.Severity == diag.Info && !d.Fatal && d.RuleID == "" && !p.verbose {
			text.WriteString(d.File + ": note: " + d.Message + "\n")
			continue
		}
		if d.File != file {
			data, _ := fs.ReadFile(p.files, d.File) // A diagnostic reads well without its excerpt too.
			file, lines = d.File, strings.Split(source.Normalize(data), "\n")
		}
		excerpt := ""
		if d.Line > 0 && d.Line <= len(lines) && !strings.HasSuffix(d.Type, "_lock") {
			excerpt = lines[d.Line-1]
		}
		text.WriteString(d.Render(excerpt))
	}
	printf(p.talk, "%s", text.String())
	for _, result := range report.Results {
		if result.Diff != "" {
			printf(p.out, "%s", result.Diff)
		}
	}
}

func (p *presenter) summary(options *compile.Options, report *compile.Report, all diag.List) {
	compiled := report.Compiled()
	if p.stats {
		p.sizes(compiled)
	}
	for _, file := range report.Written {
		if p.verbose || options.Emit {
			printf(p.talk, "Wrote %s\n", file)
		}
	}
	for _, file := range report.Removed {
		printf(p.talk, "Removed %s\n", file)
	}
	errors, warnings := 0, 0
	for _, d := range all {
		if d.Fatal {
			errors++
		} else if d.Severity != diag.Info {
			warnings++
		}
	}
	changed := len(report.Written) + len(report.Removed)
	done, written := "Compiled "+count(len(compiled), "workflow"), count(changed, "file")+" changed"
	if p.linting {
		done = "Scanned " + count(len(compiled), "lock")
	}
	if changed == 0 {
		written = "nothing was written"
	}
	printf(p.talk, "%s: %s, %s; %s.\n", done, count(errors, "error"), count(warnings, "warning"), written)
	for _, result := range report.Results {
		if gate := result.DryRun; gate != nil {
			printf(p.talk, "Dry run %s. Not checked: %s.\n", gate.Gate, strings.Join(gate.UnverifiedEffects, "; "))
			if gate.Emitted {
				printf(p.talk, "The locks are now test versions; \"gh aw compile\" restores the real ones.\n")
			}
		}
	}
}

// sizes prints the locks, largest first. The table is talk when another format has standard output.
func (p *presenter) sizes(compiled []*compile.Result) {
	slices.SortStableFunc(compiled, func(a, b *compile.Result) int { return len(b.Lock.Text) - len(a.Lock.Text) })
	var rows [][]string
	for _, result := range compiled {
		built := result.Lock
		rows = append(rows, []string{built.Path, strconv.Itoa(len(built.Text)), count(built.Jobs, "job"), count(built.Steps, "step")})
	}
	out := p.talk
	if p.format == "text" {
		out = p.out
	}
	_ = printTable(out, []string{"LOCK", "BYTES", "JOBS", "STEPS"}, rows) // As with printf.
}
