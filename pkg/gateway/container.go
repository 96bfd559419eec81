package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

// startContainer runs a server with the docker command, because "args" are that command's options
// and a private image needs the login that an earlier step left for it.
func (g *Gateway) startContainer(ctx context.Context, name string, custom *tools.Custom) (http.RoundTripper, error) {
	id := "gh-aw-" + name + "-" + strings.ToLower(rand.Text()[:8])
	args := []string{"run", "--rm", "--interactive", "--name", id, "--security-opt", "no-new-privileges"}
	var secrets []string
	for _, key := range slices.Sorted(maps.Keys(custom.Env)) {
		// A value travels in docker's own environment, where other users of the runner cannot read it, unless docker would obey it.
		if key == "PATH" || key == "HOME" || strings.HasPrefix(key, "DOCKER_") {
			args = append(args, "--env", key+"="+custom.Env[key])
		} else {
			args, secrets = append(args, "--env", key), append(secrets, key+"="+custom.Env[key])
		}
	}
	rest, err := g.containerArgs(ctx, name, custom)
	if err != nil {
		return nil, err
	}
	// Killing the docker command would leave its container running. The program is found
	// now, before the agent can put one of that name in a folder on the PATH.
	removing, cancel := context.WithCancel(g.ctx)
	remove := g.docker(removing, "rm", "--force", id)
	g.onClose(func() {
		defer cancel()
		defer time.AfterFunc(30*time.Second, cancel).Stop()
		_ = remove.Run() // It is usually gone already.
	})
	command := g.docker(g.ctx, append(args, rest...)...)
	command.Env = append(command.Env, secrets...)
	return g.connect(ctx, name, command)
}

// dockerOption is one option of "docker run".
type dockerOption struct{ name, value string }

// parseOptions reads the options that args start with, and returns how many words they take.
func parseOptions(args []string) (options []dockerOption, count int) {
	const switches = "--detach --init --interactive --no-healthcheck --oom-kill-disable --privileged --publish-all --quiet --read-only --rm --sig-proxy --tty"
	for count < len(args) && strings.HasPrefix(args[count], "-") {
		name, value, joined := strings.Cut(args[count], "=")
		count++
		// Short options may be run together, and the last may have its value attached.
		if letters := strings.TrimLeft(name[1:], "diqtP"); !strings.HasPrefix(name, "--") && len(letters) != 1 {
			if letters != "" {
				options = append(options, dockerOption{"-" + letters[:1], letters[1:]})
			}
			continue
		}
		if !joined && !slices.Contains(strings.Fields(switches), name) && count < len(args) {
			value, count = args[count], count+1
		}
		options = append(options, dockerOption{name, value})
	}
	return options, count
}

// asContainer spells "command: docker" with the keys of a container, so that the same rules apply to it.
func asContainer(custom tools.Custom) (*tools.Custom, error) {
	if custom.Container != "" {
		return &custom, nil
	}
	words := slices.Concat(custom.Args, custom.EntrypointArgs)
	_, count := parseOptions(words[min(1, len(words)):])
	if len(words) < count+2 || words[0] != "run" {
		return nil, errors.New(`its command is docker, and its args are not "run", options and an image`)
	}
	custom.Args, custom.Container, custom.EntrypointArgs = words[1:count+1], words[count+1], words[count+2:]
	return &custom, nil
}

// containerArgs returns the options, the image and the command of a server's container.
func (g *Gateway) containerArgs(ctx context.Context, name string, custom *tools.Custom) ([]string, error) {
	custom, err := asContainer(*custom)
	if err != nil {
		return nil, err
	}
	mounts, err := parseMounts(custom.Mounts)
	if err != nil {
		return nil, err
	}
	entrypoint, cmd, err := g.imageCommand(ctx, custom.Container)
	if err != nil {
		return nil, err
	}
	options, _ := parseOptions(custom.Args)
	for _, option := range options {
		if option.name == "--entrypoint" {
			custom.Entrypoint = option.value
		}
	}
	if custom.Entrypoint != "" {
		entrypoint, cmd = []string{custom.Entrypoint}, nil
	}
	if len(custom.EntrypointArgs) > 0 {
		cmd = custom.EntrypointArgs
	}
	var args []string
	var exit sandbox.Exit
	// A workflow that chooses the container's network gets it. Otherwise the proxy is the only way out.
	if !slices.ContainsFunc(custom.Args, func(arg string) bool { return strings.HasPrefix(arg, "--net") }) {
		words := slices.Concat([]string{custom.Container}, custom.Args, entrypoint, cmd)
		if exit, err = g.options.Session.Exit(g.hosts(definition{name: name, domains: custom.AllowedDomains, words: words, env: custom.Env})...); err != nil {
			return nil, err
		}
		args = []string{"--network", "none"}
	}
	for _, variable := range exit.Env {
		if key, _, _ := strings.Cut(variable, "="); custom.Env[key] == "" {
			args = append(args, "--env", variable)
		}
	}
	var volumes []sandbox.Mount
	for _, option := range options {
		if parts := append(strings.Split(option.value, ":"), ""); (option.name == "-v" || option.name == "--volume") && len(parts) > 2 {
			volumes = append(volumes, sandbox.Mount{Source: parts[0], Target: parts[1], Writable: !slices.Contains(strings.Split(parts[2], ","), "ro")})
		}
	}
	for _, mount := range slices.Concat(g.withCopies(mounts), g.withCopies(volumes)[len(volumes):], exit.Mounts) {
		mode := ":ro"
		if mount.Writable {
			mode = ":rw"
		}
		args = append(args, "--volume", mount.Source+":"+mount.Target+mode)
	}
	command := slices.Concat(exit.Prefix, entrypoint, cmd)
	if len(command) == len(exit.Prefix) {
		return nil, errors.New("its image names no command: set entrypoint")
	}
	return slices.Concat(args, custom.Args, []string{"--entrypoint", command[0], custom.Container}, command[1:]), nil
}

// imageCommand returns what an image runs. It pulls the image if the runner lacks it.
func (g *Gateway) imageCommand(ctx context.Context, image string) (entrypoint, cmd []string, err error) {
	inspect := func() ([]byte, error) {
		return g.docker(ctx, "image", "inspect", "--format", "{{json .Config}}", "--", image).Output()
	}
	output, err := inspect()
	if err != nil {
		g.options.Job.Logf("pulling %s", image)
		if output, err := g.docker(ctx, "pull", "--quiet", "--", image).CombinedOutput(); err != nil {
			return nil, nil, fmt.Errorf("pulling %s: %w: %s", image, err, strings.TrimSpace(string(output)))
		}
		output, err = inspect()
	}
	var config struct{ Entrypoint, Cmd []string }
	if err == nil {
		err = json.Unmarshal(output, &config)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("inspecting %s: %w", image, err)
	}
	return config.Entrypoint, config.Cmd, nil
}

// docker gets none of the step's secrets, so that "--env NAME" among a server's args cannot take another's.
func (g *Gateway) docker(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "docker", args...)
	command.Env, command.WaitDelay = g.environment(nil), 5*time.Second
	for name := range strings.FieldsSeq("PATH HOME DOCKER_HOST DOCKER_CONFIG DOCKER_CONTEXT DOCKER_CERT_PATH DOCKER_TLS_VERIFY XDG_RUNTIME_DIR") {
		command.Env = append(command.Env, name+"="+g.options.Job.Getenv(name))
	}
	return command
}
