package workflow

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// The jobs that the compiler generates. Users' workflows name them.
const (
	PreActivationJob = "pre_activation"
	ActivationJob    = "activation"
	AgentJob         = "agent"
	DetectionJob     = "detection"
	SafeOutputsJob   = "safe_outputs"
	ConclusionJob    = "conclusion"
)

// IsBuiltinJob reports whether an entry of "jobs" adds to a generated job instead of defining one.
func IsBuiltinJob(name string) bool {
	switch name {
	case PreActivationJob, "pre-activation", ActivationJob, AgentJob, DetectionJob, SafeOutputsJob, "safe-outputs", ConclusionJob,
		"update_cache_memory", "push_repo_memory", "update_comment_memory":
		return true
	}
	return false
}

// Steps are plain Actions steps, passed through as they were written.
type Steps []*tree.Node

// DecodeNode implements [decode.Custom].
func (s *Steps) DecodeNode(_ *decode.Decoder, n *tree.Node) { *s = n.Elements() }

// Shapes implements [decode.Shaped].
func (Steps) Shapes() []any { return []any{[]step{}} }

type step struct {
	decode.Origin
	ID               string            `yaml:"id"`
	Name             string            `yaml:"name"`
	If               string            `yaml:"if"`
	Uses             string            `yaml:"uses"`
	With             map[string]string `yaml:"with"`
	Run              string            `yaml:"run"`
	Shell            string            `yaml:"shell"`
	WorkingDirectory string            `yaml:"working-directory"`
	Env              *tree.Node        `yaml:"env"`
	ContinueOnError  decode.Bool       `yaml:"continue-on-error"`
	TimeoutMinutes   decode.Int        `yaml:"timeout-minutes"`
}

// CheckStep reports what would make Actions refuse a step that a user wrote.
func CheckStep(n *tree.Node, diags *diag.List) {
	var wrapper struct {
		Step step `yaml:"step"`
	}
	decode.Into(tree.Map(tree.Field{Key: "step", Value: n, Pos: n.Pos}), &wrapper, diags)
	if s := wrapper.Step; (s.Uses == "") == (s.Run == "") && n.Is(tree.MapKind) || n.Is(tree.NullKind) {
		diags.Errorf(n.Pos, `a step needs exactly one of "uses" and "run"`).As(diag.TypeParse).Fix("split it into two steps, or add what it should do")
	}
	n.Walk(func(text *tree.Node) { checkPrivateScripts(text, diags) })
}

// privateScript matches the folder in which upstream's runtime unpacks its own scripts, and a test for a file there.
var privateScript = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(-[efx] +"?)?(?:\$\{?RUNNER_TEMP\}?|\$\{\{ *runner\.temp *\}\}|/opt|/tmp)/gh-aw/actions/([\w.-]*)`)
})

// checkPrivateScripts refuses a step that would fail for want of one of upstream's scripts. A step that looks first may cope.
func checkPrivateScripts(text *tree.Node, diags *diag.List) {
	if !strings.Contains(text.Value, "/gh-aw/actions/") {
		return
	}
	if match := privateScript().FindStringSubmatchIndex(text.Value); match != nil {
		d := diags.Warnf(diag.Low, text.PosOf(match[0]), "upstream's private runtime scripts (gh-aw/actions/%s) are not supported", text.Value[match[4]:match[5]])
		if d.As(diag.TypeUnsupported).Fix("remove the call, or keep a script of your own in the repository; GitHub's runners already have gh"); match[2] < 0 {
			d.Fatal, d.Severity = true, diag.High
		}
	}
}

// Job is an entry of "jobs": a plain Actions job, or additions to a generated one.
type Job struct {
	decode.Origin
	Name            string            `yaml:"name"`
	Needs           []string          `yaml:"needs" doc:"Default: activation."`
	If              string            `yaml:"if"`
	RunsOn          *tree.Node        `yaml:"runs-on"`
	Permissions     permission.Set    `yaml:"permissions"`
	Environment     *tree.Node        `yaml:"environment"`
	Concurrency     *tree.Node        `yaml:"concurrency"`
	Outputs         map[string]string `yaml:"outputs"`
	Env             *tree.Node        `yaml:"env"`
	Defaults        *tree.Node        `yaml:"defaults"`
	SetupSteps      Steps             `yaml:"setup-steps" doc:"Steps that come first of all."`
	PreSteps        Steps             `yaml:"pre-steps" doc:"Steps that come before the job's own."`
	Steps           Steps             `yaml:"steps"`
	TimeoutMinutes  decode.Int        `yaml:"timeout-minutes"`
	Strategy        *tree.Node        `yaml:"strategy"`
	ContinueOnError decode.Bool       `yaml:"continue-on-error"`
	Container       *tree.Node        `yaml:"container"`
	Services        *tree.Node        `yaml:"services"`
	RestoreMemory   bool              `yaml:"restore-memory" doc:"Fill the memories' folders before the job's steps. Nothing is saved."`
	DetectionGate   string            `yaml:"detection-gate" aw:"enum=status-only" doc:"Always met: only a job's own needs and if make it wait on detection."`
	Uses            string            `yaml:"uses" doc:"A reusable workflow to call."`
	With            *tree.Node        `yaml:"with"`
	Secrets         *tree.Node        `yaml:"secrets"`
}
