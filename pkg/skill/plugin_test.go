package skill

import (
	"fmt"
	"testing"

	"github.com/ghaw/gh-aw/pkg/diag"
)

func TestAPluginIsLoadedOnce(t *testing.T) {
	for refs, want := range map[[2]string]string{
		{"v1.2.0", "v1.10.0"}: "o/r@v1.10.0 0", {"v1.2.0", "v1"}: "o/r@v1.2.0 0", {"main", "main"}: "o/r@main 0",
		{"v1", "v2"}: "o/r@v1 1", {"main", "next"}: "o/r@main 1",
	} {
		var diags diag.List
		kept := Newest([]Plugin{{Name: "o/r@" + refs[0]}, {Name: "o/r/other@v3"}, {Name: "o/r@" + refs[1]}}, &diags)
		if got := fmt.Sprint(kept[0].Name, " ", len(diags)); got != want || len(kept) != 2 {
			t.Errorf("%v: got %s, of %d plugins", refs, got, len(kept))
		}
	}
}
