package event

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const headKey = "pull_request_head"

// NoteHead records which commit of the pull request the agent is given. A comment's event names none,
// and the branch may move before the agent's verdict is applied.
func NoteHead(j *job.Job, sha string) error {
	info, err := readInfo(j)
	if err != nil {
		return err
	}
	data, _ := tree.IndentedJSON(info.With(headKey, tree.Text(sha))) // A tree always encodes.
	return os.WriteFile(j.Path(job.InfoFile), data, 0o644)
}

// Head returns the commit of the event's pull request that the agent saw, or "" if that is not known.
func (e *Event) Head(j *job.Job) (string, error) {
	info, err := readInfo(j)
	return cmp.Or(info.Get(headKey), e.Payload.Get("pull_request", "head", "sha")).Text(), err
}

func readInfo(j *job.Job) (*tree.Node, error) {
	info := tree.Map()
	data, err := os.ReadFile(j.Path(job.InfoFile))
	if errors.Is(err, fs.ErrNotExist) {
		return info, nil
	} else if err != nil {
		return info, err
	}
	return info, json.Unmarshal(data, info)
}
