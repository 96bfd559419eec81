package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/source"
)

const localLabel = "current (local changes)"

// significant returns a text's lines without what editors add: a byte order mark, and space at the ends of lines and of the file.
func significant(content []byte) (lines []string) {
	for line := range strings.Lines(strings.TrimSpace(source.Normalize(content))) {
		lines = append(lines, strings.TrimRight(line, " \t\n"))
	}
	return lines
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

func same(a, b []byte) bool {
	return bytes.Equal(a, b) || !isBinary(a) && slices.Equal(significant(a), significant(b))
}

func hasConflict(content []byte) bool { return bytes.Contains(content, []byte("<<<<<<< "+localLabel)) }

// merge returns local with the changes that lead from base to incoming, in local's line ends.
func merge(ctx context.Context, local, base, incoming []byte) (merged []byte, conflict bool, err error) {
	switch {
	case same(base, incoming) || same(local, incoming):
		return local, false, nil
	case same(local, base):
		return source.SavedLike(local, incoming), false, nil
	case slices.ContainsFunc([][]byte{local, base, incoming}, isBinary):
		return nil, false, errors.New("it is not text, and both you and its source have changed it: remove yours to take the new one")
	}
	dir, err := os.MkdirTemp("", "gh-aw-merge")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string][]byte{"local": local, "base": base, "incoming": incoming} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.TrimRight(source.Normalize(content), "\n")+"\n"), 0o600); err != nil {
			return nil, false, err
		}
	}
	merged, err = git.Repo{Dir: dir}.Pipe(ctx, nil, "merge-file", "--stdout", "--diff3",
		"-L", localLabel, "-L", "base (original)", "-L", "new (upstream)", "local", "base", "incoming")
	// The exit status counts conflicts up to 127.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() < 128 && hasConflict(merged) {
		return source.SavedLike(local, merged), true, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("merging: %w", err)
	}
	return source.SavedLike(local, merged), false, nil
}

// distance counts the lines that only one of two texts has.
func distance(a, b []byte) (lines int) {
	surplus := map[string]int{}
	for _, line := range significant(a) {
		surplus[line]++
	}
	for _, line := range significant(b) {
		surplus[line]--
	}
	for line, count := range surplus {
		if line != "" && !strings.HasPrefix(line, "source:") {
			lines += max(count, -count)
		}
	}
	return lines
}
