// Package browser_test opens reports in Chromium. It needs `npm ci` in this folder.
package browser_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	desktop = 1100
	phone   = 375
)

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(what)
	}
	t.Skip(what)
}

// echarts returns the path of the pinned copy.
func echarts(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("node_modules/echarts/dist/echarts.min.js")
	require.NoError(t, err)
	if _, err := os.Stat(path); err != nil {
		missing(t, "ECharts is not installed: run `npm ci` in integration/browser")
	}
	return path
}

// chromium starts a browser that lasts as long as the test.
func chromium(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		missing(t, "chromium is not on PATH")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(t.TempDir()), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.StartTimeout(time.Minute),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() { assert.NoError(t, chromedp.Cancel(ctx)) })
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

// A tab fails its test if the page logs anything, throws, or asks the network for anything.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openFile shows a page in a new tab. The page must not link to the CDN.
func openFile(browser context.Context, t *testing.T, path string, width int64, scripts bool) tab {
	t.Helper()
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotRegexp(t, `<script[^>]* src=`, string(page))

	var mu sync.Mutex
	var complaints []string
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		if c := complaint(event); c != "" {
			complaints = append(complaints, c)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, slices.Compact(complaints))
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(width, 800), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		if _, err := cdp.Call(ctx, target, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true}); err != nil {
			return err
		}
		_, err := cdp.Call(ctx, target, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts})
		return err
	}), chromedp.Navigate("file://"+path))
	return b
}

func complaint(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprint("exception: ", e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprintf("console.%s: %s", e.Type, e.Args[0].Value)
	case *log.EventEntryAdded:
		return "log: " + e.Entry.Text
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "file:") && !strings.HasPrefix(e.Request.URL, "data:") {
			return "request: " + e.Request.URL
		}
	}
	return ""
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b tab, expression string) T {
	b.t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err)
	return v
}

// await waits until the expression is true.
func (b tab) await(expression string) {
	b.t.Helper()
	for start := time.Now(); !eval[bool](b, expression); time.Sleep(20 * time.Millisecond) {
		require.Less(b.t, time.Since(start), 30*time.Second, expression)
	}
}
