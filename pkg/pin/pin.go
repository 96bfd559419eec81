// Package pin turns the movable names of actions and images into commits and digests.
package pin

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/ghaw/gh-aw/pkg/github"
)

// Set is a repository's pins, backed by a built-in table. It never changes, so goroutines may share it.
type Set struct {
	file file
	// recorded and builtIn list each repository's known versions, by lower-case owner/name.
	recorded, builtIn map[string][]release
	// answers keeps each lookup, since every job of every lock asks for the same few actions.
	answers sync.Map // uses → answer
}

type release struct{ version, sha string }

type answer struct {
	pinned, version string
	ok              bool
}

func newSet(f file) *Set {
	s := &Set{file: f, recorded: map[string][]release{}, builtIn: map[string][]release{}}
	for line := range strings.Lines(builtIn) {
		words := strings.Fields(line)
		s.builtIn[words[0]] = append(s.builtIn[words[0]], release{words[1], words[2]})
	}
	for key, entry := range f.actions {
		name, version, _ := strings.Cut(key, "@")
		s.recorded[Repository(name)] = append(s.recorded[Repository(name)], release{version, entry.SHA})
	}
	for _, releases := range s.recorded {
		slices.SortFunc(releases, func(a, b release) int { return strings.Compare(a.version+a.sha, b.version+b.sha) })
	}
	return s
}

// Repository returns the lower-case owner/name of the repository that holds an action or reusable workflow.
func Repository(uses string) string {
	name, _, _ := strings.Cut(strings.ToLower(uses), "@")
	_, rest, _ := strings.Cut(name, "/")
	if i := strings.Index(rest, "/"); i >= 0 {
		return name[:len(name)-len(rest)+i]
	}
	return name
}

// IsDigest reports whether text is an image's digest.
func IsDigest(text string) bool {
	digits, ok := strings.CutPrefix(text, "sha256:")
	return ok && len(digits) == 64 && strings.Trim(digits, "0123456789abcdef") == ""
}

// Lookup returns uses with its ref replaced by a commit, and the version to note beside it. A local action,
// an image and a commit pass as they are. "v4" or "v4.1" takes the newest known release within it, and never
// one of another major version. When no pin is known, it returns uses and false.
func (s *Set) Lookup(uses string) (pinned, versionComment string, ok bool) {
	if known, asked := s.answers.Load(uses); asked {
		a := known.(answer)
		return a.pinned, a.version, a.ok
	}
	pinned, versionComment, ok = s.lookup(uses)
	s.answers.Store(strings.Clone(uses), answer{pinned, versionComment, ok})
	return pinned, versionComment, ok
}

func (s *Set) lookup(uses string) (pinned, versionComment string, ok bool) {
	if image, isImage := strings.CutPrefix(uses, "docker://"); isImage {
		image, _ = s.Image(image)
		return "docker://" + image, "", true
	}
	if strings.HasPrefix(uses, "./") {
		return uses, "", true
	}
	name, ref, _ := strings.Cut(uses, "@")
	known := s.known(name)
	if github.IsSHA(ref) {
		return uses, newest(known, func(r release) bool { return r.sha == ref }).version, true
	}
	found := release{ref, s.file.actions[uses].SHA}
	if found.sha == "" {
		found = newest(s.recorded[Repository(name)], func(r release) bool { return r.version == ref })
	}
	if found.sha == "" {
		found = newest(known, func(r release) bool { return Satisfies(r.version, ref) })
	}
	if found.sha == "" {
		return uses, "", false
	}
	return name + "@" + found.sha, found.version, true
}

// Satisfies reports whether version is ref itself, or a release within a ref such as "v4".
func Satisfies(version, ref string) bool {
	return version == ref || strings.HasPrefix(version, ref+".") && semver.IsValid(version) && semver.Prerelease(version) == ""
}

// Latest returns the highest version that is known of an action, or "".
func (s *Set) Latest(name string) string {
	return newest(s.known(name), func(r release) bool { return semver.IsValid(r.version) }).version
}

func (s *Set) known(name string) []release {
	return slices.Concat(s.recorded[Repository(name)], s.builtIn[Repository(name)])
}

// newest returns the highest release that matches; of equal ones, the first.
func newest(releases []release, matches func(release) bool) release {
	var best release
	for _, r := range releases {
		if matches(r) && (best.sha == "" || semver.Compare(r.version, best.version) > 0) {
			best = r
		}
	}
	return best
}

// Image returns an image with its digest. When none is known, it returns image and false.
func (s *Set) Image(image string) (pinned string, ok bool) {
	if strings.Contains(image, "@sha256:") {
		return image, true
	}
	if entry, ok := s.file.images[image]; ok {
		return image + "@" + entry.Digest, true
	}
	return image, false
}
