package outputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/tree"
)

// filesFolder holds the attachments that are not patches.
const filesFolder = "safeoutputs-files/"

// attach keeps content beside the record, and notes its name in the request.
func (c *call) attach(name string, content []byte) error {
	c.attachment, c.request = name, c.request.With(attachmentKey, tree.String(name))
	return writeFile(filepath.Join(c.files, name), content)
}

// attached returns the file that came with the request.
func (c *call) attached(limit int) ([]byte, error) {
	if c.attachment == "" {
		return nil, fmt.Errorf("the request has no file with it: call the %s tool instead of writing to the record", c.tool.name)
	}
	if name := strings.TrimPrefix(c.attachment, filesFolder); !isName(name) || name == c.attachment && !strings.HasSuffix(name, ".patch") {
		return nil, fmt.Errorf("%.60q cannot be the name of an attachment", c.attachment)
	}
	return readFile(filepath.Join(c.files, c.attachment), limit)
}

// copyAttachment copies the file or the folder that came with a request, which its check has vouched for.
func (c *call) copyAttachment(dest string) error {
	return filepath.WalkDir(filepath.Join(c.files, c.attachment), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(file)
		return errors.Join(err, writeFile(filepath.Join(dest, below(c.files, file)), content))
	})
}

// Runner runs one command in a sandbox that sees what the agent sees, in its workspace.
// Whatever the agent has planted there, a link or a git hook, reaches nothing more than it could itself.
type Runner func(ctx context.Context, stdout io.Writer, argv ...string) error

var errTooLarge = errors.New("too large")

// capped is a buffer that takes no more than its limit.
type capped struct {
	data     []byte
	limit    int
	exceeded bool
}

func (b *capped) Write(p []byte) (int, error) {
	if b.exceeded = b.exceeded || len(b.data)+len(p) > b.limit; b.exceeded {
		return 0, errTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// shell returns the output of a script in the sandbox, or errTooLarge.
func (c *call) shell(limit int, script string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, 2*time.Minute)
	defer cancel()
	out := &capped{limit: limit}
	err := c.sandbox(ctx, out, append([]string{"sh", "-euc", script, "sh"}, args...)...)
	if out.exceeded {
		return nil, errTooLarge
	}
	return out.data, err
}

// file returns the one file of a request. While the agent runs, it first takes that from the sandbox, and names it by its digest.
func (c *call) file(name, extension string, limit int) ([]byte, error) {
	if c.sandbox != nil {
		content, err := c.readFromSandbox(name, limit)
		if err == nil {
			err = c.attach(fmt.Sprintf("%s%x%s", filesFolder, sha256.Sum256(content), extension), content)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.attached(limit)
}

// readFromSandbox returns a regular file as the agent sees it.
func (c *call) readFromSandbox(name string, limit int) ([]byte, error) {
	content, err := c.shell(limit, `[ -f "$1" ] && [ ! -L "$1" ] && cat -- "$1"`, name)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("%s takes the upload past its limit of size", name)
	case err != nil:
		return nil, fmt.Errorf("%s is not a regular file in the workspace or under /tmp/gh-aw", name)
	}
	return content, nil
}

// findStaged returns a relative path as it is, unless it is only in the folder where prompts for upstream put an output's files.
func (c *call) findStaged(folder, name string) string {
	staged := c.job.Path("safeoutputs", folder, name)
	if _, err := c.shell(0, `[ ! -e "$1" ] && [ -e "$2" ]`, name, staged); err == nil && filepath.IsLocal(name) {
		return staged
	}
	return name
}

// below returns a file's path from root, or its name if it is root itself.
func below(root, file string) string {
	if relative, err := filepath.Rel(root, file); err == nil && relative != "." && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Base(filepath.Join("/", file))
}
