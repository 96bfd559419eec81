package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const skillName = "SKILL.md"

// localSkills returns the entries of "skills" that name a folder of the workflow's own repository.
func localSkills(root *tree.Node) (names []*tree.Node) {
	for _, entry := range root.Get("skills").Elements() {
		if entry.Is(tree.MapKind) {
			entry = entry.Get("skill")
		}
		if name := entry.Text(); !strings.Contains(name, "@") && !expr.Has(name) && isPlainPath(skillFolder(name)) {
			names = append(names, entry)
		}
	}
	return names
}

func skillFolder(name string) string { return path.Clean(strings.TrimSuffix(name, "/"+skillName)) }

// takeSkills takes a folder that holds skills, and returns where it goes. It returns "" for one that needs no
// copy, and for a name that is no such folder, which the checkout may have.
func (b *bundle) takeSkills(folder string) string {
	to := b.place(folder)
	if to == "" && b.origin.isCheckout {
		return ""
	} else if to == "" {
		to = b.shared(folder)
	}
	var files []string
	for folders, listed := []string{folder}, 0; len(folders) > 0 && b.err == nil; folders = folders[1:] {
		names, below, err := b.origin.list(folders[0])
		if listed += len(names) + len(below); err == nil && listed > maxParts {
			err = fmt.Errorf("its skills in %s have more than %d files", folder, maxParts)
		}
		b.fail(err)
		for _, name := range names {
			files = append(files, path.Join(folders[0], name))
		}
		for _, name := range below {
			folders = append(folders, path.Join(folders[0], name))
		}
	}
	if !slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == skillName }) {
		return ""
	}
	for _, file := range files {
		b.take(skillPart, file, to+strings.TrimPrefix(file, folder))
	}
	return to
}

// giveSkills takes the skills of a workflow's package, and lists them in the workflow, since no engine looks in the workflow folder.
func (b *bundle) giveSkills(file string) {
	for _, folder := range b.origin.skills {
		p, to := b.parts[file], cmp.Or(b.place(folder), b.shared(folder))
		if b.err != nil {
			return
		}
		root := frontmatter(p.content)
		if slices.ContainsFunc(localSkills(root), func(n *tree.Node) bool { return strings.HasPrefix(to+"/", skillFolder(n.Value)+"/") }) || b.takeSkills(folder) == "" {
			continue
		}
		key, value := "skills", tree.List(slices.Concat(root.Get("skills").Elements(), []*tree.Node{tree.String(to)})...)
		if root.Get(key).Is(tree.ListKind) {
			key, value = fmt.Sprint("skills.", len(root.Get(key).Items)), tree.String(to)
		}
		content, err := codemod.Set(file, p.content, key, value)
		if b.fail(err); err == nil {
			p.content = content
		}
	}
}

// copiedSkills returns the folders at a workflow's origin that its skills under shared/ may be copies of.
func (s *session) copiedSkills(root *tree.Node) (folders []string) {
	for _, name := range localSkills(root) {
		if folder, ok := strings.CutPrefix(skillFolder(name.Value), path.Join(s.Dir, "shared")+"/"); ok && strings.HasPrefix(folder, "github/") {
			folders = append(folders, "."+folder)
		} else if ok {
			folders = append(folders, folder)
		}
	}
	return folders
}
