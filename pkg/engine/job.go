package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// addServices lets the agent reach the TCP ports that the job's services publish.
func (p *Plan) addServices(services *tree.Node, inContainer bool) {
	for _, service := range services.Entries() {
		for _, mapping := range service.Value.Get("ports").Texts() {
			parts := strings.Split(":"+strings.TrimSuffix(mapping, "/tcp"), ":")
			outer, inner := parts[len(parts)-2], parts[len(parts)-1]
			if _, err := strconv.ParseUint(inner, 10, 16); err != nil {
				continue // UDP, or a range.
			}
			if outer == "" {
				outer = expr.Wrap("job.services[" + expr.Quote(service.Key) + "].ports[" + expr.Quote(inner) + "]")
			}
			// A job container has a loopback of its own, and reaches a service by its name.
			if inContainer {
				outer += "=" + service.Key + ":" + inner
			}
			p.Sandbox.Ports = append(p.Sandbox.Ports, outer)
		}
	}
}

// exported returns the variables that steps visibly write to GITHUB_ENV, which prompts often tell the agent to read.
// It leaves out all that may hold a credential: by its name, or because its step has one besides the job's read-only token.
func exported(steps []*tree.Node) []string {
	var names []string
	for _, step := range steps {
		script := step.Get("run").Text()
		if !strings.Contains(script, "GITHUB_ENV") || hasOwnSecret(step) {
			continue
		}
		for line := range strings.Lines(script) {
			_, rest, found := strings.Cut(line, "echo ")
			if !found {
				_, rest, _ = strings.Cut(line, "printf ")
			}
			rest = strings.TrimLeft(rest, `"' `)
			if end := strings.IndexAny(rest, "=<"); end > 0 && isVariable(rest[:end]) && !soundsSecret(rest[:end]) {
				names = append(names, rest[:end])
			}
		}
	}
	return names
}

// scratchNames returns the entries of /tmp that steps name, apart from gh-aw's own and any that a step with a secret names.
func scratchNames(steps []*tree.Node) []string {
	shared := map[string]bool{}
	for _, step := range steps {
		trusted := sync.OnceValue(func() bool { return !hasOwnSecret(step) })
		step.Walk(func(text *tree.Node) {
			for rest, found := text.Value, true; found; {
				_, rest, found = strings.Cut(rest, "/tmp/")
				after := strings.TrimLeftFunc(rest, func(r rune) bool { return ascii.InWord(r, "._-") })
				name := strings.TrimRight(rest[:len(rest)-len(after)], ".")
				if before, seen := shared[name]; name != "" && name != "gh-aw" && !strings.HasPrefix(name, "gh-aw-session") {
					shared[name] = (before || !seen) && !soundsSecret(name) && trusted()
				}
			}
		})
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(shared)), func(name string) bool { return !shared[name] })
}

func hasOwnSecret(step *tree.Node) (found bool) {
	step.Walk(func(text *tree.Node) {
		found = found || slices.ContainsFunc(expr.PathsIn(text.Value), func(path string) bool {
			return strings.HasPrefix(path, "secrets") && path != "secrets.github_token" || strings.HasPrefix(path, "steps.") && soundsSecret(path)
		})
	})
	return found
}

func soundsSecret(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"TOKEN", "KEY", "SECRET", "PASS", "CREDENTIAL", "AUTH", "JWT", "ACTIONS_", "GITHUB_"},
		func(word string) bool { return strings.Contains(name, word) })
}
