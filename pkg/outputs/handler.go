package outputs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// handledFile, below RUNNER_TEMP, lists the keys of the requests that scripts have carried out.
const handledFile = "gh-aw-handled"

// scriptLoop hands each request to a script. Calling core.setFailed shows only in the exit code.
const scriptLoop = `const { appendFileSync } = await import("node:fs");
for (const { key, item } of JSON.parse(process.env.GH_AW_ITEMS)) {
  const before = process.exitCode;
  process.exitCode = 0;
  const result = await handler(item)();
  if (result?.success === false) core.setFailed(result.error ?? item.type + " failed");
  if (!process.exitCode) appendFileSync(process.env.RUNNER_TEMP + "/` + handledFile + `", key + "\n");
  process.exitCode ||= before;
}
`

// HandlerSteps returns the steps that follow the apply step, whose token variables are given: one for each script and action.
func (c *Config) HandlerSteps(tokens []tree.Field) (steps []*tree.Node) {
	if c.uploadsCoverage() {
		steps = append(steps, c.UploadCoverage.step(tree.Map(tokens...)))
	}
	for _, name := range sortedKeys(c.Scripts) {
		script := c.Scripts[name]
		// The inputs are variables of an outer function, so that the body may declare the same names again.
		inputs := slices.DeleteFunc(sortedKeys(script.Inputs), func(input string) bool { return !token.IsIdentifier(input) || input == "item" })
		code := "const resolvedTemporaryIds = JSON.parse(process.env.GH_AW_IDS);\n" +
			"const handler = (item, { " + strings.Join(inputs, ", ") + " } = item) => async () => {\n" + strings.TrimRight(script.Script, "\n") + "\n};\n" +
			scriptLoop
		env := tree.Map(tree.S("GH_AW_IDS", expr.Wrap("steps."+ApplyStep+".outputs.temporary_id_map")), tree.S("GH_AW_ITEMS", expr.Wrap(relayed(name))))
		steps = append(steps, handlerStep(cmp.Or(script.Name, name), name, "actions/github-script@v9", env, tree.Map(tree.S("script", code))).Placed(script.At()))
	}
	for _, name := range sortedKeys(c.Actions) {
		action := c.Actions[name]
		var env, with *tree.Node
		for _, variable := range sortedKeys(action.Env) {
			env = env.With(variable, tree.String(action.Env[variable]))
		}
		for _, input := range sortedKeys(action.Inputs) {
			with = with.With(input, relayedInput(name, input))
		}
		steps = append(steps, handlerStep(name, name, action.Uses, env, with).Placed(action.At("uses")))
	}
	return steps
}

// relayedInput returns the expression for one argument of the request that a step is handed.
func relayedInput(name, input string) *tree.Node {
	return tree.String(expr.Wrap("fromJSON(" + relayed(name) + " || '{}')[" + expr.Quote(input) + "]"))
}

func handlerStep(title, name, uses string, env, with *tree.Node) *tree.Node {
	return tree.Map(tree.S("name", title), tree.S("id", handlerID(name)), tree.S("if", expr.Wrap("!cancelled() && "+relayed(name))), tree.S("uses", uses), tree.F("env", env), tree.F("with", with))
}

func handlerID(name string) string { return "handle_" + toolName(name) }

// unhandledVariable lists the scripts and actions that were handed requests and did not succeed.
const unhandledVariable = "GH_AW_UNHANDLED"

// RetractEnv returns the variables of the step that runs [Retract], or nil if there is no script or action.
func (c *Config) RetractEnv() map[string]string {
	var names []string
	handlers := slices.Concat(sortedKeys(c.Scripts), sortedKeys(c.Actions))
	if c.uploadsCoverage() {
		handlers = append(handlers, coverageKey)
	}
	for _, name := range handlers {
		names = append(names, expr.Wrap(relayed(name)+" && steps."+handlerID(name)+".outcome != 'success' && "+expr.Quote(toolName(name))+" || ''"))
	}
	if names == nil {
		return nil
	}
	return map[string]string{unhandledVariable: strings.Join(names, " ")}
}

// Retract is the phase that takes the requests that scripts and actions did not carry out off [ItemsFile], so that the next attempt hands them on again.
func Retract(_ context.Context, j *job.Job) error {
	unhandled := strings.Fields(j.Getenv(unhandledVariable))
	if len(unhandled) == 0 {
		return nil
	}
	data, err := readFile(j.Path(ItemsFile), maxRecordBytes)
	if err != nil {
		return err
	}
	handled, _ := readFile(filepath.Join(j.Getenv("RUNNER_TEMP"), handledFile), maxRecordBytes) // No script may have got that far.
	earlier := readEarlier(j)
	var kept []byte
	for line := range bytes.Lines(data) {
		if done := (Applied{}); json.Unmarshal(line, &done) == nil &&
			(!slices.Contains(unhandled, done.Type) || earlier[done.Key].Key != "" || bytes.Contains(handled, []byte(done.Key+"\n"))) {
			kept = append(kept, line...)
		}
	}
	return writeFile(j.Path(ItemsFile), kept)
}
