// Package runtime lists the phases that a lock calls on a runner, as "gh-aw runtime PHASE".
package runtime

import (
	"context"

	"github.com/ghaw/gh-aw/pkg/experiment"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/runtime/activation"
	"github.com/ghaw/gh-aw/pkg/runtime/agent"
	"github.com/ghaw/gh-aw/pkg/runtime/ghfilter"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/runtime/prepare"
	"github.com/ghaw/gh-aw/pkg/runtime/trace"
	"github.com/ghaw/gh-aw/pkg/skill"
)

// Phase is one step of a run.
type Phase struct {
	Name    string
	Summary string
	Run     func(ctx context.Context, j *job.Job) error
}

// Phases returns every phase, in the order of a run.
func Phases() []Phase {
	return []Phase{
		// The pre_activation and activation jobs.
		{"gate", "Decide whether the event may start the agent", activation.Gate},
		{"activate", "Check the lock, clean the event's text and acknowledge the event", activation.Activate},
		{"experiments", "Choose a variant of each experiment", experiment.Pick},
		{"skill", "Fetch one entry of skills", skill.Fetch},
		{"prompt", "Write the agent's prompt", activation.Prompt},
		{"steer", "Open the issue in which people steer the run", outputs.Steer},
		{"budget", "Check the AI credits that the last day has used", activation.Budget},

		// The agent and detection jobs.
		{"restore-memory", "Fill the folder of one memory", memory.Restore},
		{"prepare", "Make the run's folders, fetch more refs and remove git's credentials", prepare.Run},
		{"filter-gh", "Put the integrity filter in front of gh in the workflow's own steps", ghfilter.Install},
		{"pull-request", "Check out the pull request, with trusted engine settings", prepare.PullRequest},
		{"plugin", "Fetch one entry of plugins", skill.FetchPlugin},
		{"install", "Install the engine and the sandbox", agent.Install},
		{"agent", "Run the engine in the sandbox", agent.Run},
		{"collect", "Build the agent's artifact, without secrets", agent.Collect},
		{"detect", "Have a model look for threats in the agent's outputs", agent.Detect},

		// The jobs that write.
		{"uploads", "Pick the files of each artifact that the agent asked for", outputs.Uploads},
		{"apply", "Check the agent's requests again and carry them out", outputs.Apply},
		{"retract", "Note the requests whose script or action failed", outputs.Retract},
		{"conclude", "Report how the run ended", outputs.Conclude},
		{"usage", "Build the usage artifact from the run's others", agent.Usage},
		{"expire", "Close the items whose time is up", outputs.Expire},
		{"save-experiments", "Count this run's variants on the experiments' branch", experiment.Save},
		{"save-memory", "Save one memory, once threat detection has passed", memory.Save},

		{"trace", "Export the run as an OpenTelemetry trace", trace.Export},
	}
}
