package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Labelling holds the keys of add-labels and remove-labels.
type Labelling struct {
	OnItem
	Kinds
	Filter
}

func (o *Labelling) traits(c *Config) traits { return traits{max: 3, scopes: o.scopes(c, o.Target)} }

// AddLabels is the settings of add-labels.
type AddLabels struct {
	Labelling
	Intents
	CreateIfMissing decode.Bool `json:"create-if-missing,omitzero" doc:"Create a label that the repository lacks. Default: only one that allowed spells out."`
	MaxLabels       decode.Int  `json:"max-labels,omitzero" aw:"min=1" doc:"Most labels in one request. Default: max."`
	ItemSchema      *Shape      `json:"item-schema,omitempty" doc:"JSON Schema that each of a request's labels must satisfy."`
}

// RemoveLabels is the settings of remove-labels.
type RemoveLabels struct{ Labelling }

type labelArgs struct {
	Labels []label `json:"labels" aw:"required" doc:"The labels."`
}

// label is a label's name, perhaps with the reason for it.
type label struct {
	Name string `json:"name" aw:"required,short" doc:"The label's name."`
	intent
}

func labelNames(labels []label) []string {
	var names List
	for _, l := range labels {
		names = append(names, l.Name)
	}
	return names.with()
}

// labelField returns labels as the REST API takes them.
func (c *call) labelField(labels []label) (tree.Field, error) {
	entries := tree.List()
	for _, l := range labels {
		entry, err := c.explained("name", strings.TrimSpace(l.Name), l.intent)
		if err != nil {
			return tree.Field{}, err
		}
		entries.Items = append(entries.Items, entry)
	}
	return tree.F("labels", entries), nil
}

// checkLabels holds labels to a filter and to GitHub's rules.
func checkLabels(filter Filter, labels []string) error {
	const maxLength = 50
	for _, label := range labels {
		if utf8.RuneCountInString(label) > maxLength || strings.Trim(label, ". ") == "" || strings.ContainsFunc(label, unicode.IsControl) {
			return fmt.Errorf("%.60q cannot be a label's name", label)
		}
	}
	return filter.permits("label", labels...)
}

func (o *Labelling) define(about string, limit int, more func(*call, label) error, apply func(*call, *labelArgs) error) []*tool {
	check := func(c *call, a *labelArgs) (err error) {
		names := labelNames(a.Labels)
		if len(names) == 0 {
			return errors.New("labels is empty")
		} else if limit >= 0 && len(names) > limit {
			return fmt.Errorf("%d labels are more than the limit of %d for one request", len(names), limit)
		}
		for _, l := range a.Labels {
			err = cmp.Or(err, checkLabels(o.Filter, []string{strings.TrimSpace(l.Name)}), more(c, l))
		}
		return err
	}
	return define(tool{about: about + mention("Labels", o.Allowed) + mention("Never", o.Blocked), on: o.subjects(), number: "item_number"}, check, apply)
}

func (o *AddLabels) tools() []*tool {
	about := "Add labels to an issue, a pull request or a discussion."
	if o.ItemSchema != nil {
		about += " Each must satisfy the JSON Schema " + jsonText(&o.ItemSchema.Node) + "."
	}
	check := func(c *call, l label) error {
		return cmp.Or(o.admits(l.intent), o.ItemSchema.checkEach(c.args.Get("labels")))
	}
	return o.define(about, o.MaxLabels.Or(o.Max.Value), check, o.apply)
}

// apply adds the labels that it can, and fails for the rest.
func (o *AddLabels) apply(c *call, a *labelArgs) (missing error) {
	if _, err := c.labelField(a.Labels); err != nil {
		return err
	} else if c.item.kind() == trigger.Discussion {
		return c.addLabels(labelNames(a.Labels))
	}
	// GitHub creates the labels that it does not know. That is safe for a name that the workflow's author wrote.
	known := slices.DeleteFunc(a.Labels, func(l label) bool {
		name := strings.TrimSpace(l.Name)
		if o.CreateIfMissing.Or(containsFold(o.Allowed.with(), name) && !strings.Contains(name, wildcard)) {
			return false
		}
		_, err := c.labelIDs([]string{name})
		if err != nil {
			missing = errors.Join(missing, fmt.Errorf("%w (create-if-missing)", err))
		}
		return err != nil
	})
	if len(known) == 0 {
		return missing
	}
	labels, _ := c.labelField(known)
	return errors.Join(missing, c.do(http.MethodPost, c.path("labels"), labels))
}

