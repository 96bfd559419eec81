//go:build linux

// Command bench times gh-aw on real workflows, through the CLI and over MCP, beside a peer binary when one is given.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The programs take turns, so that a change in the machine's speed reaches both. In each of its turns, a program
// runs once, and then again until it has used up either bound.
const (
	turns    = 7
	turnTime = 500 * time.Millisecond
	turnRuns = 10
)

// sample is one run: how long it took, and the most memory that it held, in bytes, where that is known.
type sample struct {
	elapsed time.Duration
	memory  int64
}

// work is a row of the table.
type work struct {
	set, name string
	// oursOnly leaves the peer out of what would take it minutes, or what it cannot do.
	oursOnly bool
	run      func(*contender) sample
}

func works() []work {
	return []work{
		{set: "agentics", name: "compile, locks written", run: func(c *contender) sample { return c.compileAll() }},
		{set: "agentics", name: "compile, actionlint and ShellCheck", run: (*contender).compileAndScan},
		{set: "agentics", name: "warm MCP compile of one workflow", run: (*contender).callCompileOne},
		{set: "agentics", name: "warm MCP status", run: (*contender).callStatus},
		{set: "gh-aw", name: "compile, locks written", run: func(c *contender) sample { return c.compileAll() }},
		{set: "gh-aw", name: "compile --no-emit ci-doctor", run: command("compile", "--no-emit", "ci-doctor")},
		{set: "gh-aw", name: "status", run: command("status", "--json")},
		// The peer's time for this ranges from 0.1 s to 7 s with the set, so a ratio would mean little.
		{set: "gh-aw", name: "mcp list", run: command("mcp", "list"), oursOnly: true},
		{set: "gh-aw", name: "fix, preview", run: command("fix")},
		{set: "gh-aw", name: "list", run: command("list", "--json")},
		{set: "gh-aw", name: "MCP start to the initialize reply", run: (*contender).startServer},
		{set: "gh-aw", name: "warm MCP compile of one workflow", run: (*contender).callCompileOne},
		{set: "gh-aw", name: "warm MCP status", run: (*contender).callStatus},
		{set: "gh-aw", name: "warm MCP compile of all", run: (*contender).callCompileAll, oursOnly: true},
		{set: "gh-aw", name: "compile --check", run: command("compile", "--check", "--offline"), oursOnly: true},
		{set: "gh-aw", name: "compile, each workflow ten times", run: (*contender).compileTenfold, oursOnly: true},
	}
}

func main() {
	ours, peer := flag.String("ours", "bin/gh-aw", "our binary"), flag.String("peer", "", "the binary to compare with")
	corpus, only := flag.String("corpus", "", "the folder of workflow sets"), flag.String("only", "", "run only the rows that contain this text")
	queueOnly := flag.Bool("queue", false, "time the work queue instead")
	flag.Parse()
	log.SetFlags(0)
	scratch := check(os.MkdirTemp("", "gh-aw-bench-"))
	defer os.RemoveAll(scratch)
	fmt.Print("| Set | Work | Ours | Peer | Ratio |\n|---|---|---|---|---|\n")
	sets := map[string][]*contender{}
	rows := works()
	if *queueOnly {
		rows, sets[queueSet] = queueWorks(), prepareQueue(scratch, *ours)
	}
	for _, w := range rows {
		if !strings.Contains(w.set+" "+w.name, *only) {
			continue
		}
		if sets[w.set] == nil {
			sets[w.set] = prepare(filepath.Join(*corpus, w.set), filepath.Join(scratch, w.set), *ours, *peer)
		}
		contenders := sets[w.set]
		if w.oursOnly {
			contenders = contenders[:1]
		}
		medians := measure(w, contenders)
		row := []string{fmt.Sprintf("%s (%d)", w.set, contenders[0].workflows), w.name, medians[0].String(), "", ""}
		if len(medians) > 1 {
			row[3], row[4] = medians[1].String(), fmt.Sprintf("%.1f×", float64(medians[1].elapsed)/float64(medians[0].elapsed))
		}
		fmt.Println("|", strings.Join(row, " | "), "|")
	}
}

// measure returns each contender's median run, after one to warm up.
func measure(w work, contenders []*contender) (medians []sample) {
	for _, c := range contenders {
		w.run(c)
	}
	samples := make([][]sample, len(contenders))
	for range turns {
		for i, c := range contenders {
			for start, runs := time.Now(), 0; runs == 0 || runs < turnRuns && time.Since(start) < turnTime; runs++ {
				samples[i] = append(samples[i], w.run(c))
			}
		}
	}
	for i, c := range contenders {
		c.stopServer()
		slices.SortFunc(samples[i], func(a, b sample) int { return int(a.elapsed - b.elapsed) })
		medians = append(medians, samples[i][len(samples[i])/2])
	}
	return medians
}

func (s sample) String() string {
	text := fmt.Sprintf("%.1f ms", s.elapsed.Seconds()*1000)
	if s.memory > 0 {
		text += fmt.Sprintf(", %d MiB", s.memory>>20)
	}
	return text
}

// check ends the benchmark at a failure: the time of work that failed means nothing.
func check[T any](value T, err error) T {
	must(err)
	return value
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
