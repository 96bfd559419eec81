package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// toolchainVariables name the folders of toolchains. A sandbox gets the variables, and the folders read-only.
func toolchainVariables() []string {
	return strings.Fields(`RUNNER_TOOL_CACHE AGENT_TOOLSDIRECTORY ANDROID_HOME ANDROID_SDK_ROOT CONDA DOTNET_ROOT GOROOT
		JAVA_HOME PIPX_HOME RUSTUP_HOME VIRTUAL_ENV pythonLocation UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH`)
}

// Within reports whether name is dir or lies below it. Both are clean paths.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// SplitPath divides the folders of a PATH into those that a sandbox with mounts cannot write, and the rest.
func SplitPath(path string, mounts []Mount) (safe, writable []string) {
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) || slices.ContainsFunc(mounts, func(m Mount) bool { return m.Writable && Within(filepath.Clean(dir), m.Source) }) {
			writable = append(writable, dir)
		} else {
			safe = append(safe, dir)
		}
	}
	return safe, writable
}

// systemMounts is the allow-list of what every sandbox may read. It leaves out /opt, /var and the home
// as a whole, because that is where self-hosted runners keep their credentials.
func systemMounts(getenv func(string) string, own []Mount) []Mount {
	home := getenv("HOME")
	folders := strings.Fields(`/usr /etc /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /sys/devices/system/cpu
		/opt/google /opt/microsoft /opt/az /home/linuxbrew /var/cache/fontconfig`)
	for _, name := range toolchainVariables() {
		folders = append(folders, getenv(name))
	}
	for name := range strings.FieldsSeq(`.rustup .elan/toolchains .elan/settings.toml .cache/ms-playwright .cache/puppeteer
		.local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs .local/share/gh/extensions`) {
		folders = append(folders, filepath.Join(home, name))
	}
	for _, bin := range filepath.SplitList(getenv("PATH")) {
		folders = append(folders, bin)
		if filepath.Base(bin) == "bin" {
			folders = append(folders, bin+"/../lib", bin+"/../libexec", bin+"/../pyvenv.cfg")
		}
	}
	var mounts []Mount
	for _, folder := range folders {
		folder = filepath.Clean(folder)
		covered := func(m Mount) bool { return m.Source != "" && Within(folder, m.target()) }
		private := func(dir string) bool { return dir != "" && Within(dir, folder) }
		if _, err := os.Stat(folder); err == nil && filepath.IsAbs(folder) &&
			!slices.ContainsFunc(mounts, covered) && !slices.ContainsFunc(own, covered) &&
			!slices.ContainsFunc([]string{"/tmp", "/run", home, getenv("RUNNER_TEMP"), getenv("GITHUB_WORKSPACE")}, private) {
			mounts = append(mounts, Mount{Source: folder})
		}
	}
	// These matter where the runner is root, which may read them.
	for name := range strings.FieldsSeq("shadow shadow- gshadow gshadow- ssh ssl/private sudoers.d docker kubernetes apt/auth.conf.d") {
		if _, err := os.Stat("/etc/" + name); err == nil {
			mounts = append(mounts, Mount{Target: "/etc/" + name})
		}
	}
	return mounts
}

func (m Mount) target() string { return filepath.Clean(cmp.Or(m.Target, m.Source)) }

func (m Mount) arguments() []string {
	switch {
	case m.Writable:
		return []string{"--bind", m.Source, m.target()}
	case m.Source != "":
		return []string{"--ro-bind", m.Source, m.target()}
	}
	if info, err := os.Stat(m.Target); err == nil && !info.IsDir() {
		return []string{"--dev-bind", os.DevNull, m.target()}
	}
	return []string{"--tmpfs", m.target(), "--remount-ro", m.target()}
}

// arrange orders mounts from the outside in, and makes a mount point of each folder between a writable
// mount and one inside it. A mount point cannot be renamed, so the sandbox can neither move a protected
// path away and make another in its place, nor leave a link there for the next sandbox's mounts to follow.
func arrange(mounts []Mount) ([]Mount, error) {
	slices.SortStableFunc(mounts, func(a, b Mount) int {
		return cmp.Compare(strings.Count(a.target(), "/"), strings.Count(b.target(), "/"))
	})
	var arranged []Mount
	for _, mount := range mounts {
		var outer Mount
		for _, earlier := range arranged {
			if Within(mount.target(), earlier.target()) {
				outer = earlier
			}
		}
		if outer.Writable {
			between := strings.Split(strings.TrimPrefix(mount.target(), outer.target()), "/")
			for _, name := range between[min(1, len(between)-1) : len(between)-1] {
				outer = Mount{Source: filepath.Join(outer.Source, name), Target: filepath.Join(outer.target(), name), Writable: true}
				_ = os.Mkdir(outer.Source, 0o755)
				if info, err := os.Lstat(outer.Source); err != nil || !info.IsDir() {
					return nil, fmt.Errorf("cannot mount %s in the sandbox: %s is not a folder", mount.target(), outer.Target)
				}
				arranged = append(arranged, outer)
			}
		}
		arranged = append(arranged, mount)
	}
	return arranged, nil
}

// Resolve returns the mounts that the settings ask for, around a workspace and a home.
func (s Settings) Resolve(workspace, home string) ([]Mount, error) {
	var mounts []Mount
	for _, text := range s.Mounts {
		mount, ok := ParseMount(text)
		if !ok {
			return nil, fmt.Errorf("sandbox.agent.mounts: %q is not source:target:mode", text)
		}
		// The system is visible already, and a link in it cannot be mounted over.
		if mount.Writable || mount.Source != mount.Target || !Within(mount.Source, "/usr") {
			mounts = append(mounts, mount)
		}
	}
	for i, names := range [][]string{s.AllowWrite, s.DenyWrite, s.DenyRead} {
		for _, name := range names {
			if rest, ok := strings.CutPrefix(name, "~/"); ok {
				name = filepath.Join(home, rest)
			} else if !filepath.IsAbs(name) {
				name = filepath.Join(workspace, name)
			}
			name = filepath.Clean(name)
			// A pull request could make a path in the workspace lead anywhere on the runner.
			resolved, err := filepath.EvalSymlinks(name)
			switch inWorkspace := Within(name, workspace); {
			case i == 0 && (inWorkspace || name == "/tmp" || err != nil), i == 2 && err != nil:
			case err != nil || inWorkspace && resolved != name:
				return nil, fmt.Errorf("sandbox.agent.config.filesystem: %s does not exist or is a link, so it cannot be protected", name)
			case i == 2:
				mounts = append(mounts, Mount{Target: name})
			case i == 0 || inWorkspace || Within(name, "/tmp/gh-aw"):
				mounts = append(mounts, Mount{Source: name, Writable: i == 0})
			}
		}
	}
	return mounts, nil
}
