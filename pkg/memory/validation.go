package memory

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// Validation is the workflow's own check of a memory's content.
type Validation struct {
	decode.Origin
	Script         string       `json:"script,omitempty" doc:"JavaScript that throws, or returns false, to keep the memory from being saved."`
	TimeoutMinutes int          `json:"timeout-minutes,omitempty" aw:"min=1,max=5" doc:"Default: 1."`
	Schemas        []FileSchema `json:"json-schemas,omitempty" doc:"What JSON files must look like."`
}

// Check implements [decode.Checker].
func (v *Validation) Check(diags *diag.List) {
	if v.Script == "" && len(v.Schemas) == 0 {
		diags.Errorf(v.At(), "this validation checks nothing").Fix(`give it a "script" or "json-schemas"`)
	} else if expr.Has(v.Script) {
		diags.Errorf(v.At("script"), "a validation script cannot hold an expression, whose value would be run as code").Fix("write the value out")
	}
}

// validator runs a script as a function's body. Modules are looked for from the root, never among the agent's files.
const validator = `const [source, memoryRoot, memoryId, memoryKind] = process.argv.splice(1);
Object.assign(globalThis, {memoryRoot, memoryDir: memoryRoot, memoryId, memoryKind, require: require("module").createRequire("/validation.js")});
Object.assign(process.env, {GH_AW_MEMORY_ROOT: memoryRoot, GH_AW_MEMORY_DIR: memoryRoot, GH_AW_MEMORY_ID: memoryId, GH_AW_MEMORY_KIND: memoryKind});
(async () => {
  process.chdir(memoryRoot);
  if (await (async () => {}).constructor(source)() === false) throw "it returned false";
})().catch(cause => { console.error(String(cause)); process.exit(1); });`

// Runner runs a program. Its error holds what the program complained of.
type Runner = func(ctx context.Context, stdout io.Writer, argv ...string) error

// withoutTokens is the [Runner] of a job that saves.
func withoutTokens(ctx context.Context, stdout io.Writer, argv ...string) error {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = "/", stdout, &complaint, time.Second
	for _, name := range []string{"PATH", "HOME", "LD_LIBRARY_PATH", "OPENSSL_CONF"} {
		command.Env = append(command.Env, name+"="+os.Getenv(name))
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("%w: %.1000s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	return nil
}

// validate applies the memory's validation, if it has one, to the files in dir.
func (f *Folder) validate(ctx context.Context, j *job.Job, run Runner, kind, dir string) error {
	if f.Validation == nil {
		return nil
	}
	for _, schema := range f.Validation.Schemas {
		if err := schema.validate(dir); err != nil {
			return err
		}
	}
	if f.Validation.Script == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(f.Validation.TimeoutMinutes, 1))*time.Minute)
	defer cancel()
	before, err := fingerprint(dir)
	if err != nil {
		return err
	}
	var printed bytes.Buffer
	err = run(ctx, &printed, "node", "--eval", validator, "--", f.Validation.Script, dir, f.ID, kind)
	if printed.Len() > 0 {
		j.Logf("the validation script printed %.2000q", printed.String())
	}
	if err != nil {
		return fmt.Errorf("its validation script did not pass: %w", cmp.Or(ctx.Err(), err))
	}
	after, err := fingerprint(dir)
	if err == nil && after != before {
		return errors.New("its validation script changed a file, and may only read")
	}
	return err
}

func fingerprint(dir string) (string, error) {
	sum := sha256.New()
	err := eachFile(dir, func(name string, data []byte) error {
		_, err := fmt.Fprintf(sum, "%q %d %s", name, len(data), data)
		return err
	})
	return string(sum.Sum(nil)), err
}

func eachFile(dir string, visit func(name string, data []byte) error) error {
	return walk(filepath.Dir(dir), filepath.Base(dir), func(string) string { return "" }, func(string, string) {}, visit)
}
