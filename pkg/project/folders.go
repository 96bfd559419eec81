package project

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// maxFolders bounds the folders that are kept open.
const maxFolders = 16

// folders keeps folders open. Every operation of an [os.Root] opens each folder of its path anew,
// which costs more than reading a small file does.
type folders struct {
	mu   sync.Mutex
	open map[string]*os.Root
}

// folderOf returns an open folder that holds a file, and the file's path in it.
func (p *Project) folderOf(name string) (*os.Root, string) {
	dir, base := path.Split(name)
	f := p.folders
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open[dir] == nil {
		if dir == "" || len(f.open) == maxFolders {
			return p.root, name
		}
		folder, err := p.root.OpenRoot(dir)
		if err != nil {
			return p.root, name // The operation will say what is wrong.
		}
		if f.open == nil {
			f.open = map[string]*os.Root{}
		}
		f.open[dir] = folder
	}
	return f.open[dir], base
}

// list reads a folder of the checkout. An [os.Root] would also ask for the status of every entry, which takes five times as long.
func (p *Project) list(name string) ([]fs.DirEntry, error) {
	if _, err := fs.Stat(p.root.FS(), name); err != nil { // This refuses a link that leads out of the checkout.
		return nil, err
	}
	return os.ReadDir(filepath.Join(p.Dir, name))
}

// Refresh makes the project see folders that have been replaced. Call it between operations on a project that stays open.
func (p *Project) Refresh() {
	f := p.folders
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, folder := range f.open {
		folder.Close()
	}
	f.open = nil
}
