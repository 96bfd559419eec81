package memory

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

func (c *Cache) archive(j *job.Job) string {
	return filepath.Join(j.Getenv("RUNNER_TEMP"), archiveDir, c.name()+".tar")
}

// restore cleans what the cache action unpacked. Any job of the repository can write a cache, and the
// workflow's own steps read this one outside the sandbox, so only plain, allowed files stay.
func (c *Cache) restore(_ context.Context, j *job.Job) error {
	dir, kept := j.Path(c.name()), 0
	err := filepath.WalkDir(dir, func(full string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			if err := os.RemoveAll(full); err != nil {
				return err
			}
			return fs.SkipDir
		case entry.IsDir():
			return nil
		case !entry.Type().IsRegular() || c.refusal(full) != "":
			j.Logf("removed %s: it is not a plain file of an allowed type", full)
			return os.Remove(full)
		}
		kept++
		return os.Chmod(full, 0o644)
	})
	if err != nil {
		return err
	}
	j.Logf("restored %s (files: %d)", c.name(), kept)
	return os.MkdirAll(dir, 0o755)
}

// pack writes no archive for a cache that is over a limit, which then keeps its last entry.
func (c *Cache) pack(j *job.Job, redact func([]byte) []byte) error {
	if err := os.MkdirAll(filepath.Dir(c.archive(j)), 0o755); err != nil {
		return err
	}
	file, err := os.Create(c.archive(j))
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	archive := tar.NewWriter(buffer)
	skip := func(name, why string) { j.Warnf("%s/%s is not saved: %s", c.name(), name, why) }
	err = walk(j.Dir, c.name(), c.refusal, skip, func(name string, data []byte) error {
		data = redact(data)
		header := &tar.Header{Name: string(redact([]byte(name))), Mode: 0o644, Size: int64(len(data))}
		// Workflows tell how fresh cached data is by its time.
		if info, err := os.Lstat(j.Path(c.name(), name)); err == nil {
			header.ModTime = info.ModTime().Truncate(time.Second)
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	})
	if err := errors.Join(err, archive.Close(), buffer.Flush(), file.Close()); err != nil {
		j.Errorf("%s is not saved: %v", c.name(), err)
		return os.Remove(c.archive(j))
	}
	return nil
}

// save unpacks the archive where the cache action takes it from.
func (c *Cache) save(ctx context.Context, j *job.Job) error {
	file, err := os.Open(c.archive(j))
	if err != nil {
		return err
	}
	defer file.Close()
	dir := j.Path(c.name())
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	archive, total := tar.NewReader(bufio.NewReader(file)), int64(0)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return c.validate(ctx, j, withoutTokens, "cache", dir)
		} else if err != nil {
			return err
		}
		name := header.Name
		if total += header.Size; header.Size > maxFileBytes || total > maxFolderBytes || header.Typeflag != tar.TypeReg ||
			!fs.ValidPath(name) || strings.Contains("/"+name, "/.git/") || c.refusal(name) != "" {
			return fmt.Errorf("its artifact holds %q, which this memory does not keep", name)
		}
		data, err := io.ReadAll(archive)
		if err == nil {
			err = writeFile(dir, name, data)
		}
		if err == nil {
			err = os.Chtimes(filepath.Join(dir, name), time.Time{}, header.ModTime)
		}
		if err != nil {
			return err
		}
	}
}
