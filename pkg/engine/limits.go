package engine

import (
	"math"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Limits holds the top-level keys that choose the model and bound its use. Embed it in the frontmatter's type.
type Limits struct {
	Model string `yaml:"model" doc:"The model's ID, or an alias such as small or large. Default: the engine's own choice."`
	Budget
	MaxDailyCredits    DailyLimit `yaml:"max-daily-ai-credits" doc:"AI credits that all runs of this workflow may use in 24 hours. Default: no limit."`
	MaxDailyTokens     Amount     `yaml:"max-daily-effective-tokens" doc:"Weighted tokens that all runs of this workflow may use in 24 hours. Default: no limit."`
	MaxTurnCacheMisses decode.Int `yaml:"max-turn-cache-misses" aw:"unsupported=warn" doc:"Cache misses count towards max-ai-credits like any other input."`
	MaxToolCalls       decode.Int `yaml:"max-tool-calls" aw:"unsupported=error" doc:"Use max-turns to bound a run."`
	MaxToolDenials     decode.Int `yaml:"max-tool-denials" aw:"unsupported=warn" doc:"Refused calls count towards max-turns like any other."`
}

// DailyLimit is the key "max-daily-ai-credits".
type DailyLimit struct {
	Value           Amount          `yaml:"value" aw:"short,required"`
	App             *credential.App `yaml:"github-app" doc:"The app that reads earlier runs, to spare the job's rate limit."`
	Backend         string          `yaml:"backend" aw:"unsupported=warn" doc:"Credits are added up from earlier runs' artifacts; remove the key."`
	ContinueOnError bool            `yaml:"continue-on-error" doc:"Run the agent when earlier runs cannot be added up."`
}

// Budget is what the proxy holds one run of an engine to.
type Budget struct {
	MaxTurns   Amount  `json:"max-turns,omitzero" doc:"Requests to the model in one run. Default: 500."`
	MaxCredits Amount  `json:"max-ai-credits,omitzero" doc:"AI credits (US cents) for one run; -1 for no limit. Default: 1000."`
	MaxTokens  Amount  `json:"max-effective-tokens,omitzero" doc:"Weighted tokens for one run. Default: no limit."`
	Models     Models  `json:"models,omitzero" doc:"Which models may be used, their prices, and aliases for them."`
	Weights    Weights `json:"token-weights,omitzero" yaml:"-"`
}

// The limits of a workflow that states none.
const (
	DefaultTurns            = 500
	DefaultCredits          = 1000
	DefaultDetectionCredits = 400
)

// Amount is a limit: a number, which may end in K or M, or an expression. A negative one means no limit.
type Amount struct{ decode.Int }

// DecodeNode implements [decode.Custom].
func (a *Amount) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if _, ok := expr.Whole(n.Value); ok {
		a.Int.DecodeNode(d, n)
	} else if a.Int = parseAmount(n.Value); a.Value == 0 {
		d.Mismatch(n, "a whole number above zero such as 500 or 20K, or -1 for no limit")
	}
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Amount) UnmarshalJSON(data []byte) error {
	if a.Int = parseAmount(strings.Trim(string(data), `" `)); a.Set {
		return nil
	}
	return a.Int.UnmarshalJSON(data)
}

func parseAmount(text string) decode.Int {
	text, unit := strings.ToUpper(strings.ReplaceAll(text, "_", "")), 1.0
	if digits, ok := strings.CutSuffix(text, "K"); ok {
		text, unit = digits, 1e3
	} else if digits, ok := strings.CutSuffix(text, "M"); ok {
		text, unit = digits, 1e6
	}
	number, err := strconv.ParseFloat(text, 64)
	whole := math.Round(number * unit)
	if exact := math.Abs(whole-number*unit) < 1e-3; err != nil || !exact || math.Abs(whole) > 1e15 {
		return decode.Int{}
	}
	return decode.IntOf(int(whole))
}

// Models is the top-level key "models". A key that is not listed here defines an alias.
type Models struct {
	Allowed   []string            `json:"allowed,omitempty" doc:"Patterns of the only models that may be used."`
	Blocked   []string            `json:"blocked,omitempty" doc:"Patterns of models that may not be used."`
	Providers map[string]Provider `json:"providers,omitempty" doc:"Prices, by provider and model."`
	Fallback  *Price              `json:"default-ai-credits-pricing,omitempty" doc:"The price of a model that has no other."`
	Aliases   map[string][]string `json:"aliases,omitempty" yaml:"-"`
}

// Provider lists the prices of one provider's models.
type Provider struct {
	Models map[string]struct {
		Cost Price `json:"cost" doc:"The model's price."`
	} `json:"models" doc:"Models, by ID."`
}

// Price is in US dollars for a million tokens or, when it is below a tenth of a cent, for one.
type Price struct {
	Input      float64  `json:"input" aw:"min=0" doc:"Input tokens."`
	Output     float64  `json:"output" aw:"min=0" doc:"Output tokens."`
	CacheRead  *float64 `json:"cache_read,omitempty" aw:"min=0" doc:"Input tokens read from the cache. Default: a tenth of input."`
	CacheWrite *float64 `json:"cache_write,omitempty" aw:"min=0" doc:"Input tokens written to the cache. Default: input and a quarter."`
	Reasoning  *float64 `json:"reasoning,omitempty" aw:"min=0" doc:"Output tokens spent on reasoning. Default: output."`
}

// plainModels is [Models] without its methods.
type plainModels Models

// DecodeNode implements [decode.Custom].
func (m *Models) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if !n.Is(tree.MapKind) {
		d.Decode(n, (*plainModels)(m))
		return
	}
	aliases, rest := n.Without("allowed", "blocked", "providers", "default-ai-credits-pricing"), n
	for _, alias := range aliases.Fields {
		rest = rest.Without(alias.Key)
	}
	d.Decode(rest, (*plainModels)(m))
	if len(aliases.Fields) > 0 {
		d.Decode(aliases, &m.Aliases)
	}
}

// Shapes implements [decode.Shaped].
func (Models) Shapes() []any { return []any{plainModels{}, map[string]*tree.Node{}} }

// Weights is the key "engine.token-weights".
type Weights struct {
	Multipliers map[string]float64 `json:"multipliers,omitempty" doc:"Weights of models, by the start of their IDs. Default: 1."`
	Classes     struct {
		Input       *float64 `json:"input,omitempty" doc:"Default: 1."`
		CachedInput *float64 `json:"cached-input,omitempty" doc:"Default: 0.1."`
		Output      *float64 `json:"output,omitempty" doc:"Default: 4."`
		Reasoning   *float64 `json:"reasoning,omitempty" doc:"Default: 4."`
		CacheWrite  *float64 `json:"cache-write,omitempty" doc:"Default: 1."`
	} `json:"token-class-weights,omitzero" doc:"Weights of the kinds of token."`
}
