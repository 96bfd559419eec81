package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// Workspace is a checkout as an agent gets it: its files are writable, but each .git is a copy that is thrown
// away, so no hook or setting that the agent plants is ever read outside.
type Workspace struct {
	Dir    string
	Mounts []Mount
	// repositories are the .git entries that were there before the agent.
	repositories []string
	// configSizes holds the first size of each copy's config file, by the copy's folder.
	configSizes map[string]int
}

// Workspace prepares the checkout in dir.
func (s *Session) Workspace(dir string) (*Workspace, error) {
	w := &Workspace{Dir: filepath.Clean(dir), configSizes: map[string]int{}}
	w.Mounts, w.repositories = []Mount{{Source: w.Dir, Writable: true}}, findRepositories(w.Dir)
	for i, name := range w.repositories {
		// A submodule has a file that names its repository, which lies within its parent's.
		if info, err := os.Lstat(name); err != nil || !info.IsDir() {
			w.Mounts = append(w.Mounts, Mount{Source: name})
			continue
		}
		objects := "/gh-aw/objects/" + strconv.Itoa(i)
		disposable, err := s.Folder("git")
		if err == nil {
			err = copyRepository(name, disposable, objects)
		}
		if err != nil {
			return nil, fmt.Errorf("copying %s for the sandbox: %w", name, err)
		}
		config, _ := os.ReadFile(filepath.Join(disposable, "config"))
		w.configSizes[disposable] = len(config)
		w.Mounts = append(w.Mounts, Mount{Source: disposable, Target: name, Writable: true}, Mount{Source: filepath.Join(name, "objects"), Target: objects})
	}
	return w, nil
}

// Tampered reports whether the agent added a hook to a copy of .git or changed its settings, neither of which has any effect outside.
func (w *Workspace) Tampered() bool {
	for dir, before := range w.configSizes {
		hooks, _ := filepath.Glob(filepath.Join(dir, "hooks", "*"))
		if info, err := os.Lstat(filepath.Join(dir, "config")); len(hooks) > 0 || err != nil || !info.Mode().IsRegular() || info.Size() != int64(before) {
			return true
		}
	}
	return false
}

// Clean removes the repositories that the agent made, which a later step's git would otherwise obey.
func (w *Workspace) Clean() error {
	var err error
	for _, name := range findRepositories(w.Dir) {
		if !slices.Contains(w.repositories, name) {
			openUp(filepath.Dir(name), 0o700)
			err = errors.Join(err, RemoveAll(name))
		}
	}
	return err
}

// openUp gives a folder's owner the permissions that it lacks.
func openUp(dir string, needed fs.FileMode) {
	if info, err := os.Stat(dir); err == nil && info.Mode()&needed != needed {
		_ = os.Chmod(dir, info.Mode()|needed)
	}
}

// findRepositories returns the .git entries below dir. It follows no link.
func findRepositories(dir string) []string {
	var found []string
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			openUp(name, 0o500) // Git can use a folder that cannot be listed.
		}
		if err != nil || entry.Name() != ".git" && entry.Name() != "node_modules" {
			return nil //nolint:nilerr // Another user's folder is not one that the agent could write.
		}
		if entry.Name() == ".git" && entry.Type()&fs.ModeSymlink == 0 {
			found = append(found, name)
		} else if entry.Name() == ".git" {
			_ = os.Remove(name) // Git never checks out such a link, and it could be pointed elsewhere.
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// copyRepository copies all of a .git folder but its credentials and its objects, which it borrows from a read-only mount.
func copyRepository(from, to, objects string) error {
	credentials := regexp.MustCompile(`(?im)^[ \t]*(extraheader|helper|password)[ \t]*=.*$|(https?://)[^/@\s]*@`)
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "objects" || name == "lfs" || name == "hooks"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		case !entry.Type().IsRegular():
			return nil
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if entry.Name() == "config" || entry.Name() == "FETCH_HEAD" {
			data = credentials.ReplaceAll(data, []byte("$2"))
		}
		return errors.Join(err, os.WriteFile(filepath.Join(to, name), data, 0o644))
	})
	return errors.Join(err, os.MkdirAll(filepath.Join(to, "objects", "info"), 0o755), os.MkdirAll(filepath.Join(to, "hooks"), 0o755),
		os.WriteFile(filepath.Join(to, "objects", "info", "alternates"), []byte(objects+"\n"), 0o644))
}
