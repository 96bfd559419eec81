package tools

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Scripts is the top-level "mcp-scripts": tools written in the workflow itself, by name.
type Scripts map[string]*Script

// Script is one inline tool. It has one of Run, JavaScript, Python and Go.
type Script struct {
	decode.Origin
	Description    string            `json:"description" aw:"required" doc:"What the tool does, for the model."`
	Inputs         map[string]Input  `json:"inputs,omitempty" doc:"The tool's arguments."`
	Run            string            `json:"run,omitempty" doc:"Bash. Each input is in the variable INPUT_NAME."`
	JavaScript     string            `json:"script,omitempty" doc:"Body of an async JavaScript function. Each input is a variable."`
	Python         string            `json:"py,omitempty" doc:"Python. The inputs are in the dictionary \"inputs\"."`
	Go             string            `json:"go,omitempty" doc:"Body of a Go main function. The inputs are in the map \"inputs\"."`
	Env            map[string]string `json:"env,omitempty" doc:"The script's environment. No other secret reaches it."`
	Timeout        int               `json:"timeout,omitempty" aw:"min=1" doc:"Seconds that one call may take. Default: 60."`
	Dependencies   []string          `json:"dependencies,omitempty" doc:"Packages to install first: from pip for py, npm for script, and apt for run."`
	AllowedDomains []string          `json:"allowed-domains,omitzero" doc:"Ecosystems and domains that the script may reach and the agent may not."`
}

// Input is one argument of a script.
type Input struct {
	Type        string     `json:"type,omitempty" aw:"enum=string|number|integer|boolean|array|object" doc:"Its JSON type. Default: string."`
	Description string     `json:"description,omitempty" doc:"What it means, for the model."`
	Required    bool       `json:"required,omitempty" doc:"Whether a call must give it."`
	Default     *tree.Node `json:"default,omitempty" doc:"Its value when a call gives none."`
	Items       *tree.Node `json:"items,omitempty" doc:"For an array, the schema of its items, such as {type: string}."`
	Enum        *tree.Node `json:"enum,omitempty" doc:"The values that it may have."`
}

func (s *Script) resolve(name string, diags *diag.List) *Script {
	resolved := *s
	resolved.Env = resolveEnv(s.Origin, s.Env, diags)
	checkDomains(s.Origin, s.AllowedDomains, diags)
	if !isName(name) {
		diags.Errorf(s.At(), "%q cannot name a tool", name).As(diag.TypeParse).Fix(`use letters, digits, "-" and "_"`)
	}
	for input := range s.Inputs {
		if !isName(input) {
			diags.Errorf(s.At("inputs", input), "%q cannot name an input", input).As(diag.TypeParse).Fix(`use letters, digits, "-" and "_"`)
		}
	}
	keys := slices.DeleteFunc([]string{"run", "script", "py", "go"}, func(key string) bool { return s.Node().Get(key).Text() == "" })
	if len(keys) != 1 {
		diags.Errorf(s.At(), "the script %q needs exactly one of run, script, py and go", name).Fix("write its code under one of them")
		return &resolved
	}
	if len(s.Dependencies) > 0 && s.Go != "" {
		diags.Errorf(s.At("dependencies"), "a Go script cannot have dependencies").As(diag.TypeUnsupported).Fix("build the program in a step, and call it from a run script")
	}
	code := s.Node().Get(keys[0])
	for span := range expr.Spans(code.Value) {
		text := expr.Wrap(span.Body)
		if expr.ReadsCredential(text) || slices.ContainsFunc(expr.PathsIn(text), isOutsideText) {
			diags.Errorf(code.PosOf(span.Start), "%s would become part of the code of the script %q", text, name).
				Fix("give it a name under the script's env, and read that variable")
		}
	}
	return &resolved
}

// PackagesFolder holds a folder for each script's dependencies. It is below the runner's temporary folder.
const PackagesFolder = "gh-aw/packages"

// installStep returns the step that installs a script's dependencies, or nil.
func (s *Script) installStep(name string) *tree.Node {
	if len(s.Dependencies) == 0 {
		return nil
	}
	folder := `"$RUNNER_TEMP/` + PackagesFolder + "/" + name + `"`
	install := "sudo apt-get update\nsudo apt-get install --yes --no-install-recommends"
	if s.Python != "" {
		install = "python3 -I -m pip install --target " + folder
	} else if s.JavaScript != "" {
		install = "npm install --ignore-scripts --prefix " + folder
	}
	return tree.Map(
		tree.S("name", "Install the dependencies of "+name),
		tree.F("env", tree.Map(tree.S("PACKAGES", strings.Join(s.Dependencies, "\n")))),
		tree.S("run", `mapfile -t packages <<<"$PACKAGES"`+"\n"+install+` -- "${packages[@]}"`+"\n"),
	).Placed(s.At("dependencies"))
}

// isOutsideText reports whether the context value at path can hold text that someone outside the workflow chose.
func isOutsideText(path string) bool {
	if strings.HasPrefix(path, "github.event") && path != "github.event_name" {
		return !strings.HasSuffix(path, ".number") && !strings.HasSuffix(path, ".id") && !strings.HasSuffix(path, ".sha")
	}
	return path == "github" || path == "github.head_ref" || strings.HasPrefix(path, "steps.sanitized.")
}
