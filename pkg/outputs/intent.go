package outputs

import (
	"cmp"
	"errors"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Intents holds the key of the outputs whose changes to an issue GitHub shows with a reason, or keeps for a person to accept.
type Intents struct {
	IssueIntent decode.Bool `json:"issue-intent,omitzero" doc:"Let the agent give a rationale and a confidence, or only suggest the change. Default: true."`
}

// intent holds the arguments that say why a change is made.
type intent struct {
	Rationale  string `json:"rationale" doc:"Why, in at most 280 characters."`
	Confidence string `json:"confidence" aw:"enum=LOW|MEDIUM|HIGH" doc:"How sure you are."`
	Suggest    bool   `json:"suggest" doc:"Leave the change to an issue for a person to accept."`
}

// offer returns a tool that takes the arguments of [intent] only if the workflow allows them.
func (o Intents) offer(t tool) tool {
	allowed := o.IssueIntent.Or(true)
	t.granted = map[string]bool{"rationale": allowed, "confidence": allowed, "suggest": allowed}
	return t
}

// admits is the same rule for an intent inside another argument.
func (o Intents) admits(why intent) error {
	if why != (intent{}) && !o.IssueIntent.Or(true) {
		return errors.New("this workflow takes no rationale, confidence or suggest (issue-intent)")
	}
	return nil
}

// maySuggest keeps a suggestion from being carried out where GitHub has no suggestions.
func (c *call) maySuggest(why intent) error {
	if why.Suggest && c.item.kind() != trigger.Issue {
		return skipf("#%d is not an issue, and GitHub keeps suggestions only for those", c.number)
	}
	return nil
}

// reasons returns an intent as input fields of GraphQL, where the flag for a suggestion has several names.
func (c *call) reasons(why intent, flag string) []tree.Field {
	const maxRationale = 280
	fields := []tree.Field{tree.S("rationale", sanitize.Shorten(c.policy().Line(why.Rationale), maxRationale)), tree.S("confidence", why.Confidence)}
	if why.Suggest {
		fields = append(fields, tree.F(flag, tree.Bool(true)))
	}
	return fields
}

// explained returns a name as the REST API takes it: alone, or under key beside its intent. An empty name is null.
func (c *call) explained(key, name string, why intent) (*tree.Node, error) {
	value := cmp.Or(tree.Text(name), tree.Null())
	if why == (intent{}) || c.item.kind() != trigger.Issue {
		return value, c.maySuggest(why)
	}
	why.Confidence = strings.ToLower(why.Confidence)
	return tree.Map(append(c.reasons(why, "suggest"), tree.F(key, value))...), nil
}
