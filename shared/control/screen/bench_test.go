package screen_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/screen"
)

// BenchmarkRequest screens requests of about 1 KB.
func BenchmarkRequest(b *testing.B) {
	fill := func(unit string) string { return strings.Repeat(unit, (900+len(unit)/2)/len(unit)) }
	const prose = `The review covered three regions. In Lisbon, the team finished ahead of schedule, although two older services still depend on a nightly export. "Don't read too much into one quarter," the report warns. `
	parts := map[string]string{
		"short":    text("Hello"),
		"prose":    text(fill(prose)),
		"redacted": text(fill(prose + "Ask " + email + ". ")),
		"figures":  text(fill("Revenue rose 12% to $4,310.50 in Q3 2026, from 1,842 orders at 14:05 on 7 May; build 2.14.0 cut p99 by 35 ms. ")),
		"markdown": text(fill(
			"## Next Steps\n\n- **Check** the `retry_limit` setting (see https://example.com/docs/setup).\n- Run `make test` again!\n")),
		"data": `{"data":[` +
			fill(`{"id":48213,"sku":"AB-1042","title":"Desk lamp","price":19.99,"inStock":true,"updated_at":"2026-01-02T10:15:00Z"},`) + `{}]}`,
		"german": text(fill(
			"Die Prüfung umfasste drei Regionen. In Köln schloss das Team die Umstellung früher ab, obwohl zwei ältere Dienste noch laufen. ")),
		"russian": text(fill(
			"Проверка охватила три региона. В Казани команда закончила переход раньше срока, хотя две старые службы ещё работают. ")),
		"japanese": text(fill("今回のレビューは三つの地域を対象としました。大阪のチームは予定より早く移行を終えています。")),
		"hindi":    text(fill("समीक्षा में तीन क्षेत्र शामिल थे। टीम ने समय से पहले काम पूरा किया। ")),
	}
	s, rules := screen.New(nil, nil), under(b, screen.Redact)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		b.Run(name, benchmarkDocument(send(parts[name]), func(doc rawjson.Value) { _, _ = s.Request(b.Context(), rules, scope, doc) }))
	}
}

func BenchmarkLargeReply(b *testing.B) {
	s, rules := screen.New(nil, nil), under(b, screen.Redact)
	for name, doc := range largeReplies(16 << 20) {
		b.Run(name, benchmarkDocument(doc, func(doc rawjson.Value) { _, _ = s.Reply(b.Context(), rules, scope, doc) }))
	}
}

func BenchmarkStreamChunk(b *testing.B) {
	st := screen.New(nil, nil).Stream(b.Context(), under(b, screen.Redact), scope)
	benchmarkDocument(v03.chunk("a", text(" the next few words of an answer"), true, false), func(e rawjson.Value) { _, _ = st.Push(e) })(b)
}

func benchmarkDocument(doc rawjson.Value, apply func(rawjson.Value)) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(doc.Len()))
		for b.Loop() {
			apply(doc)
		}
	}
}

func BenchmarkIdentifier(b *testing.B) {
	s := screen.New(nil, nil)
	for b.Loop() {
		_, _ = s.Identifier(b.Context(), "acme", "123e4567-e89b-12d3-a456-426614174000")
	}
}
