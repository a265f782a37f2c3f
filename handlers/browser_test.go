package handlers_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stallwatch/internal/testkit"
)

// tab is a page in headless Chromium. Its test fails on any console error that was not expected.
type tab struct {
	t   *testing.T
	ctx context.Context

	mutex  sync.Mutex
	errors []string
	// mayFail lets requests fail. An exception in a script still fails the test.
	mayFail atomic.Bool
}

const browserPatience = 60 * time.Second

func newTab(t *testing.T, url string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.WindowSize(1300, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, timeout := context.WithTimeout(context.Background(), 3*browserPatience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		left := b.takeErrors()
		closeTab()
		stopBrowser()
		timeout()
		require.Empty(t, left, "the console has errors")
	})
	b.do()
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || (message.Type == chromedp.ConsoleError && !b.mayFail.Load())) {
				b.mutex.Lock()
				b.errors = append(b.errors, message.Text)
				b.mutex.Unlock()
			}
		}
	}()
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) takeErrors() (taken []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	taken, b.errors = b.errors, nil
	return taken
}

// expectError waits for one console error, such as the browser's own note of a refused request.
func (b *tab) expectError(text string) {
	b.t.Helper()
	var taken []string
	require.Eventually(b.t, func() bool { taken = b.takeErrors(); return taken != nil }, browserPatience, 20*time.Millisecond)
	require.Len(b.t, taken, 1)
	require.Contains(b.t, taken[0], text)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) run(script string, args ...any) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("{" + fmt.Sprintf(script, args...) + "}"))
}

func (b *tab) text(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return text
}

// until waits for a condition to hold on a loaded and settled page, across navigations.
func (b *tab) until(condition string, args ...any) {
	b.t.Helper()
	condition = fmt.Sprintf(condition, args...)
	isMet := assert.Eventually(b.t, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](
			`document.readyState == "complete" && !document.querySelector("main[aria-busy]") && Boolean(`+condition+")"))
		return err == nil && holds
	}, browserPatience, 30*time.Millisecond, condition)
	if !isMet {
		b.t.Fatal("the page at " + b.text(`location.href + " reads:\n" + document.body.innerText.slice(0, 3000)`))
	}
}

func (b *tab) shows(selector, text string) {
	b.t.Helper()
	b.until("document.querySelector(%q).innerText.includes(%q)", selector, text)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// typeIn presses real keys in a field, after what it holds.
func (b *tab) typeIn(selector, keys string) {
	b.t.Helper()
	b.run(`const field = document.querySelector(%q); field.focus(); if (field.type != "number") field.selectionStart = field.value.length`, selector)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) value(selector string) string {
	b.t.Helper()
	return b.text(fmt.Sprintf("document.querySelector(%q).value", selector))
}

func (b *tab) choose(selector, value string) {
	b.t.Helper()
	b.run(`const s = document.querySelector(%q); s.value = %q; s.dispatchEvent(new Event("change", {bubbles: true}))`, selector, value)
}

// chartsDrawn waits until the charts of these sections, and every other, have put pixels on their canvas.
func (b *tab) chartsDrawn(sections ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll("[data-option]")].every((node) => node.clientWidth == 0 ||
		((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean))(node.querySelector("canvas")))`)
	for _, id := range sections {
		b.until(`document.querySelector("#%s canvas")`, id)
	}
}

// drag moves the mouse sideways with its button down.
func (b *tab) drag(fromX, toX, y float64) {
	b.t.Helper()
	left := chromedp.ButtonLeft
	b.do(chromedp.MouseEvent("mousePressed", fromX, y, left), chromedp.MouseEvent("mouseMoved", toX, y, left), chromedp.MouseEvent("mouseReleased", toX, y, left))
}