func (o *RemoveLabels) tools() []*tool {
	check := func(_ *call, l label) error {
		if l.Suggest {
			return errors.New("GitHub takes no suggestion to remove a label")
		}
		return nil
	}
	return o.define("Remove labels from an issue, a pull request or a discussion.", o.Max.Value, check, func(c *call, a *labelArgs) error {
		return c.removeLabels(labelNames(a.Labels))
	})
}

// ReplaceLabel is the settings of replace-label.
type ReplaceLabel struct {
	OnItem
	Kinds
	AllowedAdd    List         `json:"allowed-add,omitempty" doc:"Labels that may be added. Default: all."`
	AllowedRemove List         `json:"allowed-remove,omitempty" doc:"Labels that may be removed. Default: all."`
	Blocked       List         `json:"blocked,omitempty" doc:"Labels that may be neither added nor removed."`
	Transitions   []Transition `json:"allowed-transitions,omitempty" doc:"The only swaps that may be made."`
}

// Transition is a swap of labels.
type Transition struct {
	From string `json:"from" aw:"required" doc:"The label to remove."`
	To   string `json:"to" aw:"required" doc:"The label to add."`
}

func (o *ReplaceLabel) traits(c *Config) traits { return traits{max: 5, scopes: o.scopes(c, o.Target)} }

type swapArgs struct {
	Remove string `json:"label_to_remove" aw:"required" doc:"The label that goes."`
	Add    string `json:"label_to_add" aw:"required" doc:"The label that takes its place."`
}

func (o *ReplaceLabel) tools() []*tool {
	var swaps List
	for _, swap := range o.Transitions {
		swaps = append(swaps, swap.From+" → "+swap.To)
	}
	check := func(_ *call, a *swapArgs) error {
		if strings.EqualFold(a.Add, a.Remove) {
			return errors.New("the two labels are the same")
		}
		return cmp.Or(swaps.permits("swap", a.Remove+" → "+a.Add),
			checkLabels(Filter{o.AllowedAdd, o.Blocked}, []string{a.Add}), checkLabels(Filter{o.AllowedRemove, o.Blocked}, []string{a.Remove}))
	}
	about := "Swap one label of an item for another." + mention("Swaps", swaps) + mention("To add", o.AllowedAdd) + mention("To remove", o.AllowedRemove)
	return define(tool{about: about, on: o.subjects(), number: "item_number"}, check, func(c *call, a *swapArgs) error {
		// In this order, the item is never without either.
		if err := c.addLabels([]string{a.Add}); err != nil {
			return err
		}
		return c.removeLabels([]string{a.Remove})
	})
}

func (c *call) addLabels(labels []string) error {
	if c.item.kind() == trigger.Discussion || len(labels) == 0 {
		return c.relabel("addLabelsToLabelable", labels)
	}
	return c.do(http.MethodPost, c.path("labels"), list("labels", labels))
}

// removeLabels passes over the labels that the item does not have.
func (c *call) removeLabels(labels []string) (err error) {
	present := slices.DeleteFunc(labels, func(label string) bool { return !containsFold(names(c.item.Labels), label) })
	if c.item.kind() == trigger.Discussion {
		return c.relabel("removeLabelsFromLabelable", present)
	}
	for _, label := range present {
		// Someone else, or a try whose answer was lost, may have removed it meanwhile.
		if failure := c.api.Do(c.ctx, http.MethodDelete, c.path("labels", label), nil, nil); !github.IsNotFound(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// labelIDs returns the GraphQL IDs of the labels that exist, and an error that names the others.
func (c *call) labelIDs(labels []string) (ids []string, err error) {
	for _, label := range labels {
		var repo struct{ Label *struct{ ID string } }
		if failure := c.query("LabelID", ", $label: String!", "label(name: $label) { id }", &repo, tree.S("label", label)); failure != nil {
			return nil, failure
		}
		if repo.Label == nil {
			err = errors.Join(err, fmt.Errorf("%s has no label %q", c.repo, label))
		} else {
			ids = append(ids, repo.Label.ID)
		}
	}
	return ids, err
}

// relabel adds labels to a discussion or removes them, as far as they exist.
func (c *call) relabel(mutation string, labels []string) error {
	ids, err := c.labelIDs(labels)
	if len(ids) == 0 {
		return err
	}
	return errors.Join(err, c.mutate(mutation, "", nil, tree.S("labelableId", c.item.NodeID), list("labelIds", ids)))
}
