package outputs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// AgentOutput is the content of [AgentOutputFile]: the requests that passed, and why the others did not.
type AgentOutput struct {
	Items  []*tree.Node `json:"items"`
	Errors []string     `json:"errors"`
}

// Limits on a run's requests, whatever their outputs allow.
const (
	maxRecordBytes = 32 << 20
	maxArguments   = 1 << 20
	maxRequests    = 2000
	// maxEntries bounds each list and object in a request, and maxNesting their depth.
	maxEntries, maxNesting = 1000, 32
)

// checkForm refuses a request that is past those limits, or that has a key twice: the checks would read one value, and the effect another.
func checkForm(n *tree.Node, depth int) error {
	if len(n.Items)+len(n.Fields) > maxEntries {
		return fmt.Errorf("a list or an object has more than %d entries", maxEntries)
	} else if depth > maxNesting {
		return fmt.Errorf("the arguments are nested more than %d deep", maxNesting)
	}
	inner, seen := slices.Clone(n.Items), map[string]bool{}
	for _, field := range n.Fields {
		if seen[field.Key] {
			return fmt.Errorf("%.60q is given twice", field.Key)
		}
		inner, seen[field.Key] = append(inner, field.Value), true
	}
	for _, value := range inner {
		if err := checkForm(value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// readFile reads a file of the agent's artifact, which must be a regular one of at most limit bytes.
func readFile(name string, limit int) ([]byte, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > int64(limit) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d bytes", filepath.Base(name), limit)
	}
	return os.ReadFile(name)
}

func readJSON(name string, target any) error {
	data, err := readFile(name, maxRecordBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("reading %s: %w", filepath.Base(name), err)
	}
	return nil
}

// readAgentOutput reads the downloaded requests. A run that left none has an empty list.
func (s *session) readAgentOutput() (AgentOutput, error) {
	var output AgentOutput
	if err := readJSON(s.job.Path(AgentOutputFile), &output); err != nil {
		return output, err
	}
	if len(output.Items) > maxRequests {
		return AgentOutput{}, fmt.Errorf("%s holds more than %d requests", AgentOutputFile, maxRequests)
	}
	output.Items = slices.DeleteFunc(output.Items, func(item *tree.Node) bool { return item == nil })
	return output, nil
}

// parseRecord splits a record into requests. Steps that append to it may write a value over several lines,
// and a line that is no JSON costs only itself.
func parseRecord(data []byte) (requests []*tree.Node, problems []string) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	for len(bytes.TrimSpace(data)) > 0 {
		if len(requests)+len(problems) == maxRequests {
			return requests, append(problems, fmt.Sprintf("the record goes on beyond %d requests", maxRequests))
		}
		data = bytes.TrimSpace(data)
		decoder, request := json.NewDecoder(bytes.NewReader(data)), &tree.Node{}
		if err := decoder.Decode(request); err == nil && request.Is(tree.MapKind) {
			requests, data = append(requests, request), data[decoder.InputOffset():]
			continue
		}
		var line []byte
		line, data, _ = bytes.Cut(data, []byte("\n"))
		problems = append(problems, fmt.Sprintf("not a JSON object: %.60q", line))
	}
	return requests, problems
}

// HoldsNoop reports whether a step has written into the record that there is nothing to do.
func HoldsNoop(record string) bool {
	data, _ := readFile(record, maxRecordBytes) // What is wrong with the record is reported when it is collected.
	requests, _ := parseRecord(data)
	return slices.ContainsFunc(requests, func(request *tree.Node) bool { return request.Get(typeKey).Text() == "noop" })
}

// appendLine adds a request to a record, whose last line a user's step may have left open.
func appendLine(record, line string) error {
	file, err := os.OpenFile(record, os.O_APPEND|os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if size, _ := file.Seek(0, io.SeekEnd); size > 0 {
		_, _ = file.ReadAt(last, size-1)
	}
	if last[0] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// replay admits the requests that a record holds.
func (s *session) replay(record string) (data []byte, problems []string, err error) {
	s.files = filepath.Dir(record)
	if data, err = readFile(record, maxRecordBytes); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	requests, problems := parseRecord(data)
	for _, request := range requests {
		if _, err := s.admit(context.Background(), request); err != nil {
			problems = append(problems, fmt.Sprintf("%.60s: %v", request.Get(typeKey).Text(), err))
		}
	}
	return data, problems, nil
}

// Collect checks the record again, now with what users' steps have added to it, and writes the artifact's
// files to dest. It returns the types of the requests that passed, and whether one has a patch.
func Collect(j *job.Job, record, dest string) (types []string, hasPatch bool, err error) {
	s, err := newSession(j)
	if err != nil {
		return nil, false, err
	}
	data, problems, err := s.replay(record)
	if err != nil {
		return nil, false, err
	}
	output := AgentOutput{Items: []*tree.Node{}, Errors: append([]string{}, problems...)}
	for _, problem := range problems {
		j.Warnf("a request was refused: %s", problem)
	}
	for _, c := range s.accepted {
		output.Items, types = append(output.Items, c.request), List(types).with(c.tool.kind)
		if c.attachment == "" {
			continue
		}
		hasPatch = hasPatch || c.tool.pushes
		if err := c.copyAttachment(dest); err != nil {
			return nil, false, err
		}
	}
	encoded, err := json.Marshal(output)
	return types, hasPatch, errors.Join(err, writeFile(filepath.Join(dest, AgentOutputFile), encoded), writeFile(filepath.Join(dest, "safeoutputs.jsonl"), data))
}

// writeFile replaces whatever is at name, and never writes through a link.
func writeFile(name string, data []byte) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.RemoveAll(name)); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o600)
}
