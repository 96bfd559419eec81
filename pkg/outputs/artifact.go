package outputs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// UploadArtifact is the settings of upload-artifact.
type UploadArtifact struct {
	Common
	MaxUploads    int         `yaml:"max-uploads" json:"-" aw:"min=1,max=20" doc:"Most uploads in one run. Default: 1."`
	RetentionDays decode.Int  `yaml:"retention-days" json:"-" aw:"min=1,max=90" doc:"Days for which GitHub keeps an artifact."`
	SkipArchive   decode.Bool `json:"skip-archive,omitzero" doc:"Upload single files as they are, so that a browser can show them."`
	MaxSizeBytes  int         `json:"max-size-bytes,omitempty" aw:"min=1" doc:"Largest upload. Default: 100 MB."`
	AllowedPaths  List        `json:"allowed-paths,omitempty" doc:"Globs of the files that may be uploaded. Default: all."`
	Filters       FileFilters `json:"filters,omitzero" doc:"Globs that narrow every upload."`
	Defaults      struct {
		IfNoFiles string `json:"if-no-files,omitempty" aw:"enum=error|ignore" doc:"What a request that matches no file leads to. Default: error."`
	} `json:"defaults,omitzero" doc:"Behaviour that the agent does not choose."`
}

// FileFilters select files by glob.
type FileFilters struct {
	Include List `json:"include,omitempty" doc:"Globs of the files to take."`
	Exclude List `json:"exclude,omitempty" doc:"Globs of the files to leave out."`
}

func (o *UploadArtifact) traits(*Config) traits { return traits{max: cmp.Or(o.MaxUploads, 1)} }

func (o *UploadArtifact) resolve(_ *Config, _ Context, diags *diag.List) {
	o.MaxSizeBytes = cmp.Or(o.MaxSizeBytes, 100<<20)
	if limit := o.Max.Or(0); limit < 1 || limit > 20 {
		diags.Errorf(o.At("max"), "upload-artifact needs a fixed limit from 1 to 20, as each upload is a step").Fix("use max-uploads with a number")
	}
}

type artifactArgs struct {
	Path    string      `json:"path" doc:"A file or a folder, in the workspace or under /tmp/gh-aw."`
	Filters FileFilters `json:"filters" doc:"Globs that select files below path, or in the workspace."`
}

func (o *UploadArtifact) tools() []*tool {
	about := "Keep files as an artifact of this run. In other requests, #aw_NAME then stands for its address." + mention("Files", o.AllowedPaths)
	return define(tool{about: about, creates: true, attaches: true}, o.check, func(c *call, _ *artifactArgs) error {
		if c.outcome.URL = c.job.Getenv(uploadVariable + o.slot(c)); c.outcome.URL == "" {
			return errors.New("the step that uploads it did not")
		}
		return nil
	})
}

// An upload's files wait in a numbered folder. The step of that number uploads them, and a variable brings back the address.
const (
	uploadFolder   = filesFolder + "upload-"
	uploadVariable = "GH_AW_UPLOAD_"
)

func (o *UploadArtifact) slot(c *call) string { return strings.TrimPrefix(c.attachment, uploadFolder) }

func (o *UploadArtifact) check(c *call, a *artifactArgs) error {
	if a.Path == "" && len(a.Filters.Include) == 0 {
		return errors.New("path or filters.include is needed")
	}
	if c.sandbox != nil {
		if err := o.capture(c, a); err != nil {
			return err
		}
	}
	_, err := o.contents(c)
	return err
}

