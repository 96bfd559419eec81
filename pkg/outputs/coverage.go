package outputs

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// UploadCoverage is the settings of upload-code-coverage. GitHub has not published the endpoint, so its own action uploads.
type UploadCoverage struct {
	Common
	QueueTarget
	FailOnError decode.Bool `yaml:"fail-on-error" json:"-" doc:"Fail the job when the upload does. Default: true."`
	Wait        decode.Int  `yaml:"wait-for-processing-timeout" json:"-" aw:"min=0" doc:"Seconds to wait for GitHub to process the report; 0 for not at all. Default: 160."`
}

const coverageKey = "upload-code-coverage"

func (o *UploadCoverage) traits(*Config) traits {
	// After a push, the action looks for the branch's pull request.
	return traits{max: 1, scopes: permission.Union(permission.Writes("code-quality"), permission.Reads(permission.PullRequests))}
}

func (o *UploadCoverage) resolve(_ *Config, _ Context, diags *diag.List) {
	if limit := o.Max.Or(1); limit != 1 {
		diags.Errorf(o.At("max"), "a run uploads one coverage report").Fix("remove max")
	}
}

func (c *Config) uploadsCoverage() bool {
	return c.UploadCoverage != nil && !c.stagedForSure(c.UploadCoverage)
}

type coverageArgs struct {
	File     string `json:"file" aw:"required" doc:"The report, in Cobertura's XML, in the workspace or under /tmp/gh-aw."`
	Language string `json:"language" aw:"required" doc:"The language as GitHub names it, such as Go or C++."`
	Label    string `json:"label" aw:"required" doc:"What tells this report from others, such as code-coverage/unit."`
}

func (o *UploadCoverage) tools() []*tool {
	o.Max.Value = min(o.Max.Value, 1) // It may have come from an expression.
	return define(tool{about: "Upload a coverage report for this run's commit.", attaches: true}, o.check, func(c *call, a *coverageArgs) error {
		c.results["relay_"+c.tool.name] = jsonText(tree.Map(tree.S("file", filepath.Join(c.files, c.attachment)), tree.S("language", a.Language), tree.S("label", a.Label)))
		return nil
	})
}

func (o *UploadCoverage) check(c *call, a *coverageArgs) error {
	const maxSize, maxName = 100 << 20, 100
	if len(a.Language) > maxName || len(a.Label) > maxName || !ascii.IsWord(a.Language+a.Label, " +#-_./:") {
		return errors.New("language and label must be plain names")
	}
	if c.sandbox != nil {
		a.File = c.findStaged(coverageKey, a.File)
	}
	report, err := c.file(a.File, ".xml", maxSize)
	if err == nil && !strings.EqualFold(rootElement(report), "coverage") {
		return errors.New("the file is not a Cobertura report: its root element is not <coverage>")
	}
	return err
}

func rootElement(document []byte) string {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	// Only an element's name is read, and that is the same in the encodings that reports declare.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		token, err := decoder.Token()
		if start, ok := token.(xml.StartElement); ok || err != nil {
			return start.Name.Local
		}
	}
}

// step returns the step that uploads what the apply step hands it, given that step's token variables.
func (o *UploadCoverage) step(tokens *tree.Node) *tree.Node {
	with := tree.Map(tree.F("file", relayedInput(coverageKey, "file")), tree.F("language", relayedInput(coverageKey, "language")),
		tree.F("label", relayedInput(coverageKey, "label")), tree.F("fail-on-error", o.FailOnError.Node()),
		tree.F("wait-for-processing-timeout", cmp.Or(o.Wait.Node(), tree.Int(160))),
		tree.F("token", cmp.Or(tokens.Get(tokenVariableOf(coverageKey)), tokens.Get(tokenVariable))))
	return handlerStep("Upload the coverage report", coverageKey, "actions/upload-code-coverage@v1", nil, with).Placed(o.At())
}
