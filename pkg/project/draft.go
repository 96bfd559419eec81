package project

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
)

// draft holds the writes that a checkout has not seen yet.
type draft struct {
	mu      sync.RWMutex
	added   fstest.MapFS
	removed map[string]bool
	// folders are those that files were added in.
	folders map[string]bool
}

// Draft returns a view of the checkout that keeps writes in memory, and reads them back, so that a change can be
// compiled before any of it is made. Give its [Project.Pending] to the checkout's [Project.Write]. It needs no closing.
func (p *Project) Draft() *Project {
	return &Project{Dir: p.Dir, start: p.start, root: p.root, folders: p.folders, draft: &draft{added: fstest.MapFS{}, removed: map[string]bool{}, folders: map[string]bool{}}}
}

// Pending returns what was written to a draft, sorted by path.
func (p *Project) Pending() (files []File) {
	p.draft.mu.RLock()
	defer p.draft.mu.RUnlock()
	for name, file := range p.draft.added {
		files = append(files, File{Path: name, Content: file.Data})
	}
	for name := range p.draft.removed {
		files = append(files, File{Path: name})
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// drafted returns the files to look for name in when a draft has decided what it is, and otherwise nil.
func (p *Project) drafted(name string) fstest.MapFS {
	if p.draft == nil {
		return nil
	}
	p.draft.mu.RLock()
	defer p.draft.mu.RUnlock()
	if file := p.draft.added[name]; file != nil {
		return fstest.MapFS{name: file}
	} else if p.draft.removed[name] {
		return fstest.MapFS{}
	} else if _, err := p.root.Stat(name); errors.Is(err, fs.ErrNotExist) {
		below := fstest.MapFS{} // It may be a folder that only the draft has.
		if p.draft.folders[name] {
			below = maps.Clone(p.draft.added)
		}
		return below
	}
	return nil
}

// ReadDir implements [fs.ReadDirFS].
func (p *Project) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := p.list(name)
	if p.draft == nil {
		return entries, err
	}
	p.draft.mu.RLock()
	defer p.draft.mu.RUnlock()
	added, _ := p.draft.added.ReadDir(name) // The draft need not have the folder.
	if err != nil && len(added) == 0 {
		return nil, err
	}
	entries = slices.DeleteFunc(append(added, entries...), func(e fs.DirEntry) bool { return p.draft.removed[strings.TrimPrefix(name+"/", "./")+e.Name()] })
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

func (p *Project) writeDraft(files []File) (changed []string) {
	for _, file := range files {
		old, err := p.ReadFile(file.Path)
		if file.Content == nil && errors.Is(err, fs.ErrNotExist) || file.Content != nil && err == nil && bytes.Equal(old, file.Content) {
			continue
		}
		p.draft.mu.Lock()
		delete(p.draft.added, file.Path)
		delete(p.draft.removed, file.Path)
		if file.Content == nil {
			p.draft.removed[file.Path] = true
		} else {
			p.draft.added[file.Path] = &fstest.MapFile{Data: file.Content}
			for dir := path.Dir(file.Path); !p.draft.folders[dir]; dir = path.Dir(dir) {
				p.draft.folders[dir] = true
			}
		}
		p.draft.mu.Unlock()
		changed = append(changed, file.Path)
	}
	return changed
}
