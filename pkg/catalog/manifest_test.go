package catalog

import (
	"testing"
	"testing/fstest"
)

func TestAddTakesWhatAManifestLists(t *testing.T) {
	w := newWorld(t)
	w.push("kit/aw.yml", `name: Kit
experimental: true
includes:
  - workflows/*
  - more/aw.yml
  - .github/workflows/ci.yml
  - {source: payload/x.md, destination: .github/workflows/renamed.md}
  - skills/*
  - agents/helper.md
resources: [{source: owners, destination: .github/CODEOWNERS}]
`, "kit/workflows/a.md", flow("", "A."), "kit/workflows/README.md", "Words.", "kit/more/aw.yml", "name: More\nimports: [aw.yml]\n", "kit/more/workflows/b.md", flow("skills: [mine]\n", "B."),
		dir+"ci.yml", "on: push\n", "kit/payload/x.md", flow("", "X."), "kit/skills/review/SKILL.md", "Review.\n", "kit/skills/notes.txt", "",
		"closed/aw.yml", "name: C\nprivate: true\n", "escape/aw.yml", "includes: [{source: a.md, destination: ../a.md}]\n", "lost/aw.yml", "includes: [skills/none]\n")
	for spec, reason := range map[string]string{"closed": "private: true", "escape": "escape/aw.yml:1:12", "lost": "lost/skills/none/SKILL.md"} {
		w.refuses(reason, func() string { return w.add(AddOptions{}, "acme/flows/"+spec) })
	}
	contains(t, w.add(AddOptions{}, "acme/flows/kit"), "experimental", "Left out kit/agents/helper.md", "Left out kit/owners", "Copied "+dir+"ci.yml", "!error")
	if got := w.files(false); got != ".gitattributes a.lock.yml a.md b.lock.yml b.md ci.yml renamed.lock.yml renamed.md shared/kit/skills/review/SKILL.md" {
		t.Errorf("the checkout has %s", got)
	}
	w.expect("b.md", `skills: [mine, "`+dir+`shared/kit/skills/review"]`)
	w.expect("renamed.lock.yml", dir+"shared/kit/skills/review")
	contains(t, w.update(UpdateOptions{}), "a is up to date.", "b is up to date.")
	w.push("kit/skills/review/SKILL.md", "Review well.\n")
	w.update(UpdateOptions{})
	w.expect("shared/kit/skills/review/SKILL.md", "Review well.")
	w.check()
}

func TestSkillsComeAndGoWithTheirWorkflow(t *testing.T) {
	w := newWorld(t)
	const copied = "shared/github/skills/tidy/"
	w.push("workflows/a.md", flow("skills:\n  - skill: .github/skills/tidy/SKILL.md\n  - yours\n", "A."), ".github/skills/tidy/SKILL.md", "One.\n\nTwo.\n\nThree.\n",
		".github/skills/tidy/data/x.bin", "\x00\r\n", "workflows/b.md", flow("skills: [sly]\n", "B."), "sly/SKILL.md", "Not\u202e fine.\n")
	w.refuses("sly/SKILL.md:1", func() string { return w.add(AddOptions{}, "acme/flows/b") })
	w.mustAdd("acme/flows/a")
	w.expect("a.md", "- skill: "+dir+"shared/github/skills/tidy\n  - yours\n")
	w.expect(copied+"data/x.bin", "\x00\r\n")
	w.edit(copied+"SKILL.md", "One.", "Mine.")
	w.push(".github/skills/tidy/SKILL.md", "One.\n\nTwo.\n\nTheirs.\n", ".github/skills/tidy/new.md", "New.\n")
	contains(t, w.update(UpdateOptions{}), "Wrote "+dir+copied+"new.md", "!error")
	w.expect(copied+"SKILL.md", "Mine.", "Theirs.")
	w.check()
	if _, err := Remove(w.Project, RemoveOptions{Workflows: []string{"a"}}); err != nil || w.files(false) != ".gitattributes" {
		t.Errorf("the checkout has %s: %v", w.files(false), err)
	}
}

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{"includes: [workflows/*, skills/*, aw.yml]", "files: [{source: workflows/*, destination: .github/workflows/}]", "skills: [skills/s/SKILL.md, ../x]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, manifest []byte) {
		files := fstest.MapFS{"p/aw.yml": {Data: manifest}, "p/workflows/a.md": {Data: []byte(flow("", "A."))}, "p/skills/s/SKILL.md": {}}
		found, _ := (&session{Report: &Report{}}).unpack(local(files, false).sibling("p"))
		for _, o := range found {
			for _, name := range append(o.skills, o.path) {
				if !isPlainPath(name) {
					t.Errorf("%q leaves the repository", name)
				}
			}
		}
	})
}
