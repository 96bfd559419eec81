package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// frontmatter returns nil for a file that has none, or has mistakes in it.
func frontmatter(content []byte) *tree.Node {
	file, err := source.Split(content)
	if err != nil {
		return nil
	}
	return tree.Parse([]byte(file.Frontmatter), "", file.FrontmatterLine, &diag.List{})
}

// Settings are written into a workflow as it is installed.
type Settings struct {
	Engine, StopAfter string
	NoStopAfter       bool
}

func (s Settings) check() error {
	if s.StopAfter != "" && s.NoStopAfter {
		return errors.New("--stop-after cannot be combined with --no-stop-after")
	}
	return engine.CheckFlag(s.Engine)
}

func (s Settings) apply(name string, content []byte) (_ []byte, err error) {
	if s.Engine != "" {
		key := "engine"
		if frontmatter(content).Get(key).Is(tree.MapKind) {
			key = "engine.id"
		}
		content, err = codemod.Set(name, content, key, tree.String(s.Engine))
	}
	if err == nil && (s.NoStopAfter || s.StopAfter != "") {
		content, err = withStopAfter(name, content, s.StopAfter)
	}
	return content, err
}

func stopAfter(content []byte) string { return frontmatter(content).Get("on", "stop-after").Text() }

func withStopAfter(name string, content []byte, value string) ([]byte, error) {
	if value == "" {
		return codemod.Set(name, content, "on.stop-after", nil)
	}
	return codemod.Set(name, content, "on.stop-after", tree.String(value))
}

// A source has room for one ref, and an update needs two: the commit that was installed, and the branch or tag to
// look at next. One of them goes in a comment, so that other tools still read the file.
const (
	followsMark = " # follows "
	commitMark  = " # commit "
)

// record is what a workflow's source line says.
type record struct {
	Spec
	// commit is empty when only a branch or tag was recorded.
	commit, follows string
}

// sourceLine returns a file's lines, the index of its source line or -1, and that line's mark and the ref after it.
func sourceLine(content []byte, root *tree.Node) (lines []string, index int, mark, ref string) {
	lines = strings.Split(source.Normalize(content), "\n")
	field, found := root.Field("source")
	if index = field.Pos.Line - 1; !found || field.Pos.Column != 1 || !strings.Contains(lines[index], "source") {
		return lines, -1, "", ""
	}
	for _, mark := range []string{followsMark, commitMark} {
		if _, rest, ok := strings.Cut(lines[index], mark); ok {
			ref, _, _ = strings.Cut(rest, " ")
			return lines, index, mark, ref
		}
	}
	return lines, index, "", ""
}

func readRecord(content []byte, root *tree.Node) (record, error) {
	text := root.Get("source").Text()
	spec, err := ParseSpec(text)
	if err != nil || !isMarkdown(spec.Path) {
		return record{}, fmt.Errorf("its source %.200q is not owner/repo/path.md@ref: correct it, or remove it", text)
	}
	r := record{Spec: spec, follows: spec.Ref}
	switch _, _, mark, ref := sourceLine(content, root); {
	case github.IsSHA(spec.Ref) && mark == followsMark:
		r.commit, r.follows = spec.Ref, ref
	case github.IsSHA(spec.Ref):
		r.commit, r.follows = spec.Ref, ""
	case mark == commitMark && github.IsSHA(ref):
		r.commit = ref
	}
	return r, nil
}

// stamp records in a workflow where it came from. byName puts the branch or tag in the source, and the commit in the comment.
func stamp(name string, content []byte, o origin, byName bool) ([]byte, error) {
	ref, comment := o.commit, ""
	if o.follows != "" && byName {
		ref, comment = o.follows, commitMark+o.commit
	} else if o.follows != "" {
		comment = followsMark + o.follows
	}
	content, err := codemod.Set(name, content, "source", tree.String(o.spec(ref)))
	if err != nil {
		return nil, err
	}
	lines, i, mark, old := sourceLine(content, frontmatter(content))
	if i >= 0 && mark != "" {
		lines[i] = strings.Replace(lines[i], mark+old, comment, 1)
	} else if i >= 0 {
		lines[i] += comment
	}
	return []byte(strings.Join(lines, "\n")), nil
}

// numbered gives one of several copies a title of its own. Runs with one title would share a concurrency group.
func numbered(name string, content []byte, number int) ([]byte, error) {
	file, _ := source.Split(content) // It was split when it was downloaded.
	title := frontmatter(content).Get("name").Text()
	lines := strings.Split(file.Body, "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "# ") }); i >= 0 {
		title = cmp.Or(title, strings.TrimSpace(lines[i][2:]))
	}
	if title == "" {
		return content, nil // The title is the file's name.
	}
	return codemod.Set(name, content, "name", tree.String(fmt.Sprint(title, " ", number)))
}
