package lock

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/pin"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Pinning is the part of [Settings] that says what a lock may trust.
type Pinning struct {
	Pins *pin.Set
	// Unresolved says why a name that was looked up got no pin.
	Unresolved map[string]error
	// Earlier is the manifest of the existing lock, or nil. Its pins serve where Pins has none.
	Earlier *lockmeta.Manifest
	// Approve accepts all that the lock entrusts beyond Earlier.
	Approve bool
}

// Movable is an action or image that a workflow names by a tag or branch.
type Movable struct {
	Name            string
	IsImage, Pinned bool
}

// pinAll replaces every movable ref by a commit or digest, and records in the manifest what each step is entrusted with.
func (b *builder) pinAll() {
	for _, j := range b.jobs {
		j.settings = b.pinContainers(b.pin(j.settings))
		place := "job " + j.id
		b.recordSecrets(j.settings, place)
		for i, step := range j.steps {
			j.steps[i] = b.pin(b.forServer(step))
			b.recordSecrets(step, place)
		}
	}
	b.recordSecrets(b.w.Env, "every job")
	for _, server := range b.w.Node().Get("mcp-servers").Entries() {
		b.recordSecrets(server.Value, cmp.Or(hostOf(server.Value.Get("url").Text()), "server "+server.Key))
	}
	for _, script := range b.w.Node().Get("mcp-scripts").Entries() {
		b.recordSecrets(script.Value, "script "+script.Key)
	}
	b.review()
}

// pin returns a step or job with its "uses" pinned.
func (b *builder) pin(n *tree.Node) *tree.Node {
	uses := n.Get("uses")
	if !uses.Is(tree.StringKind) || strings.HasPrefix(uses.Value, "./") {
		return n
	}
	if image, ok := strings.CutPrefix(uses.Value, "docker://"); ok {
		return n.With("uses", uses.WithText("docker://"+b.digest(image, uses.Pos)))
	}
	mirrors := b.settings.Config.Mirrors
	mirror, redirected := mirrors.Actions[uses.Value]
	if !redirected && len(mirrors.Actions) > 0 {
		// An entry may also name the release that a shorter ref stands for.
		_, version, _ := b.settings.Pins.Lookup(uses.Value)
		name, _, _ := strings.Cut(uses.Value, "@")
		mirror, redirected = mirrors.Actions[name+"@"+version]
	}
	if redirected {
		uses, mirrors.Prefixes = uses.WithText(mirror), nil
	}
	pinned, version, known := b.settings.Pins.Lookup(uses.Value)
	// The runtime is left out of the manifest, so that a bump of its pin changes no other line.
	if uses.Value != b.runtime {
		pos := uses.Pos
		if pos.Line == 0 {
			pos = n.Pos
		}
		if !known {
			pinned, version, known = b.pinOtherwise(uses.Value, b.placed(pos))
		}
		// The compiler's own actions move with the compiler.
		if _, ref, _ := strings.Cut(uses.Value, "@"); ref != "" && !github.IsSHA(ref) && (uses.Pos.Line > 0 || redirected || !known) {
			b.lock.Movables = append(b.lock.Movables, Movable{Name: uses.Value, Pinned: known})
		}
		pinned = mirrors.Relocate(pinned)
		b.lock.Manifest.AddAction(pinned, version)
	}
	return n.With("uses", &tree.Node{Kind: tree.StringKind, Value: pinned, Comment: version, Pos: uses.Pos})
}

func (b *builder) placed(pos diag.Pos) diag.Pos {
	if pos.Line == 0 {
		return b.w.At()
	}
	return pos
}

// pinOtherwise deals with an action that the repository's pins and the built-in ones lack.
func (b *builder) pinOtherwise(uses string, pos diag.Pos) (pinned, version string, ok bool) {
	name, ref, _ := strings.Cut(uses, "@")
	if latest := b.settings.Pins.Latest(name); ref == "" && latest != "" {
		b.diags.Warnf(diag.Low, pos, "%s names no version, so the newest known one, %s, is used", name, latest).Fix("write %s@%s", name, latest)
		return b.settings.Pins.Lookup(name + "@" + latest)
	}
	if _, err := github.ParseRepo(pin.Repository(uses)); err != nil || ref == "" || expr.Has(uses) {
		b.diags.Errorf(pos, "%q does not name an action and its version", uses).Fix("write it as owner/repo@ref, or ./path for a local action")
		return uses, "", false
	}
	if earlier := b.settings.Earlier; earlier != nil {
		for _, action := range earlier.Actions {
			if action.Repo == name && github.IsSHA(action.SHA) && pin.Satisfies(action.Version, ref) {
				return name + "@" + action.SHA, action.Version, true
			}
		}
	}
	severity := diag.Medium
	if b.settings.AllowActionRefs {
		severity = diag.Low
	}
	d := b.diags.Warnf(severity, pos, "no commit is known for %s, so it is not pinned", uses).As("unpinned_action").
		Fix(`run "gh aw compile" with a network, then commit %s and the lock`, pin.Path)
	if cause := b.settings.Unresolved[uses]; cause != nil {
		d.Message += ": " + cause.Error()
		if errors.Is(cause, pin.ErrNoSuchRef) {
			d.Fix("correct the version").Fatal = !b.settings.AllowActionRefs
		}
	}
	return uses, "", false
}