func (o *UploadArtifact) capture(c *call, a *artifactArgs) error {
	const maxFiles = 500
	root := path.Clean(c.findStaged("upload-artifacts", cmp.Or(a.Path, ".")))
	listing, err := c.shell(maxRecordBytes, `case $1 in /*) ;; *) set -- "./$1" ;; esac; [ ! -e "$1" ] || find "$1" -name .git -prune -o -type f -print0`, root)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(splitNUL(string(listing)), func(file string) bool {
		// A glob may be written from the workspace, or from the path that was given.
		spellings := []string{strings.TrimPrefix(path.Clean(file), c.job.Getenv("GITHUB_WORKSPACE")+"/"), below(root, file)}
		return slices.ContainsFunc([]FileFilters{o.Filters, a.Filters}, func(f FileFilters) bool { return !f.pass(spellings) }) ||
			!FileFilters{Include: o.AllowedPaths}.pass([]string{strings.TrimPrefix(spellings[0], "/"), spellings[0]})
	})
	switch {
	case len(files) == 0 && o.Defaults.IfNoFiles == "ignore":
		return skipf("no file matches, which this workflow does not mind; go on without it")
	case len(files) == 0 || len(files) > maxFiles:
		return fmt.Errorf("%d files match and are allowed; an upload takes from 1 to %d", len(files), maxFiles)
	}
	slot := strconv.Itoa(1 + c.used(o))
	folder, room := filepath.Join(c.files, uploadFolder+slot), o.MaxSizeBytes
	c.attachment, c.request = uploadFolder+slot, c.request.With(attachmentKey, tree.String(uploadFolder+slot))
	err = os.RemoveAll(folder)
	for i := 0; i < len(files) && err == nil; i++ {
		// Artifacts refuse these characters in a name.
		name := strings.Map(func(r rune) rune {
			return map[bool]rune{true: '_', false: r}[r < ' ' || strings.ContainsRune(`":<>|*?\`, r)]
		}, below(root, files[i]))
		if o.SkipArchive.Or(false) {
			// Such an artifact is named after its file, and must not replace one of the run's own.
			name = branchName("upload-" + slot + "-" + path.Base(name))
		}
		var content []byte
		if content, err = c.readFromSandbox(files[i], room); err == nil {
			room, err = room-len(content), writeFile(filepath.Join(folder, name), content)
		}
	}
	return err
}

func (f FileFilters) pass(spellings []string) bool {
	matches := func(patterns List) bool {
		return slices.ContainsFunc(spellings, func(file string) bool { return globbed(patterns, file) || globbed(patterns, path.Base(file)) })
	}
	return (len(f.Include) == 0 || matches(f.Include)) && !matches(f.Exclude)
}

// contents checks the folder that came with a request, and returns the path to upload.
func (o *UploadArtifact) contents(c *call) (string, error) {
	if slot, _ := strconv.Atoi(o.slot(c)); slot < 1 || slot > o.Max.Value || c.attachment != uploadFolder+strconv.Itoa(slot) {
		return "", errors.New("the request has no files with it: call the upload_artifact tool instead of writing to the record")
	}
	folder, room := filepath.Join(c.files, c.attachment), int64(o.MaxSizeBytes)
	var files []string
	err := filepath.Walk(folder, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		if files, room = append(files, file), room-info.Size(); !info.Mode().IsRegular() || room < 0 {
			return errors.New("an upload takes only regular files, within max-size-bytes")
		}
		return nil
	})
	if err != nil || !o.SkipArchive.Or(false) {
		return folder, err
	}
	if len(files) != 1 || !isName(below(folder, files[0])) || !strings.HasPrefix(filepath.Base(files[0]), "upload-") {
		return "", errors.New("this workflow uploads one file at a time (skip-archive)")
	}
	return files[0], nil
}

// digest tells the files of a request from others that a new run of the agent left at the same path.
func (o *UploadArtifact) digest(c *call) []byte {
	sum := sha256.New()
	if root, err := o.contents(c); err == nil {
		_ = filepath.WalkDir(root, func(file string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(file) // A folder counts by its name.
			_, err := fmt.Fprintf(sum, "%q %x", below(root, file), sha256.Sum256(content))
			return err
		})
	}
	return sum.Sum(nil)
}

// Uploads is the phase that tells each upload step which files are its own, if any. Apply reports the requests that it passes over.
func Uploads(ctx context.Context, j *job.Job) error {
	s, err := newSession(j)
	if err != nil {
		return err
	}
	output, err := s.readAgentOutput()
	a := newApplier(s)
	for _, request := range output.Items {
		c, refusal := s.admit(ctx, request)
		if o := s.config.UploadArtifact; refusal == nil && o != nil && c.tool.output == o && !s.staged(o) {
			// Uploading again would give the artifact a new address, and break the links that were posted.
			if _, done := a.earlier[a.keyOf(c, request)]; done {
				continue
			}
			files, _ := o.contents(c)
			err = errors.Join(err, j.SetOutput("path_"+o.slot(c), files))
		}
	}
	return err
}

// UploadsStep is the id of the step that runs [Uploads].
const UploadsStep = "uploads"

// Steps returns the steps that upload, with prefix before each artifact's name, and the apply step's variables for their addresses.
func (o *UploadArtifact) Steps(prefix string) (steps []*tree.Node, env []tree.Field) {
	var archive *tree.Node
	if o.SkipArchive.Expr != "" {
		archive = tree.String(expr.Wrap("format('{0}', " + expr.Unwrap(o.SkipArchive.Expr) + ") != 'true'"))
	} else if o.SkipArchive.Value {
		archive = tree.Bool(false)
	}
	for i := range o.Max.Or(0) {
		slot := strconv.Itoa(i + 1)
		files := "steps." + UploadsStep + ".outputs.path_" + slot
		steps = append(steps, tree.Map(tree.S("id", "upload_"+slot), tree.S("if", files), tree.F("continue-on-error", tree.Bool(true)),
			tree.S("uses", "actions/upload-artifact@v7"), tree.F("with", tree.Map(tree.S("name", prefix+"upload-"+slot), tree.S("path", expr.Wrap(files)),
				tree.F("archive", archive), tree.F("retention-days", o.RetentionDays.Node()),
				tree.F("include-hidden-files", tree.Bool(true)), tree.F("overwrite", tree.Bool(true))))).Placed(o.At()))
		env = append(env, tree.S(uploadVariable+slot, expr.Wrap("steps.upload_"+slot+".outputs.artifact-url")))
	}
	return steps, env
}
