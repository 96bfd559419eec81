package lockmeta

import (
	"cmp"
	"slices"
	"strings"
)

const manifestLabel = "gh-aw-manifest:"

// Manifest is the "# gh-aw-manifest:" line: what a lock entrusts, and to whom.
type Manifest struct {
	Version    int         `json:"version"`
	Secrets    []string    `json:"secrets"`
	Actions    []Action    `json:"actions"`
	Containers []Container `json:"containers,omitempty"`
	Redirect   string      `json:"redirect,omitempty"`
	// Destinations maps a secret to the hosts, servers and actions that receive it. It is nil in upstream's locks.
	Destinations map[string][]string `json:"destinations,omitzero"`
	// Unapproved holds the phrases of [Manifest.NewSince] that no one has approved yet.
	Unapproved []string `json:"unapproved,omitempty"`
}

// Action is an action or reusable workflow that a lock calls. Repo includes any path within the repository.
type Action struct {
	Repo    string `json:"repo"`
	SHA     string `json:"sha"`
	Version string `json:"version,omitempty"`
}

// Container is an image that a lock runs.
type Container struct {
	Image       string `json:"image"`
	Digest      string `json:"digest,omitempty"`
	PinnedImage string `json:"pinned_image,omitempty"`
}

// ParseManifest reads a lock's manifest. It returns [ErrAbsent] when there is none.
func ParseManifest(lock []byte) (Manifest, error) {
	var m Manifest
	err := parseLine(lock, manifestLabel, &m)
	return m, err
}

// AddSecret records a secret and the places that it is sent to.
func (m *Manifest) AddSecret(name string, destinations ...string) {
	m.Secrets = append(m.Secrets, name)
	if len(destinations) > 0 {
		if m.Destinations == nil {
			m.Destinations = map[string][]string{}
		}
		m.Destinations[name] = append(m.Destinations[name], destinations...)
	}
}

// AddAction records a step's or job's "uses" and the version that it was pinned from. Local actions are left out.
func (m *Manifest) AddAction(uses, version string) {
	if image, ok := strings.CutPrefix(uses, "docker://"); ok {
		m.AddContainer(image)
	} else if repo, ref, ok := strings.Cut(uses, "@"); ok && !strings.HasPrefix(uses, "./") {
		// Most steps repeat one of the first few actions. Any other repeat is dropped when the list is sorted.
		if action := (Action{Repo: repo, SHA: ref, Version: version}); !slices.Contains(m.Actions[:min(len(m.Actions), 16)], action) {
			m.Actions = append(m.Actions, action)
		}
	}
}

// AddContainer records an image, with or without a digest.
func (m *Manifest) AddContainer(image string) {
	container := Container{Image: image}
	if tag, digest, ok := strings.Cut(image, "@"); ok {
		container = Container{Image: tag, Digest: digest, PinnedImage: image}
	}
	m.Containers = append(m.Containers, container)
}

// Comment returns the line without its leading "# ". Lists are sorted, and hold each item once.
func (m *Manifest) Comment() string { return formatLine(manifestLabel, m.canonical()) }

func (m *Manifest) canonical() Manifest {
	c := Manifest{Version: 1, Redirect: m.Redirect, Unapproved: m.Unapproved, Secrets: distinct(m.Secrets, strings.Compare), Destinations: map[string][]string{}}
	c.Actions = distinct(m.Actions, func(a, b Action) int {
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.SHA, b.SHA), cmp.Compare(a.Version, b.Version))
	})
	c.Containers = distinct(m.Containers, func(a, b Container) int {
		return cmp.Or(cmp.Compare(a.Image, b.Image), cmp.Compare(a.Digest, b.Digest))
	})
	for name, places := range m.Destinations {
		c.Destinations[name] = distinct(places, strings.Compare)
	}
	return c
}

// distinct never returns nil, so that an empty list is written as one.
func distinct[T comparable](items []T, compare func(a, b T) int) []T {
	sorted := append([]T{}, items...)
	slices.SortFunc(sorted, compare)
	return slices.Compact(sorted)
}

// NewSince describes what m entrusts and earlier did not, or did without approval, in phrases such as "the secret KEY".
// These are never new: GitHub's own actions, the tokens that the compiler gives to those and to jobs, another version
// of a known action or image, and any destination when the earlier lock did not record them.
func (m *Manifest) NewSince(earlier Manifest) []string {
	var news []string
	note := func(known bool, phrase string) {
		if (!known || slices.Contains(earlier.Unapproved, phrase)) && !slices.Contains(news, phrase) {
			news = append(news, phrase)
		}
	}
	now := m.canonical()
	for _, name := range now.Secrets {
		standard := slices.Contains([]string{"GITHUB_TOKEN", "GH_AW_GITHUB_TOKEN", "GH_AW_GITHUB_MCP_SERVER_TOKEN", "GH_AW_AGENT_TOKEN", "GH_AW_CI_TRIGGER_TOKEN"}, name)
		pending := slices.ContainsFunc(earlier.Unapproved, func(phrase string) bool { return strings.HasPrefix(phrase+" ", "the secret "+name+" ") })
		known, before := standard || slices.Contains(earlier.Secrets, name), len(news)
		for _, place := range now.Destinations[name] {
			note(known && earlier.Destinations == nil || slices.Contains(earlier.Destinations[name], place) ||
				standard && (strings.HasPrefix(place, "job ") || strings.HasPrefix(place, "actions/")), "the secret "+name+" sent to "+place)
		}
		// A phrase with a destination already asks about the secret.
		if len(news) == before {
			note(known && (!pending || len(now.Destinations[name]) > 0), "the secret "+name)
		}
	}
	for _, action := range now.Actions {
		note(strings.HasPrefix(action.Repo, "actions/") ||
			slices.ContainsFunc(earlier.Actions, func(old Action) bool { return strings.EqualFold(old.Repo, action.Repo) }), "the action "+action.Repo)
	}
	for _, container := range now.Containers {
		note(slices.ContainsFunc(earlier.Containers, func(old Container) bool { return old.name() == container.name() }), "the image "+container.name())
	}
	note(now.Redirect == "" || now.Redirect == earlier.Redirect, "the redirect "+now.Redirect)
	return news
}

// name is the image without its tag.
func (c Container) name() string {
	if colon := strings.LastIndex(c.Image, ":"); colon > strings.LastIndex(c.Image, "/") {
		return c.Image[:colon]
	}
	return c.Image
}