func (b *builder) pinImage(image tools.Image) string {
	image.Name = b.digest(image.Name, image.Pos)
	b.lock.Images = append(b.lock.Images, image)
	return image.Name
}

// pinContainers returns a job's settings with the images of its container and services pinned.
func (b *builder) pinContainers(settings *tree.Node) *tree.Node {
	pinned := func(container *tree.Node) *tree.Node {
		if image := container.Get("image"); image.Is(tree.StringKind) {
			return container.With("image", image.WithText(b.digest(image.Value, image.Pos)))
		} else if container.Is(tree.StringKind) {
			return container.WithText(b.digest(container.Value, container.Pos))
		}
		return container
	}
	if container := settings.Get("container"); container != nil {
		settings = settings.With("container", pinned(container))
	}
	for _, service := range settings.Get("services").Entries() {
		settings = settings.With("services", settings.Get("services").With(service.Key, pinned(service.Value)))
	}
	return settings
}

// digest returns an image with its digest, if one is known.
func (b *builder) digest(image string, pos diag.Pos) string {
	if image == "" || expr.Has(image) {
		return image
	}
	if mirror, ok := b.settings.Config.Images[image]; ok {
		image = mirror.Image + "@" + mirror.Digest
	}
	pinned, known := b.settings.Pins.Image(image)
	if earlier := b.settings.Earlier; !known && earlier != nil {
		if i := slices.IndexFunc(earlier.Containers, func(c lockmeta.Container) bool { return c.Image == image && pin.IsDigest(c.Digest) }); i >= 0 {
			pinned, known = image+"@"+earlier.Containers[i].Digest, true
		}
	}
	if !known {
		d := b.diags.Warnf(diag.Info, b.placed(pos), "no digest is known for the image %s, so it is not pinned", image).As("unpinned_image").
			Fix(`run "gh aw compile" with a network and Docker, then commit %s and the lock`, pin.Path)
		if cause := b.settings.Unresolved[image]; cause != nil {
			d.Message += ": " + cause.Error()
		}
	}
	if !strings.Contains(image, "@") {
		b.lock.Movables = append(b.lock.Movables, Movable{Name: image, IsImage: true, Pinned: known})
	}
	b.lock.Manifest.AddContainer(pinned)
	return pinned
}

func (b *builder) recordSecrets(n *tree.Node, place string) {
	destinations := []string{place}
	if uses := n.Get("uses"); uses != nil {
		destinations[0], _, _ = strings.Cut(uses.Value, "@")
	} else if run := n.Get("run"); run != nil && run.Pos.Line == 0 {
		destinations = nil // The runtime only passes a secret on, and the feature that has it do so records where.
	}
	n.Walk(func(text *tree.Node) {
		for _, secret := range expr.Secrets(text.Value) {
			b.lock.Manifest.AddSecret(secret, destinations...)
		}
	})
}

// review reports what the lock entrusts and the earlier one did not. The manifest remembers it until it is approved,
// since otherwise a second compile would find nothing new.
func (b *builder) review() {
	if b.settings.Earlier == nil || b.settings.Approve {
		return
	}
	b.lock.Manifest.Unapproved = b.lock.Manifest.NewSince(*b.settings.Earlier)
	for _, news := range b.lock.Manifest.Unapproved {
		var pos diag.Pos
		b.w.Node().Walk(func(text *tree.Node) {
			if i := strings.Index(text.Value, strings.Split(news, " ")[2]); i >= 0 && pos.Line == 0 {
				pos = text.PosOf(i)
			}
		})
		b.diags.Warnf(diag.Medium, b.placed(pos), "%s is new in this workflow", news).As("unapproved_change").
			Fix(`if you trust it, run "gh aw compile %s --approve"`, b.w.ID)
	}
}
