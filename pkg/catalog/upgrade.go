package catalog

import (
	"context"
	"errors"
	"strings"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/fix"
	"github.com/ghaw/gh-aw/pkg/project"
)

// UpgradeOptions say which parts of an upgrade to leave out.
type UpgradeOptions struct {
	Options
	// NoFix leaves only the guides to refresh. NoActions keeps the pins of actions.
	NoFix, NoActions, Approve bool
	Disabled                  []string
}

// Upgrade brings a repository up to this version of gh-aw: its guides, its sources, its pins and its locks, all or none.
func Upgrade(ctx context.Context, p *project.Project, options UpgradeOptions) (*Report, error) {
	s, err := newSession(p, options.Options)
	for _, name := range []string{fix.SkillPath, fix.AgentPath} {
		if err == nil && s.has(name) && !p.IsLink(name) {
			err = s.writeGuide(name)
		}
	}
	if err == nil && !options.NoFix {
		err = s.modernize(ctx, options)
	}
	if err != nil {
		return s.Report, err
	}
	if err = s.save(p, s.draft.Pending()...); err == nil && len(s.Written)+len(s.Removed) == 0 {
		s.notef("Nothing had to change.")
	}
	s.checkVersion(ctx)
	return s.Report, err
}

func (s *session) modernize(ctx context.Context, options UpgradeOptions) error {
	fixed, err := fix.Run(ctx, s.draft, fix.Options{Dir: s.Dir, Disabled: options.Disabled, Write: true})
	if err != nil {
		return err
	} else if s.Diagnostics = fixed.Problems; len(fixed.Problems) > 0 {
		return errors.New("some files need you first, so nothing was changed: correct them, or leave a codemod out with --disable-codemod")
	}
	for _, change := range fixed.Changes {
		s.notef("Fixed %s: %s.", change.Path, strings.Join(change.Codemods, ", "))
	}
	if files, _ := project.Sources(s.draft, s.Dir); s.NoCompile || len(files) == 0 {
		return nil
	}
	report, err := compile.Run(ctx, s.draft, compile.Options{Dir: s.Dir, RefreshActions: !options.NoActions, Approve: options.Approve})
	if err != nil {
		return err
	}
	for _, result := range report.Results {
		s.Diagnostics = append(append(s.Diagnostics, result.Errors...), result.Warnings...)
	}
	if !report.Valid() {
		s.Notes = nil
		return errors.New("some workflows would not compile, so nothing was changed: correct them, or pass --no-compile")
	}
	return nil
}
