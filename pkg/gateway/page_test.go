package gateway

import (
	"net/url"
	"testing"
)

func FuzzPageText(f *testing.F) {
	for _, page := range []string{"<p>a<a href=b>c</a>", "<script>", "<!--", `<a href="`, "a < b", "<h1><pre>"} {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		if text := pageText(page, &url.URL{Scheme: "https", Host: "example.com"}); len(text) > 10*len(page) {
			t.Errorf("%q grew to %q", page, text)
		}
	})
}
