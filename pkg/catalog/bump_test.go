package catalog

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/compile"
)

func (w *world) compile() {
	w.t.Helper()
	if report, err := compile.Run(w.t.Context(), w.Project, compile.Options{}); err != nil || !report.Valid() {
		w.t.Fatalf("%v, %+v", err, report)
	}
}

func TestUpdateBumpsActions(t *testing.T) {
	w, commits := newWorld(t), map[string]string{}
	publish := func(tag string, age time.Duration) {
		commits[tag] = w.push("action.yml", tag)
		w.release(tag, age)
	}
	const old = 30 * 24 * time.Hour
	w.push("workflows/theirs.md", flow("steps:\n  - uses: acme/flows/a@v1\n  - uses: acme/flows/b@v1.0.0\n", "Go."))
	publish("v1.0.0", old)
	w.upstream.Tag("v1", "main")
	w.mustAdd("acme/flows/theirs")
	w.save(dir+"mine.md", strings.ReplaceAll(flow("imports: [shared/s.md]\nsteps:\n  - uses: acme/flows/a@v1 # Why.\n  - uses: acme/flows/d@main\n  - uses: gone/away@v1.0.0\n", "Go."), "\n", "\r\n"),
		dir+"shared/s.md", "---\nsteps:\n  - uses: 'acme/flows/b@v1.0.0'\n  - uses: acme/flows/c@"+commits["v1.0.0"]+" # v1.0.0, reviewed\n---\n", dir+"plain.md", flow("", "Go."))
	w.compile()
	publish("v1.1.0", old)
	publish("v2.0.0", old)

	before := w.files(true)
	if w.update(UpdateOptions{NoBump: true}); w.files(true) != before {
		t.Error("--no-actions changed a file")
	}
	contains(t, w.update(UpdateOptions{NoReleaseBump: true}), "acme/flows/b from v1.0.0 to v1.1.0", "gone/away keeps its version", "!plain", "!error")
	w.expect("mine.md", "a@v1 # Why.\r\n", "d@main")
	w.expect("shared/s.md", "'acme/flows/b@v1.1.0'", "c@"+commits["v1.1.0"]+" # v1.1.0, reviewed")
	w.expect("theirs.lock.yml", "a@"+commits["v1.1.0"], "b@"+commits["v1.0.0"])
	w.check()

	publish("v2.1.0", time.Hour)
	w.edit("mine.md", "imports:", "no-such-key: 1\r\nimports:")
	before = w.files(true)
	if contains(t, w.update(UpdateOptions{}), "keep their versions: mine would not compile", "!Moved"); w.files(true) != before {
		t.Error("a bump that failed changed a file")
	}
	w.edit("mine.md", "no-such-key: 1\r\n", "")
	contains(t, w.update(UpdateOptions{CoolDown: DefaultCoolDown}), "!error")
	w.expect("mine.md", "a@v2 # Why.\r\n")
	w.expect("mine.lock.yml", "a@"+commits["v2.0.0"], "b@"+commits["v2.0.0"], "!"+commits["v2.1.0"])
	w.expect("theirs.md", "a@v1\n", "b@v1.0.0\n")
	w.check()
	contains(t, w.update(UpdateOptions{CoolDown: DefaultCoolDown}), "!Wrote", "!Moved")
}

func TestUpdateLooksUpImagesAgain(t *testing.T) {
	w, digit := newWorld(t), &atomic.Value{}
	daemon := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if out.Header().Set("Api-Version", "1.41"); strings.Contains(r.URL.Path, "/distribution/") {
			_, _ = fmt.Fprintf(out, `{"Descriptor":{"digest":"sha256:%s"}}`, strings.Repeat(digit.Load().(string), 64))
		}
	}))
	t.Cleanup(daemon.Close)
	t.Setenv("DOCKER_HOST", strings.Replace(daemon.URL, "http", "tcp", 1))
	w.save(dir+"a.md", flow("services:\n  db: {image: 'redis:7'}\n", "Go."))
	digit.Store("a")
	w.compile()
	digit.Store("b")
	contains(t, w.update(UpdateOptions{}), "Pinned the image redis:7")
	w.expect("a.lock.yml", "redis:7@sha256:bbbb", "!sha256:aaaa")
	daemon.Close()
	contains(t, w.update(UpdateOptions{}), "redis:7 keeps its pin", "!error")
	w.check()
}
