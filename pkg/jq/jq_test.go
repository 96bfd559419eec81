package jq

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/gojq"
)

func apply(t *testing.T, text string, input any) (string, error) {
	t.Helper()
	filter, err := Compile(text)
	if err != nil {
		return "", err
	}
	return filter.Apply(t.Context(), input)
}

// shared has 2^60 leaves in 60 arrays, and sharedObject as many in objects.
const (
	shared       = `reduce range(60) as $i (0; [., .]) | `
	sharedObject = `reduce range(60) as $i ({}; {a: ., b: .}) | `
	deep         = `reduce range(100000) as $i (0; [.]) | `
	megabyte     = `"x" * 1e6 | `
)

func greedy() []string {
	filters := []string{
		`"x" * 2e9`, `2e9 * "x"`, `"x" | . *= 2e9`, `try ("x" * 2e9) catch 1`, `("x" * 2e9)?`,
		`null | .[500000000] = 1`, `null | .a[5e8] |= 1`, `null | .[5e8] += 1`, `null | setpath([5e8]; 1)`, `null | pick(.[5e8])`,
		`fromstream([[5e8], 1])`, `null | setpath([range(1e5) | 0]; 1)`, `null | setpath([range(99) | 1e6]; 1)`,
		`[repeat("x" * 1e7)]`, `repeat("x" * 1e6)`, `def f: 1 + f; f`, `def f: f, f; f`,
		`"x" | until(false; . + .)`, `[1] | until(false; . + .)`, `"x" | until(false; "\(.)\(.)")`, `"\"" | until(false; tojson)`,
		`3 | until(false; . * .)`, `"1" * 3e7 | tonumber`, `"\u0000" * 3e7`, `"'" * 3e7 | @html`, `"[" + "{}," * 1e7 + "0]" | fromjson`,
		`"x" * 3e7 | explode`, `"x" * 3e7 | split("")`, `"x" * 3e7 | . / ""`, `"x" * 3e7 | indices("x")`,
		`[[range(1e5)], (range(1e5) | [])] | transpose`, `0 | strftime("%1000Y" * 1e6)`, `jn(2e9; 1)`, `[range(1e5)] | contains(reverse)`, `[range(1e5)] | . - map(-.)`,
		`"x" | test("x{1000}" * 1000)`, `"x" | test("(?i)" + "[B-\ud83a\udd42]" * 500)`, `"x" * 9e4 | gsub(""; "y" * 9e4)`, `"x" * 1e6 | explode | sort`, deep + `.`, deep + `. == .`,
		megabyte + `. as $s | add(range(1e4) | $s)`, megabyte + `. as $s | [range(1e4) | ""] | join($s)`,
		megabyte + `[match(""; "g")]`, megabyte + `[match("()" * 99; "g")]`,
		sharedObject + `.`, sharedObject + `. * .`,
	}
	for _, use := range []string{
		`.`, `tojson`, `tostring`, `"\(.)"`, `@json`, `@text`, `@base64`, `@uri "\(.)"`, `format("json")`, `error`, `halt_error`, `flatten`,
		`. == .`, `. < .`, `sort`, `unique`, `min`, `sort_by(.)`, `group_by(.)`, `max_by(.)`, `contains(.)`, `inside(.)`, `index(.)`, `.[.]`,
		`. as {(.): $x} | $x`, `getpath([.])`, `nth(.)`, `. - .`, `bsearch(.[0])`, `IN(.)`, `INDEX(.)`, `JOIN(.; [.])`, `delpaths(.)`,
	} {
		filters = append(filters, shared+use)
	}
	return filters
}

// These run with no time limit, behind which a missing guard would hide.
func TestGreedyFiltersMeetALimit(t *testing.T) {
	for _, text := range greedy() {
		t.Run(text, func(t *testing.T) {
			filter, err := Compile(text)
			if err == nil {
				runtime.GC()
				_, err = filter.run(t.Context(), nil, time.Hour)
			}
			if !errors.As(err, new(limitError)) {
				t.Errorf("got %.200v", err)
			}
		})
	}
}

// slowSearch would take hours: each of its matches first looks at all of the rest of the text.
const slowSearch = `"a" * 1e6 | [scan("a*b|a")]`

func TestEndlessFiltersMeetALimitAndLeaveNothingRunning(t *testing.T) {
	for _, text := range []string{`repeat(empty)`, `[range(1e9)]`, slowSearch, `"a" * 1e6 | try test("(a?){999}b") catch 1`} {
		filter, err := Compile(text)
		if err == nil {
			_, err = filter.run(t.Context(), nil, MaxTime/10)
		}
		stacks := make([]byte, 1<<20)
		if stacks = stacks[:runtime.Stack(stacks, true)]; !errors.Is(err, errTime) && !errors.Is(err, errMemory) || strings.Contains(string(stacks), "gojq") {
			t.Errorf("%s: got %v, with these running:\n%s", text, err, stacks)
		}
	}
}

func TestAFilterWaitsForNoSlowOne(t *testing.T) {
	slow, err := Compile(`"x" * 1e7 | ` + slowSearch)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := slow.run(ctx, nil, time.Hour)
		ended <- err
	}()
	for len(heavy()) == 0 {
		time.Sleep(time.Millisecond)
	}
	if got, err := apply(t, `map(test("a"))`, []string{"a", "b"}); got != "[true,false]" {
		t.Errorf("got %s, %v", got, err)
	}
	second := make(chan string)
	go func() {
		got, _ := apply(t, `"x" * 5e6 | length`, nil)
		second <- got
	}()
	if cancel(); <-second != "5000000" {
		t.Error("a second heavy filter failed")
	} else if !errors.Is(<-ended, context.Canceled) || len(heavy()) > 0 {
		t.Error("the slow filter was not cancelled, or kept its turn")
	}
}

