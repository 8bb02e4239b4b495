package pii_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/pii"
)

const paragraph = `The quarterly review covered three regions. In Lisbon, the team finished its migration ahead of
schedule, although two of the older services still depend on a nightly export. Support volume fell by 12% after the
new guide went out in March, and most of the remaining questions were about billing. "We should not read too much
into one quarter," the report warns, but it recommends keeping the present plan and reviewing it again in the autumn.
`

// news has a capitalized word in every four, each of which costs a look in the name model.
const news = `On Monday, Priya Raman of Northwind Traders met Daniel Okafor at 221 Baker Street in London. "Lisbon and
Porto are next," Raman said, and asked Tom to tell the Finance team before the Board meets in March.
`

func digitHeavyJSON(size int) string {
	r := rand.New(rand.NewPCG(1, 1))
	var b strings.Builder
	for b.Len() < size {
		fmt.Fprintf(&b, `{"id":%d,"ts":%d,"price":%.2f,"lat":%.6f,"sku":"%04d-%04d","at":"2026-01-%02dT10:%02d:00Z"},`,
			r.Int64N(1e10), 1767366245000+r.Int64N(1e9), r.Float64()*1000, r.Float64()*90, r.IntN(1e4), r.IntN(1e4), 1+r.IntN(28), r.IntN(60))
	}
	return b.String()
}

func benchmarkScan(d *pii.Detector, text string) func(*testing.B) {
	return func(b *testing.B) {
		var s pii.Scanner
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			s.Reset(d, text)
			for _, ok := s.Next(); ok; _, ok = s.Next() {
				continue
			}
		}
	}
}

func BenchmarkScan(b *testing.B) {
	b.Run("prose", benchmarkScan(new(pii.Detector), strings.Repeat(paragraph, 120)))
	b.Run("500,000 characters", benchmarkScan(new(pii.Detector), strings.Repeat(paragraph, 1200)[:500_000]))
	b.Run("names", benchmarkScan(new(pii.Detector), strings.Repeat(news, 240)))
	b.Run("prose without names or streets", benchmarkScan(&pii.Detector{OnlyLabelledNames: true, NoStreets: true}, strings.Repeat(paragraph, 120)))
	var custom pii.Detector
	if err := custom.AddPattern("STAFF", `EMP-\d{6}`); err != nil {
		b.Fatal(err)
	}
	b.Run("prose with a pattern", benchmarkScan(&custom, strings.Repeat(paragraph, 120)))
	b.Run("json", benchmarkScan(new(pii.Detector), digitHeavyJSON(50<<10)))
}

// BenchmarkRegexp is the usual way to find six of the types, for comparison.
func BenchmarkRegexp(b *testing.B) {
	text := digitHeavyJSON(50 << 10)
	var patterns []*regexp.Regexp
	for _, expression := range []string{
		`[\w.%+-]+@[\w.-]+\.[A-Za-z]{2,}`, `\+?\(?\d{1,4}\)?[ .-]\d{3,4}[ .-]\d{3,4}\b`, `\b(?:\d[ -]?){12,18}\d\b`,
		`\b\d{3}-\d\d-\d{4}\b`, `\b[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}\b`, `\b\d{1,3}(?:\.\d{1,3}){3}\b`,
	} {
		patterns = append(patterns, regexp.MustCompile(expression))
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for _, p := range patterns {
			p.FindAllStringIndex(text, -1)
		}
	}
}

// BenchmarkWorstCase shows linear time: the rate holds as the input grows.
func BenchmarkWorstCase(b *testing.B) {
	for _, unit := range []string{
		"1", "@", "1 ", "1111 ", "1.", "a.", "a@", "1:", "\u200b", `\`, "eyJ-", "sk-", "secret=", "Mr A ", "-----BEGIN PRIVATE KEY-----",
		"password ", "password: ", "key (", "account number 1 ", "12345, ", "is 1 ", "A-",
		"/ABCPE1234F", "a@b.cd!", "https://hooks.slack.com/", "ops_eyJxxxxxx/", "token=ab-",
		"Maria ", "A. ", "Xq ", "maria ", "1 Elm ", "1 Elm St, ", "at 100 a ", "Via Via ", "Émile-",
		"a,b\n", "| ssn | dob |\n", "mysql -p", "; sid=",
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			b.Run(fmt.Sprintf("%+q/%dKiB", unit, size>>10), benchmarkScan(new(pii.Detector), strings.Repeat(unit, size/len(unit))))
		}
	}
}
