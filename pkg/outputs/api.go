package outputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// refused reports that GitHub will not do something for this token or repository, however often it is asked.
func refused(err error) bool {
	var failure *github.Error
	return errors.As(err, &failure) && !failure.RateLimited &&
		slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusGone}, failure.Status)
}

// path returns the REST path of the target as an issue, or of something below it.
func (c *call) path(below ...any) string {
	return c.repo.Path(append([]any{"issues", c.number}, below...)...)
}

// send makes a REST request whose body is fields, less the empty ones, and returns the answer as an item.
func (c *call) send(method, path string, fields ...tree.Field) (*item, error) {
	var answer json.RawMessage
	if err := c.api.Do(c.ctx, method, path, tree.Map(fields...), &answer); err != nil {
		return nil, err
	}
	var made item
	_ = json.Unmarshal(answer, &made) // Some answers are lists, or empty, and nobody reads those.
	return &made, nil
}

// do is send for a request whose answer is of no use.
func (c *call) do(method, path string, fields ...tree.Field) error {
	_, err := c.send(method, path, fields...)
	return err
}

// list returns a field that holds names, and that is left out when there are none.
func list(key string, names []string) tree.Field {
	if len(names) == 0 {
		return tree.Field{}
	}
	return tree.F(key, tree.Strings(names...))
}

// mutate runs a mutation. If out is not nil, it gets the selected fields.
func (c *call) mutate(name, selection string, out any, input ...tree.Field) error {
	document := fmt.Sprintf("mutation($input: %sInput!) { %s(input: $input) { %s } }",
		strings.ToUpper(name[:1])+name[1:], name, cmp.Or(selection, "clientMutationId"))
	var data map[string]json.RawMessage
	if err := c.api.GraphQL(c.ctx, document, tree.Map(tree.F("input", tree.Map(input...))), &data); err != nil || out == nil {
		return err
	}
	return json.Unmarshal(data[name], out)
}

// query reads fields of the call's repository. parameters declares the variables other than its owner and name.
func (c *call) query(operation, parameters, selection string, out any, variables ...tree.Field) error {
	document := "query " + operation + "($owner: String!, $name: String!" + parameters + ") { repository(owner: $owner, name: $name) { " + selection + " } }"
	variables = append(variables, tree.S("owner", c.repo.Owner), tree.S("name", c.repo.Name))
	return c.api.GraphQL(c.ctx, document, tree.Map(variables...), &struct{ Repository any }{out})
}

func jsonText(n *tree.Node) string {
	encoded, _ := n.MarshalJSON() // It cannot fail.
	return string(encoded)
}