func TestFiltersReachNothingOutside(t *testing.T) {
	t.Setenv("SECRET", "value")
	if got, err := apply(t, `[env, $ENV]`, nil); got != "[{},{}]" {
		t.Errorf("the environment: %s, %v", got, err)
	}
	for _, text := range []string{
		`input`, `inputs`, `input_filename`, `import "go" as $x {search: "../.."}; $x`, `include "guards"; .`, `"guards" | modulemeta`,
		`_tocsv`, `def _whole: .; 1`, `def f($_whole): 1; f(1)`, strings.Repeat(" ", MaxLength) + ".",
	} {
		if got, err := apply(t, text, nil); err == nil {
			t.Errorf("%.40s gave %s", text, got)
		}
	}
}

func ordinary() []string {
	return []string{
		`.[0].n`, `map(select(.n > 1 and .s != "x")) | length`, `(1, 2) * (3, 4)`, `(1, 2) - (3, 4)`, `(1, 2) / (4, 8)`, `"ab" * 2`, `"a,b" / ","`,
		`.[0] * {o: {b: 1}}`, `[1, 2] - [2]`, `10000000000000 * 10000000000000`, `.[0].n = (1, 2)`, `.[].n += 1`, `.[1:] = [1]`, `.[5] = 1`,
		`.[] |= select(.n > 1)`, `.[0].z //= 1`, `(.[] | select(.n == 1) | .s) = "y"`, `(.. | numbers) *= 2`, `del(.[0], .[1].n)`, `pick(.[1].s)`,
		`path(.[0, 1][ "n" ])`, `[paths]`, `path(getpath([0, "n"]))`, `path(nth(1))`, `getpath([0, "n"]) |= 5`, `setpath([0], [1]; 1, 2)`, `delpaths([[0]])`,
		`fromstream(tostream)`, `.[0] as {("n"): $n} | $n`, `tojson | fromjson`, `"\(.[0]) \(1)"`, `.[] | [.n, .s] | @csv, @tsv, @sh, @html, @uri`,
		`@base64 | @base64d`, `@uri "a\(.[0].s)" | ., @urid`, `map(.n) | add, min, max, sort, unique, join("-"), bsearch(2), index(2), indices(1), rindex(1)`,
		`add(.[].n)`, `sort_by(.s, .n), group_by(.n), unique_by(.s), min_by(.n), max_by(.n)`, `contains([{n: 1}])`, `[{n: 1}] as $a | $a | inside($a + [1])`,
		`[[1, [2]], [3]] | flatten, flatten(1), transpose`, `[] | transpose`, `.[].n | IN(1, 3), IN(.; 2)`, `INDEX(.s)`, `INDEX(.s) as $i | JOIN($i; .s), JOIN($i; .[]; .s; add)`,
		`.[].s | test("A"; "i"), test(["b"]), match("(a)"; "g"), capture("(?<x>a)"), scan("a"), splits(" "), split(" "), split("a"; null), explode`,
		`.[].s | sub("a"; "1", "2"), gsub("(?<x>[ab])"; .x + "!"), gsub("A"; ""; "i")`, `0 | strftime("%Y"), todate`, `"12" | tonumber`, `jn(1; 2)`,
		`def f: 2; def add: 7; f * 3, add`, `try (.[0] | test("a")) catch "no"`, `try ("a" | test("(")) catch .`, `try (1 | join(",")) catch .`,
		`reduce .[] as $x ({}; .[$x.s] += [$x.n])`, `map(with_entries(.value |= tostring))`, `walk(.)`, `1, halt`, `"a.b" | test("\\Q."), gsub("\\Q."; "-")`,
	}
}

// The guards must not change what any filter means.
func TestGuardsKeepResults(t *testing.T) {
	input := []any{map[string]any{"n": 2, "s": "a b", "o": map[string]any{"a": 1}}, map[string]any{"n": 1, "s": "<ab'>"}}
	for _, text := range ordinary() {
		agreesWithGojq(t, text, input)
	}
}

func agreesWithGojq(t *testing.T, text string, input any) {
	t.Helper()
	query, err := gojq.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	code, err := gojq.Compile(query)
	if err != nil {
		t.Fatal(err)
	}
	want, err := (&Filter{code: code}).Apply(t.Context(), input)
	if got, gotErr := apply(t, text, input); got != want || err != nil || gotErr != nil {
		t.Errorf("%s on %q\n got %s, %v\nwant %s, %v", text, input, got, gotErr, want, err)
	}
}

func TestSearchesAgreeWithGojq(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The cases must repeat.
	some := func(most int, parts ...string) (text string) {
		for range random.IntN(most + 1) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 300 {
		re := some(4, "a", "é", "b*", "a+?", ".", "^", "$", `\b`, "|", "(a)?", "(?<x>b|)", "(?<y>é)?", "(?m:^)", `\s`)
		text := fmt.Sprintf(`%q as $r | %q as $f | .[] | [test($r; $f), match($r; $f), capture($r; $f), scan($r; $f), split($r; $f),
			sub($r; "<\(.x)>", .y; $f), gsub($r; empty; $f), gsub($r; .x | select(. != ""); $f)]`, re, some(2, "g", "i", "m"))
		agreesWithGojq(t, text, []string{"", some(8, "a", "b", "A", "é", " ", "\n"), some(8, "a", "b")})
	}
}

func FuzzFilter(f *testing.F) {
	for _, text := range ordinary() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := apply(t, text, []any{map[string]any{"n": 1, "s": "a"}}); len(got) > MaxOutput {
			t.Errorf("%d bytes, %v", len(got), err)
		}
	})
}
