package catalog

import (
	"cmp"
	"crypto/rand"
	_ "embed" // For the template.
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/fix"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/project"
)

//go:embed templates/copilot-setup-steps.yml
var setupTemplate string

const (
	serverName = "github-agentic-workflows"
	// editorPath turns on completions in Markdown, where Copilot has them off by default.
	editorPath = ".vscode/settings.json"
	setupPath  = project.DefaultWorkflowDir + "/copilot-setup-steps.yml"
)

// InitOptions say what a repository is set up with.
type InitOptions struct {
	Getenv                  func(string) string
	NoMCP, NoSkill, NoAgent bool
	// Engine, unless it is Copilot, leaves out the files that only Copilot reads.
	Engine string
	// Docker has hosts run the server from Image, with HostPath, or else their workspace, mounted.
	Docker          bool
	Image, HostPath string
}

func (o InitOptions) check() error {
	drive := len(o.HostPath) > 2 && o.HostPath[1] == ':'
	switch {
	case o.Docker && o.NoMCP:
		return errors.New("--docker cannot be combined with --no-mcp")
	case !o.Docker && o.HostPath+o.Image != "":
		return errors.New("--host-path and --image are options of --docker")
	case o.HostPath != "" && !drive && (o.HostPath[0] != '/' || strings.Contains(o.HostPath, ":")):
		return fmt.Errorf("--host-path must be the checkout's absolute path on the Docker host, without a colon, and %q is not", o.HostPath)
	case strings.HasPrefix(o.Image, "-"):
		return fmt.Errorf("%q is not an image", o.Image)
	}
	return nil
}

// Init sets a repository up. It uses no network, adds only what is missing, and after an error has changed nothing.
func Init(p *project.Project, options InitOptions) (*Report, error) {
	s, err := newSession(p, Options{Getenv: options.Getenv, Settings: Settings{Engine: options.Engine}})
	if err = cmp.Or(err, options.check()); err != nil {
		return s.Report, err
	}
	attributes, err := compile.MarkGenerated(p, s.Dir)
	if err == nil {
		_, err = s.draft.Write(attributes)
	}
	copilot := cmp.Or(options.Engine, engine.Default) == engine.Default
	for _, step := range []struct {
		wanted bool
		run    func() error
	}{
		{true, s.seedSchedules},
		{!options.NoSkill, func() error { return s.writeGuide(fix.SkillPath) }},
		{!options.NoAgent && copilot, func() error { return s.writeGuide(fix.AgentPath) }},
		{copilot && !s.has(editorPath), func() error {
			_, err := s.setJSON(editorPath, []string{"github.copilot.enable", "markdown"}, true)
			return err
		}},
		{!options.NoMCP, func() error { return s.configureHosts(options) }},
		{!options.NoMCP && copilot, s.addSetupSteps},
	} {
		if step.wanted && err == nil {
			err = step.run()
		}
	}
	if err != nil {
		return s.Report, err
	}
	var files []project.File
	for _, file := range s.draft.Pending() {
		if s.checkout.IsLink(file.Path) {
			s.notef("Left %s alone, since it is a symbolic link.", file.Path)
		} else {
			files = append(files, file)
		}
	}
	if err = s.save(p, files...); err == nil && len(s.Written) == 0 {
		s.notef("The repository is set up already.")
	} else if err == nil {
		s.notef(`Next, run "gh aw new NAME" or "gh aw add OWNER/REPO/NAME".`)
	}
	return s.Report, err
}

func (s *session) seedSchedules() error {
	seed := strings.ToLower(rand.Text()[:12])
	if repo, err := github.FindRepo(s.Getenv, s.checkout.Dir, ""); err == nil {
		seed = repo.Repo.String()
	}
	before := len(s.draft.Pending())
	_, err := s.setJSON(project.ConfigPath, []string{"schedule-seed"}, seed)
	if locks, _ := project.Files(s.draft, s.Dir, project.LockSuffix); len(locks) > 0 && len(s.draft.Pending()) > before {
		s.notef(`The new schedule-seed moves fuzzy schedules: run "gh aw compile".`)
	}
	return err
}

func (s *session) writeGuide(name string) error {
	old, err := s.draft.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil {
		_, err = s.draft.Write(project.File{Path: name, Content: fix.Guide(old)})
	}
	return err
}
