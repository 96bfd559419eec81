//go:build e2e

package e2e

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
	"github.com/ghaw/gh-aw/pkg/version"
)

// startDocker starts an engine in the test's network namespace, with an image "thin" that needs this machine's /usr mounted.
func startDocker(t *testing.T) (host string) {
	const dir = "/tmp/docker"
	write(t, dir+"/daemon.json", `{"default-address-pools": [{"base": "10.99.0.0/24", "size": 24}]}`)
	host = "unix://" + dir + "/socket"
	t.Setenv("DOCKER_HOST", host)
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	command(t, "", "bash", "-c", "findmnt -Rnlo TARGET /sys/fs/cgroup | xargs -n1 mount -o remount,bind,rw")
	engine := exec.Command("dockerd", "--config-file", dir+"/daemon.json", "--host", host, "--data-root", dir+"/data", "--exec-root", dir+"/exec",
		"--pidfile", dir+"/pid", "--storage-driver", "vfs", "--init", "--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")
	must(t, engine.Start())
	t.Cleanup(func() {
		must(t, engine.Process.Signal(syscall.SIGTERM))
		must(t, engine.Wait())
	})
	for tries := 0; tries < 300 && exec.Command("docker", "version").Run() != nil; tries++ {
		time.Sleep(100 * time.Millisecond)
	}
	write(t, dir+"/image/etc/passwd", "root:x:0:0::/root:/bin/bash\n")
	command(t, dir+"/image", "bash", "-c", `mkdir usr tmp root && ln -s usr/bin usr/lib usr/lib64 . && tar -c . |
		docker import --change "ENV PATH=/usr/bin" --change 'CMD ["/tmp/e2e/tools/node/bin/node", "-e", "http.createServer((_, w) => w.end(\"pong\")).listen(process.env.PORT ?? 80)"]' - thin`)
	return host
}

// proxyForContainers offers the test's proxy at the gateway of a job's network, and returns that address.
func proxyForContainers(w *world) string {
	listener, err := net.Listen("tcp", ":3128")
	must(w.t, err)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if proxy, err := net.Dial("tcp", strings.TrimPrefix(w.net.proxy, "http://")); err == nil {
				go func() { _, _ = io.Copy(proxy, client); _ = proxy.Close() }()
				go func() { _, _ = io.Copy(client, proxy); _ = client.Close() }()
			}
		}
	}()
	return "http://10.99.0.1:3128"
}

func TestServicesAreReachedFromAContainerAndFromTheRunner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("a Docker engine needs root")
	}
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.privileged, w.env["DOCKER_HOST"] = true, startDocker(t)
		w.beside = map[string]string{".actrc": "--pull=false\n"}
		const service = `
tools: {bash: true}
services:
  web: {image: thin, ports: ["8080:80"], volumes: ["/usr:/usr:ro", "/tmp/e2e:/tmp/e2e:ro"]}
`
		// As on GitHub, the workspace belongs to the runner's user, and the container's is root.
		w.compile("claude", service+`pre-steps:
  - run: chown 1001 . && git config --global safe.directory "$PWD"
  - run: mkdir /whole && mount -t proc proc /whole # act drops the option systempaths, which does as much.
container:
  image: thin
  volumes: ["/usr:/usr:ro", "/tmp/e2e:/tmp/e2e:ro", "/tmp/runner:/tmp/runner"]
  env: {RUNNER_TEMP: /temp, HTTPS_PROXY: "`+proxyForContainers(w)+`", SSL_CERT_FILE: /tmp/runner/roots.pem, GIT_SSL_CAINFO: /tmp/runner/roots.pem}
post-steps: [run: test -e /.dockerenv && cat answer.txt && echo " in the container"]`)
		// In a container act has runner.temp at /tmp, where GitHub has a folder apart.
		const temp, moved = "runner.temp", "env.RUNNER_TEMP || runner.temp"
		lock, _ := w.repo.File("main", lockPath)
		w.repo.Commit("main", map[string]string{lockPath: strings.ReplaceAll(lock, temp, moved)})
		command(t, home+"/actions/"+version.Repository(), "sed", "-i", "s/"+temp+"/"+moved+"/", "action.yml")
		// The hook that starts a job could not reach the test from the container, so the token keeps the activation job's scopes.
		w.beforeJob = func(_ string, r *run) { must(t, os.MkdirAll(r.dir+"/started-agent", 0o755)) }
		w.script(enginetest.Shell("curl -sS localhost:8080 | tee answer.txt; echo; git status --short; grep CapEff /proc/self/status; ls /var/run/docker.sock"))
		r := w.run()
		r.want("agent=success")
		r.wantLog("agent", "pong in the container")
		wantText(t, "what the agent saw", w.model.Results()[0], "?? answer.txt", "0000000000000000", "No such file")

		// act starts services only for a job in a container.
		command(t, "", "docker", "run", "--detach", "--network", "host", "--volume", "/usr:/usr:ro", "--volume", "/tmp/e2e:/tmp/e2e:ro", "--env", "PORT=8080", "thin")
		w.compile("claude", service)
		w.script(enginetest.Shell("curl -sS localhost:8080 host.docker.internal:8080"))
		w.run().want("agent=success")
		wantText(t, "the service's answers", w.model.Results()[0], "pongpong")
	})
}
