package fix

import (
	"bytes"
	_ "embed" // For the guide.

	"github.com/ghaw/gh-aw/pkg/source"
)

//go:embed guide.md
var guide string

// The two places of the guide for coding agents.
const (
	SkillPath = ".github/skills/agentic-workflows/SKILL.md"
	AgentPath = ".github/agents/agentic-workflows.md"
)

const guideID = "refresh-agent-guides"

// Guide returns what the file of a guide should hold: this version's text, unless the user has made the file their own. old is nil for a new file.
func Guide(old []byte) []byte {
	if old != nil && !bytes.Contains(old, []byte("<!-- gh aw refreshes this file.")) {
		return old
	}
	return source.SavedLike(old, []byte(guide))
}
