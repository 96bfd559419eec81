package outputs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// reference is an item's number, or the temporary ID of an item that the same run creates.
type reference string

var temporaryID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)#?\baw_\w{3,12}\b`) })

// temporary returns the reference as a temporary ID, or "" if it is none.
func (r reference) temporary() string {
	if temporaryID().FindString(string(r)) != string(r) {
		return ""
	}
	return strings.ToLower(strings.TrimPrefix(string(r), "#"))
}

// resolve returns where a reference points. Before anything is created, a temporary ID gives the number 0.
func (c *call) resolve(r reference) (github.Repo, int, error) {
	// An item of the call's repository may also be written as owner/name#1, or by its address.
	r = reference(strings.TrimPrefix(strings.TrimPrefix(string(r), c.repo.String()+"#"), c.webURL()+"/issues/"))
	id := r.temporary()
	if id == "" {
		number, err := strconv.Atoi(strings.TrimPrefix(string(r), "#"))
		if err != nil || number < 1 {
			return c.repo, 0, fmt.Errorf("%.40q is neither an item's number nor a temporary_id", r)
		}
		return c.repo, number, nil
	}
	made, err := c.madeUnder(id, func(made Applied) bool { return made.Number > 0 && made.Type != "add_comment" })
	if err != nil || made.Number == 0 {
		return c.repo, 0, err
	}
	repo, err := github.ParseRepo(made.Repo)
	return repo, made.Number, err
}

// mayFollow skips a request whose temporary ID has come to stand for someone else's issue of the same title,
// unless the request could have named that issue itself.
func (c *call) mayFollow(r reference, target string) error {
	twin := c.made[r.temporary()]
	if _, outside := c.chooseRepo(twin.Repo); twin.Number > 0 && twin.Key == "" && (target != wildcard || outside != nil) {
		return skipf("%s stands for %s, which this workflow did not open (target)", r, twin.URL)
	}
	return nil
}

// madeUnder returns what was created under a temporary ID, if it suits. Before anything is created, that is nothing, and no error.
func (c *call) madeUnder(id string, suits func(Applied) bool) (Applied, error) {
	switch {
	case c.client == nil || c.staged(c.tool.output):
		return Applied{}, nil
	case suits(c.made[id]):
		return c.made[id], nil
	case slices.ContainsFunc(c.accepted, func(other *call) bool { return other.id == id && c.staged(other.tool.output) }):
		return Applied{}, skipf("%s was only previewed", id)
	}
	return Applied{}, fmt.Errorf("no item was created under the temporary_id %s", id)
}

// substitute replaces each #aw_NAME in text by a reference to what was created under it, or by its address.
func (c *call) substitute(text string) string {
	return temporaryID().ReplaceAllStringFunc(text, func(match string) string {
		made, ok := c.made[reference(match).temporary()]
		switch {
		case !ok || match[0] != '#':
			return match
		case made.Number == 0 || made.Type == "add_comment" || c.tool.service != nil:
			return cmp.Or(made.URL, made.ID)
		case strings.EqualFold(made.Repo, c.repo.String()):
			return fmt.Sprint("#", made.Number)
		}
		return fmt.Sprint(made.Repo, "#", made.Number)
	})
}

// inOrder returns requests as they are to be applied: those that first selects, then the rest,
// each after the requests whose temporary IDs it uses. A cycle is cut where it closes.
func inOrder(requests []*tree.Node, first func(*tree.Node) bool) (ordered []*tree.Node) {
	creators, seen := map[string]*tree.Node{}, map[*tree.Node]bool{}
	for _, request := range slices.Backward(requests) {
		creators[reference(request.Get(idKey).Text()).temporary()] = request
	}
	var visit func(request *tree.Node)
	visit = func(request *tree.Node) {
		if request == nil || seen[request] {
			return
		}
		seen[request] = true
		request.Walk(func(text *tree.Node) {
			for _, match := range temporaryID().FindAllString(text.Value, -1) {
				visit(creators[reference(match).temporary()])
			}
		})
		ordered = append(ordered, request)
	}
	for _, early := range []bool{true, false} {
		for _, request := range requests {
			if !early || first(request) {
				visit(request)
			}
		}
	}
	return ordered
}
