// Package project is a checkout and its files. Every path is relative to the checkout's root, uses
// forward slashes, and cannot leave the checkout, through a symbolic link either.
package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// MaxFileSize is the largest file that is read.
const MaxFileSize = 10 << 20

// ErrNoCheckout means that a folder is not inside a checkout.
var ErrNoCheckout = errors.New("no checkout found")

// Project is an open checkout. It is an [fs.FS].
type Project struct {
	// Dir is the absolute path of the checkout's root.
	Dir string
	// start is the absolute path that relative arguments start from.
	start string
	root  *os.Root

	folders *folders
	// draft is nil unless writes stay in memory.
	draft *draft
}

// Open opens the checkout that holds dir: the nearest folder with .git or .github/workflows. It runs no git,
// so it also works on an export and on a checkout that someone else owns.
func Open(dir string) (*Project, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("finding the checkout: %w", err)
	}
	for dir = start; !exists(dir, ".git") && !exists(dir, DefaultWorkflowDir); dir = filepath.Dir(dir) {
		if filepath.Dir(dir) == dir {
			return nil, fmt.Errorf(`%w at or above %s: run this inside a repository, or with Docker mount one: docker run --rm -i -v "$PWD:/workspace" IMAGE`, ErrNoCheckout, start)
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the checkout: %w", err)
	}
	return &Project{Dir: dir, start: start, root: root, folders: &folders{}}, nil
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Close releases the checkout.
func (p *Project) Close() error {
	p.Refresh()
	return p.root.Close()
}

// Open implements [fs.FS].
func (p *Project) Open(name string) (fs.File, error) {
	if files := p.drafted(name); files != nil {
		return files.Open(name)
	}
	return p.root.FS().Open(name)
}

// Stat implements [fs.StatFS].
func (p *Project) Stat(name string) (fs.FileInfo, error) {
	if files := p.drafted(name); files != nil {
		return files.Stat(name)
	}
	return p.root.Stat(name)
}

// IsLink reports whether the checkout has a symbolic link at name.
func (p *Project) IsLink(name string) bool {
	info, err := p.root.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// ReadFile implements [fs.ReadFileFS]. It reads only regular files, of at most [MaxFileSize].
func (p *Project) ReadFile(name string) ([]byte, error) { return p.ReadStart(name, MaxFileSize) }

// ReadStart is like [Project.ReadFile], but returns no more than limit bytes.
func (p *Project) ReadStart(name string, limit int64) ([]byte, error) {
	if files := p.drafted(name); files != nil {
		data, err := files.ReadFile(name)
		return data[:min(int64(len(data)), limit)], err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	folder, base := p.folderOf(name)
	file, err := folder.OpenFile(base, flags, 0)
	if err != nil && folder != p.root && !errors.Is(err, fs.ErrNotExist) {
		file, err = p.root.OpenFile(name, flags, 0) // A link may lead out of its folder, yet stay in the checkout.
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", name, MaxFileSize>>20)
	}
	data := make([]byte, min(info.Size(), limit))
	length, err := io.ReadFull(file, data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // An editor is rewriting it.
	}
	return data[:length], err
}

// Rel turns a path that a user typed into one relative to the root, or fails if it lies outside.
func (p *Project) Rel(typed string) (string, error) {
	absolute := typed
	if !filepath.IsAbs(typed) {
		absolute = filepath.Join(p.start, typed)
	}
	relative, err := filepath.Rel(p.Dir, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the checkout %s", typed, p.Dir)
	}
	return filepath.ToSlash(relative), nil
}
