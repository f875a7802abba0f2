//go:build browser

package dashboard_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// patience ends a test that hangs.
const patience = 2 * time.Minute

// tab drives headless Chromium by its DevTools protocol, over a pipe so that it opens no port.
type tab struct {
	t                 *testing.T
	commands, answers *os.File
	reader            *bufio.Reader
	session           string
	calls             int
	// faults has the page's uncaught exceptions, and what its policy has blocked.
	faults []string
}

type params = map[string]any

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	profile, err := os.MkdirTemp("", "bbtest")
	must(t, err)
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it refuses to start as root otherwise
	}
	theirIn, commands, err := os.Pipe()
	must(t, err)
	answers, theirOut, err := os.Pipe()
	must(t, err)
	defer theirIn.Close()
	defer theirOut.Close()
	browser := exec.Command("chromium", flags...)
	browser.ExtraFiles = []*os.File{theirIn, theirOut}
	must(t, browser.Start())
	b := &tab{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	t.Cleanup(func() {
		_ = commands.Close() // which ends the browser
		_ = answers.Close()
		_ = browser.Wait()
		_ = os.RemoveAll(profile)
		for _, fault := range b.faults {
			t.Errorf("in the page: %s", fault)
		}
	})

	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	b.resize(1280)
	b.call("Page.navigate", params{"url": url}, nil)
	return b
}

func (b *tab) call(method string, arguments params, result any) {
	b.t.Helper()
	b.calls++
	command, err := json.Marshal(params{"id": b.calls, "method": method, "params": arguments, "sessionId": b.session})
	must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	must(b.t, err)
	must(b.t, b.answers.SetReadDeadline(time.Now().Add(patience)))
	for {
		text, err := b.reader.ReadBytes(0)
		must(b.t, err)
		message := struct {
			ID            int
			Method        string
			Params        struct{ Entry struct{ Source string } }
			Error, Result any
		}{Result: result}
		must(b.t, json.Unmarshal(text[:len(text)-1], &message))
		switch {
		case message.Error != nil:
			b.t.Fatalf("%s: %v", method, message.Error)
		case message.ID == b.calls:
			return
		case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded" && message.Params.Entry.Source != "network":
			b.faults = append(b.faults, string(text))
		}
	}
}

func (b *tab) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// evaluate gives the value of an expression, which may use all(selector) and text(selector).
func (b *tab) evaluate(expression string) any {
	b.t.Helper()
	const helpers = `const all = (s) => [...document.querySelectorAll(s)], text = (s) => all(s).map((e) => e.textContent).join("|");`
	var answer struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", params{"expression": "{" + helpers + expression + "}", "returnByValue": true}, &answer)
	return answer.Result.Value
}

// until waits for a condition, which is a format for an expression.
func (b *tab) until(condition string, arguments ...any) {
	b.t.Helper()
	condition = fmt.Sprintf(condition, arguments...)
	for deadline, frame := time.Now().Add(patience), time.Tick(50*time.Millisecond); b.evaluate(condition) != true; <-frame {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s in:\n%.3000s", condition, b.evaluate("document.body.innerText"))
		}
	}
}

func (b *tab) shows(selector, text string) {
	b.t.Helper()
	b.until("text(%q).includes(%q)", selector, text)
}

// photograph saves the page in light and in dark, if BBTEST_SCREENSHOTS names a folder.
func (b *tab) photograph(name string) {
	b.t.Helper()
	dir := os.Getenv("BBTEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
		var image struct{ Data []byte }
		b.call("Page.captureScreenshot", params{"captureBeyondViewport": true}, &image)
		must(b.t, os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), image.Data, 0o600))
	}
}
