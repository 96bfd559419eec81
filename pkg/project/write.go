package project

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// File is the content that a path should have. Nil content means that it should not exist.
type File struct {
	Path    string
	Content []byte
}

// Write brings files to their given content, and returns the paths that changed. Each file is either
// old or new at every moment, and none is replaced until all are staged, so a full disk changes nothing.
// What a killed process leaves behind, git never offers to commit.
// A file that is already right is left alone. New files belong to the checkout's owner.
func (p *Project) Write(files ...File) (changed []string, err error) {
	if p.draft != nil {
		return p.writeDraft(files), nil
	}
	// This is where git keeps its own temporary files, and `git gc` removes old ones.
	changed, err = p.write(files, func(string) string { return ".git/objects/tmp_gh-aw_" + rand.Text() })
	if err == nil {
		return changed, nil
	}
	// A linked worktree has no such folder, and it may be read-only or on another mount. Git overlooks any file
	// named .git, so that serves everywhere, at the price of a folder for each.
	var folders []string
	more, err := p.write(files, func(dir string) string {
		folders = append(folders, path.Join(dir, ".gh-aw-"+rand.Text()[:12]))
		_ = p.root.Mkdir(folders[len(folders)-1], 0o700) // Creating the file in it reports any failure.
		return folders[len(folders)-1] + "/.git"
	})
	for _, folder := range folders {
		_ = p.root.Remove(folder) // An empty folder does no harm.
	}
	return append(changed, more...), err
}

// write stages each file under the name that temporary gives for its folder.
func (p *Project) write(files []File, temporary func(dir string) string) (changed []string, err error) {
	staged := make([]string, len(files))
	defer func() {
		for _, name := range staged {
			if name != "" {
				_ = p.root.Remove(name) // The error that brought us here is the one to report.
			}
		}
	}()
	for i, file := range files {
		if file.Content == nil {
			continue
		}
		if old, err := p.ReadFile(file.Path); err == nil && bytes.Equal(old, file.Content) {
			continue
		}
		if folder, _ := p.folderOf(file.Path); folder == p.root { // Any other is the file's own, which exists.
			err = p.makeDirs(path.Dir(file.Path))
		}
		if err == nil {
			staged[i] = temporary(path.Dir(file.Path))
			err = p.stage(staged[i], file)
		}
		if err != nil {
			return nil, fmt.Errorf("writing %s: %w", file.Path, err)
		}
	}
	for i, file := range files {
		switch {
		case staged[i] != "":
			err = p.root.Rename(staged[i], file.Path)
		case file.Content == nil:
			if err = p.root.Remove(file.Path); errors.Is(err, fs.ErrNotExist) {
				continue
			}
		default:
			continue
		}
		if err != nil {
			return changed, fmt.Errorf("writing %s: %w", file.Path, err)
		}
		staged[i], changed = "", append(changed, file.Path)
	}
	return changed, nil
}

func (p *Project) stage(temporary string, file File) error {
	folder, name := p.folderOf(temporary)
	out, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(file.Content)
	folder, name = p.folderOf(file.Path)
	if old, statErr := folder.Lstat(name); statErr == nil && old.Mode().IsRegular() {
		err = errors.Join(err, out.Chmod(old.Mode().Perm()))
	}
	return errors.Join(err, out.Close(), p.handOver(temporary))
}

func (p *Project) makeDirs(dir string) error {
	if _, err := p.root.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := p.makeDirs(path.Dir(dir)); err != nil {
		return err
	}
	if err := p.root.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return p.handOver(dir)
}
