package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
)

// Install is the "install" phase. It makes sure that the job's engine is there and that a sandbox can start.
func Install(ctx context.Context, j *job.Job) error {
	detection := engine.DetectionPlan{Engine: &engine.Plan{}}
	section, target := plan.Engine, any(detection.Engine)
	if j.Getenv("GITHUB_JOB") == "detection" {
		section, target = plan.Detection, &detection
	}
	if err := j.Plan.Decode(section, target); err != nil {
		return err
	}
	e, err := lookup(detection.Engine)
	if err != nil {
		return err
	}
	installed := make(chan error)
	go func() { installed <- installEngine(ctx, j, e, detection.Engine) }()
	return errors.Join(installSandbox(ctx), <-installed)
}

func lookup(p *engine.Plan) (*engine.Engine, error) {
	e := engine.Lookup(p.ID)
	if e == nil {
		return nil, fmt.Errorf("this runtime has no engine %q: recompile the workflow", p.ID)
	}
	if p.Version == "" { // An expression may yield nothing.
		p.Version = e.Version
	}
	if p.Version = strings.TrimPrefix(p.Version, "v"); !engine.ValidVersion(p.Version) {
		return nil, fmt.Errorf("engine.version is %q, which is not a version", p.Version)
	}
	return e, nil
}

func installEngine(ctx context.Context, j *job.Job, e *engine.Engine, p *engine.Plan) error {
	if program, _ := locate(j, e, p.Version); program != "" || p.Command != "" {
		return nil
	}
	// Install scripts of dependencies would run outside the sandbox. Claude's own puts its program in place.
	npm := []string{"npm", "--prefix", private(j, "engine"), "--no-audit", "--no-fund"}
	err := execute(ctx, "", append(npm, "install", "--ignore-scripts", e.Package+"@"+p.Version)...)
	if err == nil && e.ID == "claude" {
		err = execute(ctx, "", append(npm, "rebuild", "--ignore-scripts=false", e.Package)...)
	}
	if err != nil {
		return fmt.Errorf("installing %s %s, which needs Node.js 20 or later on the runner: %w", e.Name, p.Version, err)
	}
	j.Logf("installed %s %s", e.Name, p.Version)
	return nil
}

// locate returns the engine's program and the folder of packages that it needs: those that
// [Install] put in place, or else the runner's own if they are the wanted release.
func locate(j *job.Job, e *engine.Engine, version string) (program, packages string) {
	for i, dir := range append([]string{private(j, "engine", "node_modules", ".bin")}, filepath.SplitList(j.Getenv("PATH"))...) {
		program, _ := filepath.EvalSymlinks(filepath.Join(dir, e.ID))
		root, _, inPackage := strings.Cut(program, "/node_modules/")
		packages := root + "/node_modules"
		var manifest struct{ Version string }
		data, _ := os.ReadFile(filepath.Join(packages, e.Package, "package.json"))
		isTag := version[0] < '0' || version[0] > '9' || strings.Count(version, ".") < 2
		// A checkout's own packages may be a pull request's.
		if inPackage && !sandbox.Within(program, j.Getenv("GITHUB_WORKSPACE")) && json.Unmarshal(data, &manifest) == nil &&
			(manifest.Version == version || i == 0 && isTag) {
			return program, packages
		}
	}
	return "", ""
}

// appArmorProfile lets bubblewrap, and only it, make user namespaces, which Ubuntu denies since 24.04.
const appArmorProfile = "abi <abi/4.0>,\nprofile gh-aw-bwrap %q flags=(unconfined) {\n  userns,\n}\n"

func installSandbox(ctx context.Context) error {
	root := func(input string, args ...string) error {
		if os.Geteuid() != 0 {
			args = append([]string{"sudo", "--non-interactive"}, args...)
		}
		return execute(ctx, input, args...)
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		install := strings.Fields("env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120 bubblewrap")
		// The runner's package lists are usually recent enough, and updating them takes longer than the rest.
		if root("", install...) != nil {
			_ = root("", "apt-get", "update", "-qq") // One unreachable source must not stop the install.
			if err := root("", install...); err != nil {
				return fmt.Errorf("the sandbox needs bubblewrap, and it could not be installed; use a Linux runner that has it: %w", err)
			}
		}
	}
	err := sandbox.Probe(ctx)
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); err != nil && strings.HasPrefix(string(restricted), "1") {
		program, _ := exec.LookPath("bwrap")
		program, _ = filepath.EvalSymlinks(program)
		if err = root(fmt.Sprintf(appArmorProfile, program), "apparmor_parser", "--replace"); err == nil {
			err = sandbox.Probe(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; the agent does not run without a sandbox: use a Linux runner that permits user namespaces, and root in a job container", err)
	}
	return nil
}

// execute runs a trusted program outside the checkout, whose settings files it would obey. Its output is shown only if it fails.
func execute(ctx context.Context, input string, args ...string) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Stdin = "/", strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, output[max(0, len(output)-2000):])
	}
	return nil
}
