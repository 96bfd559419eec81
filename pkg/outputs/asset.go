package outputs

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
)

// UploadAsset is the settings of upload-asset.
type UploadAsset struct {
	Common
	Branch      string `json:"branch,omitempty" doc:"Branch that holds the files; a new one must start with assets/. Default: assets/ and the workflow's name."`
	MaxSize     int    `json:"max-size,omitempty" aw:"min=1,max=51200" doc:"Largest file, in KB. Default: 10240."`
	AllowedExts List   `json:"allowed-exts,omitempty" doc:"Extensions that files may have. Default: .png, .jpg and .jpeg."`
}

func (o *UploadAsset) traits(*Config) traits {
	return traits{max: 10, scopes: permission.Writes(permission.Contents)}
}

func (o *UploadAsset) resolve(*Config, Context, *diag.List) {
	o.Branch = cmp.Or(o.Branch, "assets/${{ github.workflow }}")
	o.MaxSize = cmp.Or(o.MaxSize, 10240)
	if len(o.AllowedExts) == 0 {
		o.AllowedExts = List{".png", ".jpg", ".jpeg"}
	}
}

type assetArgs struct {
	Path string `json:"path" aw:"required" doc:"The file, in the workspace or under /tmp."`
}

func (o *UploadAsset) tools() []*tool {
	about := "Publish a file, such as a chart, and get the address to show it by." + mention("Extensions", o.AllowedExts)
	return define(tool{about: about, attaches: true}, o.check, o.apply)
}

// name returns what the call's file is published as: its digest, so that its address is known at once and never changes.
func (o *UploadAsset) name(c *call) string { return strings.TrimPrefix(c.attachment, filesFolder) }

func (o *UploadAsset) url(c *call) string {
	return c.webURL() + "/blob/" + branchName(o.Branch) + "/" + o.name(c) + "?raw=true"
}

func (o *UploadAsset) check(c *call, a *assetArgs) error {
	extension := strings.ToLower(path.Ext(cmp.Or(c.attachment, a.Path)))
	if !o.AllowedExts.matches(strings.TrimPrefix(extension, ".")) {
		if err := o.AllowedExts.permits("extension", extension); err != nil {
			return err
		}
	}
	_, err := c.file(a.Path, extension, o.MaxSize<<10)
	c.reply = "Its address will be " + o.url(c)
	return err
}

func (o *UploadAsset) apply(c *call, _ *assetArgs) error {
	c.outcome.URL = o.url(c)
	return c.withClone(func(r *clone) (err error) {
		// Other runs share the branch, and may get there first.
		for range 3 {
			if err = o.commit(r); err == nil {
				break
			}
		}
		return err
	})
}

func (o *UploadAsset) commit(r *clone) error {
	branch, name := branchName(o.Branch), o.name(r.call)
	tip, err := r.fetch(branch, 1)
	if err != nil || tip == "" && !strings.HasPrefix(branch, "assets/") {
		return cmp.Or(err, fmt.Errorf("the branch %q does not exist, and only one under assets/ is created", branch))
	}
	if _, err := r.run("cat-file", "-e", tip+":"+name); err == nil && tip != "" {
		return nil
	}
	blob, err := r.run("hash-object", "-w", "--no-filters", "--", filepath.Join(r.files, r.attachment))
	var root, sha string
	for _, args := range [][]string{{"read-tree", cmp.Or(tip, "--empty")}, {"update-index", "--add", "--cacheinfo", "100644," + blob + "," + name}, {"write-tree"}} {
		if err == nil {
			root, err = r.run(args...)
		}
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "[skip ci] Add " + name, root}
	if tip != "" {
		args = append(args, "-p", tip)
	}
	if err == nil {
		sha, err = r.run(args...)
	}
	if err != nil {
		return err
	}
	return r.push(branch, sha, false)
}
