package gateway

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func FuzzFlags(f *testing.F) {
	typed := func(name string) *tree.Node { return tree.Map(tree.S("type", name)) }
	properties := map[string]*tree.Node{
		"title": typed("string"), "draft": typed("boolean"), "item_number": typed("number"), "ids": typed("array").With("items", typed("number")),
	}
	f.Add("--draft\n--item-number=3\n--ids\n1,2\n--ids=[3]", "--true")
	f.Fuzz(func(t *testing.T, args, title string) {
		arguments, err := parseFlags(append(strings.Split(args, "\n"), "--other=", "--title", title), properties)
		if err != nil {
			return
		}
		if data, _ := arguments.MarshalJSON(); !json.Valid(data) || !arguments.Get("title").Equal(tree.String(title)) {
			t.Errorf("got %s", data)
		}
	})
}

func FuzzDockerCommand(f *testing.F) {
	f.Add("run -it --rm -e A -eB=c -v/a:/b --entrypoint x image --stdio")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Fields(line)
		if c, err := asContainer(tools.Custom{Command: "docker", Args: words}); err == nil &&
			(c.Container[0] == '-' || !slices.Equal(words, slices.Concat([]string{"run"}, c.Args, []string{c.Container}, c.EntrypointArgs))) {
			t.Errorf("%q became %+v", words, c)
		}
	})
}
