package meter

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/engine"
)

// matches reports whether a model's ID fits a pattern, ignoring case and either's provider.
func matches(pattern, model string) bool {
	ok, _ := path.Match(strings.ToLower(path.Base(pattern)), strings.ToLower(path.Base(model)))
	return ok
}

// listPrice estimates a model's price from its family. The first row that fits applies.
func listPrice(model string) (engine.Price, bool) {
	for _, row := range []struct {
		pattern       string
		input, output float64
	}{
		{"*opus-4[.-]1*", 15, 75}, {"*opus*", 5, 25}, {"*sonnet*", 3, 15}, {"*haiku*", 1, 5},
		{"gemini*flash-lite*", 0.25, 1.5}, {"gemini*flash*", 0.5, 3}, {"gemini*pro*", 2, 12},
		{"gpt*nano*", 0.2, 1.25}, {"gpt-5-mini*", 0.25, 2}, {"gpt*mini*", 0.75, 4.5}, {"gpt*pro*", 30, 180},
		{"gpt-4*", 2.5, 10}, {"gpt-5.4*", 2.5, 15}, {"gpt-5.[23]*", 1.75, 14}, {"gpt-5.1*", 1.25, 10}, {"gpt-5", 1.25, 10}, {"gpt-*", 5, 30},
	} {
		if matches(row.pattern, model) {
			return engine.Price{Input: row.input, Output: row.output}, true
		}
	}
	return engine.Price{}, false
}

// price returns the workflow's price for the first of the models' IDs that has one, else an estimate.
func price(models engine.Models, ids ...string) engine.Price {
	for _, id := range ids {
		for _, provider := range slices.Sorted(maps.Keys(models.Providers)) {
			for name, model := range models.Providers[provider].Models {
				if strings.EqualFold(name, id) {
					return model.Cost
				}
			}
		}
	}
	if listed, ok := listPrice(ids[0]); ok {
		return listed
	}
	// An unknown model must not be free, or it would have no budget.
	return *cmp.Or(models.Fallback, &engine.Price{Input: 5, Output: 25})
}

func or(value *float64, fallback float64) float64 { return *cmp.Or(value, &fallback) }

// credits returns what tokens cost in US cents.
func (t Tokens) credits(p engine.Price) float64 {
	reasoning := min(t.Reasoning, t.Output)
	cents := 100 * (float64(t.Input)*p.Input + float64(t.Output-reasoning)*p.Output + float64(reasoning)*or(p.Reasoning, p.Output) +
		float64(t.CacheRead)*or(p.CacheRead, p.Input/10) + float64(t.CacheWrite)*or(p.CacheWrite, p.Input*1.25))
	// Workflows state prices both for a token and for a million, and no real price could be either.
	if max(p.Input, p.Output) < 0.001 {
		return cents
	}
	return cents / 1e6
}

// effective returns tokens as they count towards max-effective-tokens.
func (t Tokens) effective(w engine.Weights, model string) float64 {
	multiplier, longest := 1.0, -1
	for prefix, value := range w.Multipliers {
		if len(prefix) > longest && strings.HasPrefix(strings.ToLower(model), strings.ToLower(prefix)) {
			multiplier, longest = value, len(prefix)
		}
	}
	c := w.Classes
	return multiplier * (float64(t.Input)*or(c.Input, 1) + float64(t.CacheRead)*or(c.CachedInput, 0.1) + float64(t.CacheWrite)*or(c.CacheWrite, 1) +
		float64(max(t.Output-t.Reasoning, 0))*or(c.Output, 4) + float64(t.Reasoning)*or(c.Reasoning, 4))
}
