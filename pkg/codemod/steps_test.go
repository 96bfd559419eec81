package codemod

import (
	"testing"

	"github.com/ghaw/gh-aw/pkg/tree"
)

func TestOnlyDiscardedEditsOfTheRequestsNeedAPerson(t *testing.T) {
	const file = "/tmp/gh-aw/agent_output.json"
	for script, discarded := range map[string]bool{
		"jq . " + file + " > mine.json":                               false,
		"cp " + file + " mine.json":                                   false,
		"f=" + file + "\ncat $f > $fresh":                             false,
		`echo x | tee "$GH_AW_SAFE_OUTPUTS" ` + file:                  false,
		"json.load(open('" + file + "', 'r'))":                        false,
		"echo {} >>" + file:                                           true,
		"f=\"" + file + "\"\njq . $f > new && mv new \"${f}\"\n":      true,
		"const p = '" + file + "'\nfs.writeFileSync(\n  p, '{}')":     true,
		"fs.writeFileSync(process.env.GH_AW_AGENT_OUTPUT, '{}')":      true,
		"with open('" + file + "', 'w') as out: json.dump(data, out)": true,
	} {
		r := &rewrite{root: tree.Map(tree.F("post-steps", tree.List(tree.Map(tree.S("run", script)))))}
		if discardedEdits(r); (len(r.findings) > 0) != discarded {
			t.Errorf("%q gave %v", script, r.findings)
		}
	}
}
