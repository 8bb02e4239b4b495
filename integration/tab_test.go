//go:build interop

package integration

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"
)

// A tab is a headless Chromium of a test's own.
type tab struct {
	*world
	ctx context.Context //nolint:containedctx // it is how chromedp names a tab
}

// openTab finds Chromium on PATH. As root, and only then, chromedp turns its sandbox off.
func (w *world) openTab(width, height int64) tab {
	w.Helper()
	const stuck = 15 * time.Minute // a page on the rig can take seconds on a busy machine
	ctx, stop := context.WithTimeout(context.WithoutCancel(w.Context()), stuck)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	w.Cleanup(func() {
		closeTab()
		quit()
		stop()
	})
	b := tab{w, ctx}
	b.perform(chromedp.EmulateViewport(width, height))
	return b
}

func (b tab) perform(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// load does something that leads to another page, and returns that page's text.
func (b tab) load(step chromedp.Action[chromedp.Void]) string {
	b.Helper()
	must(chromedp.RunResponse(b.ctx, step))(b)
	return must(chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("main"))))(b)
}

func (b tab) goTo(address string) string {
	b.Helper()
	return b.load(chromedp.Navigate(address))
}

// control finds a link or a button by its words.
func control(words string) chromedp.Search {
	return chromedp.Search(fmt.Sprintf(`(//*[self::a or self::button][normalize-space()=%q])[1]`, words))
}

func (b tab) press(words string) string {
	b.Helper()
	return b.load(chromedp.Click(control(words)))
}

// fill types into the field with the given label.
func (b tab) fill(label, text string) {
	b.Helper()
	b.perform(chromedp.SendKeys(chromedp.Search(fmt.Sprintf(`//*[@id=//label[starts-with(normalize-space(), %q)]/@for]`, label)), text))
}

func evaluate[T any](b tab, script string) T {
	b.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](script)))(b)
}

func (b tab) scrollsSideways() bool {
	b.Helper()
	return evaluate[bool](b, `document.documentElement.scrollWidth > document.documentElement.clientWidth`)
}
