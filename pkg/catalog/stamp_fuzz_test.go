package catalog

import (
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// FuzzSourceLine checks that recording a source changes no other setting, and that it can be read back.
func FuzzSourceLine(f *testing.F) {
	for _, settings := range []string{"on: push", "{on: push}", "source: >\n  a/b/c.md@v1\non: |+\n  a\n", "\"source\": a/b/c.md@v1" + commitMark + "x"} {
		f.Add([]byte("---\n" + settings + "\n---\nGo.\n"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = readRecord(content, frontmatter(content)) // It may refuse, but not crash.
		commit := strings.Repeat("a", 40)
		changed, err := codemod.Set("a.md", content, "source", tree.String("a/b/c.md@"+commit))
		if err != nil || !frontmatter(content).Is(tree.MapKind) {
			return
		}
		if got, err := readRecord(changed, frontmatter(changed)); err != nil || got.commit != commit {
			t.Errorf("%q holds %+v: %v", changed, got, err)
		}
		if !frontmatter(changed).Without("source").Equal(frontmatter(content).Without("source")) {
			t.Errorf("%q became %q", content, changed)
		}
	})
}
