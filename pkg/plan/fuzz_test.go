package plan

import (
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/expr"
)

// FuzzRefer checks that text comes back whole when each variable holds its own expression, and that Actions sees none in it.
func FuzzRefer(f *testing.F) {
	f.Add("$HOME ${a} $${{ a.b }}{{ ${{ 'x}}' }} $")
	f.Fuzz(func(t *testing.T, text string) {
		if expr.Unclosed(text) >= 0 {
			t.Skip("the compiler refuses it")
		}
		variables := Variables{}
		referred := string(variables.refer(nil, text, strings.Clone))
		want := expr.Replace(text, func(span expr.Span) string { return expr.Wrap(span.Body) })
		if got := Expand(referred, func(name string) string { return variables[name] }); got != want || expr.Has(referred) {
			t.Errorf("%q became %q, and then %q", text, referred, got)
		}
	})
}
