package compile

import (
	"bytes"
	"cmp"
	"path"
	"runtime"
	"time"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/lock"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/project"
)

// Maintain brings the maintenance workflow into line with the locks in dir, as is needed once some are removed.
func Maintain(p *project.Project, dir string) (diag.List, error) {
	b, err := newCall(p, Options{Dir: dir, Offline: true})
	if err != nil {
		return nil, err
	}
	if !b.notes.HasErrors() {
		b.maintain(&Report{}, &b.notes)
	}
	return b.notes, nil
}

// maintain writes the workflow that closes expired items, or removes ours when nothing expires.
func (b *batch) maintain(report *Report, diags *diag.List) {
	if file, prior := b.maintenance(report); file.Content != nil {
		report.Written = append(report.Written, b.save(file, diags)...)
	} else if bytes.Contains(prior, []byte(lock.MaintenanceHeader)) {
		report.Removed = append(report.Removed, b.save(file, diags)...)
	}
}

// maintenance returns that workflow, without content when nothing expires, and what is on disk in its place.
// It goes by the folder's locks, so that compiling one workflow and compiling all agree.
func (b *batch) maintenance(report *Report) (project.File, []byte) {
	texts := map[string][]byte{}
	for _, result := range report.Compiled() {
		texts[result.Lock.Path] = result.Lock.Text
	}
	locks, _ := project.Files(b.project, b.Dir, project.LockSuffix) // A folder that cannot be listed has no locks to serve.
	expiries := make([]time.Duration, len(locks))
	parallel.Each(len(locks), runtime.GOMAXPROCS(0), func(i int) {
		text := texts[locks[i]]
		if text == nil {
			text, _ = b.project.ReadFile(locks[i])
		}
		expiries[i] = outputs.ShortestExpiry(text)
	})
	var shortest time.Duration
	for _, after := range expiries {
		shortest = min(cmp.Or(shortest, after), cmp.Or(after, shortest))
	}
	file := project.File{Path: path.Join(b.Dir, lock.MaintenanceFile)}
	prior, _ := b.project.ReadFile(file.Path)
	if shortest > 0 && !b.config.Maintenance.Off {
		settings := b.settings
		settings.Runtime = settings.Runtime.NoWeakerThan(prior)
		file.Content = lock.Maintenance(shortest, settings)
	}
	return file, prior
}
