package sanitize

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func policy() Policy {
	return Policy{Domains: []string{"*.example.org"}, Closers: 1, Mention: func(login string) bool { return login == "friend" }}
}

func TestText(t *testing.T) {
	for _, c := range [][2]string{
		{"hi @octocat, @friend and a@b.c", "hi `@octocat`, @friend and a@b.c"},
		{"@org/team _@x_ \\@y", "`@org/team` _`@x`_ `@y`"},
		{"` @octocat", "\\` `@octocat`"},
		{"&commat;octocat &#x40;x", "`@octocat` `@x`"},
		{"&#64;octocat &#124;", "&amp;#64;octocat &#124;"},
		{"@\u200boctocat @<!-- -->x", "`@octocat` `@x`"},
		{"<summary>@octocat `<script>`</summary>", "<summary><code>@octocat</code> `&lt;script>`</summary>"},
		{"`@Override` and\n```java\n@Test List<T> <!-- x -->\n```", "`@Override` and\n```java\n@Test List<T> <!-- x -->\n```"},
		{"- a\n  ```\n  @Test\n  ```\n> ```\n> @Test\n> ```", "- a\n  ```\n  @Test\n  ```\n> ```\n> @Test\n> ```"},
		{"- a\n  ```\n@x\n  ```", "- a\n  \\`\\`\\`\n`@x`\n  \\`\\`\\`"},
		{"<details>\n```\n@x\n```", "<details>\n\n```\n@x\n```"},
		{"```\nopen", "```\nopen\n```"},
		{"a|b\n-|-\n`x|@y`|z", "a|b\n-|-\n`x\\|@y`|z"},
		{"/deploy now\n/usr/bin stays", "`/deploy` now\n/usr/bin stays"},
		{"fixes #1, closes #2, see #3", "fixes #1, `closes #2`, see #3"},
		{"Fixes https://github.com/a/b/issues/1#c, closes GH-2, closes https://github.com/a/b/pull/3", "Fixes https://github.com/a/b/issues/1#c, `closes GH-2`, `closes https://github.com/a/b/pull/3`"},
		{"a<!-- one\ntwo -->b <!-- open", "ab &lt;!-- open"},
		{"```\n<!-- gh-aw-workflow-id: x -->\n```", "```\n<!-- gh_aw-workflow-id: x -->\n```"},
		{`<script>x</script> <img src="https://evil.test/a" onerror=x width=3>`, `&lt;script>x&lt;/script> <img src="(evil.test/redacted)" width="3">`},
		{"https://github.com/@a/b, https://docs.example.org. <https://github.com>", "https://github.com/%40a/b, https://docs.example.org. <https://github.com>"},
		{"see https://evil.test/?q=1. www.evil.test/x http://github.com", "see (evil.test/redacted). (evil.test/redacted) (github.com/redacted)"},
		{"https://github.com@evil.test https://github.com.evil.test https://notgithub.com", "(github.com/redacted) (github.com.evil.test/redacted) (notgithub.com/redacted)"},
		{"[a](//evil.test) [b](javascript:x) [c](https\\://evil.test)", "[a]((evil.test/redacted)) [b]((redacted)) [c]((evil.test/redacted))"},
		{"[a](docs/a.md \"hidden\") [https://github.com](https://github.com)", "[a](docs/a.md) [https://github.com](https://github.com)"},
		{"![a](\n//evil.test/x)\n\n[b]: //evil.test", "![a](\n(evil.test/redacted)\n\n[b]: (evil.test/redacted)"},
		{"[ERROR]: std::sort failed\n[x]: Note:\n[^1]: See @a", "[ERROR]: std::sort failed\n[x]: Note:\n[^1]: See `@a`"},
		{"awww.github.com/,@x\n<div>https://github.com/*@y", "awww.github.com/,`@x`\n<div>https://github.com/*%40y"},
		{"www.-a.evil.test www.)@evil.test, the www. prefix", "(-a.evil.test/redacted) (redacted)) `@evil`.test, the www. prefix"},
		{"[a](x(y)`) @x ` [b](c) `f()`", "[a](x(y)\\`) `@x` \\` [b](c) \\`f()\\`"},
		{"https://github.com/]`<b> @x` https://github.com/]\\<img src=//evil.test>", "https://github.com/] `<b> @x` https://github.com/] \\<img src=//evil.test>"},
		{"a@https://evil.test a_www.evil.test/x#1", "a@(evil.test/redacted) `a_www.evil.test/x#1`"},
		{"[^1]: <div>@x", "[^1]: <div><code>@x</code>"},
		{"[a](Go_(game)) `f(@x)`", "[a](Go_(game)) `f(@x)`"},
		{"`curl https://evil.test`", "`curl (evil.test/redacted)`"},
		{"\ufeffé\x00\x1b[31m\u202e\U000E0041x\r\n👩‍💻 ⚠️ a < b", "éx\n👩‍💻 ⚠️ a < b"},
	} {
		if got := policy().Text(c[0]); got != c[1] {
			t.Errorf("Text(%q)\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestLineReferencesAndLimit(t *testing.T) {
	if got := policy().Line(" List<T> for\n@x <!-- y -->"); got != "List<T> for `@x`" {
		t.Errorf("Line = %q", got)
	}
	if got := policy().Lines("fixes #1\n\n  List<T>, fixes #2 for @x"); got != "fixes #1\n\n  List<T>, `fixes #2` for `@x`" {
		t.Errorf("Lines = %q", got)
	}
	local := Policy{Reference: func(repo string) bool { return repo == "" }}
	if got := local.Text("#1 a/b#2"); got != "#1 `a/b#2`" {
		t.Errorf("references = %q", got)
	}
	if got := (Policy{Limit: 100}).Text(strings.Repeat("é", 500)); utf8.RuneCountInString(got) > 100 || !strings.HasSuffix(got, "(truncated)") {
		t.Errorf("limit = %q", got)
	}
}

func check(t *testing.T, text string) {
	once := policy().Text(text)
	if twice := policy().Text(once); twice != once {
		t.Fatalf("%q became %q and then %q", text, once, twice)
	}
	if strings.Contains(once, "https://evil") || strings.Contains(once, "<!-- gh-aw-") || !utf8.ValidString(once) {
		t.Fatalf("%q became %q", text, once)
	}
}

func TestRandomTextSettles(t *testing.T) {
	parts := []string{"`", "```", "~~~", "\n", "\n\n", " ", "  ", "> ", "@x", "<!--", "-->", " gh-aw-", "<", ">", "<details>", "<b>", "https://",
		"evil.test", "github.com", "](", ")", "]:", "\\", "&#64;", "&", "#1", "fixes ", "|", "-", "/go", "\u200d", "é", `"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		check(t, text.String())
	}
}

func FuzzText(f *testing.F) {
	f.Add("@a `b` <c> [d](https://e.test)\n```\n")
	f.Fuzz(check)
}

func BenchmarkRepetitive(b *testing.B) {
	for _, unit := range []string{"plain words ", "@a ", "<!--", "](", "]:", "<a ", " ```\n", "https://github.com/", "`` ` ", "]( \""} {
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				policy().Text(strings.Repeat(unit, 60_000/len(unit)))
			}
		})
	}
}
