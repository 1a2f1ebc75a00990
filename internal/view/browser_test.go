//go:build lab

package view

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A browser is a headless Chromium with one tab, driven by the DevTools protocol over a pipe.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	calls   int
	loaded  bool
	// complaints are the page's exceptions, refused contents, dialogs and requests.
	complaints []string
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	programs := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(programs, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		t.Fatal("this test needs Chromium: run scripts/browser.sh")
	}
	// Not t.TempDir: Chromium's helpers may write there for a moment after it has ended.
	profile, err := os.MkdirTemp("", "browser")
	must(t, err)
	cmd := exec.Command(programs[i], "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1440,900",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	itReads, weWrite, err := os.Pipe()
	must(t, err)
	weRead, itWrites, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{itReads, itWrites}
	must(t, cmd.Start())
	itReads.Close()
	itWrites.Close()
	_ = weRead.SetReadDeadline(time.Now().Add(10 * time.Minute)) // only to end a test that would hang
	t.Cleanup(func() {
		weWrite.Close() // at which it ends
		_ = cmd.Wait()
		weRead.Close()
		_ = os.RemoveAll(profile)
	})
	b := &browser{t: t, in: weWrite, out: bufio.NewReader(weRead)}
	target := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", params{})
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	return b
}

type reply struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

func (b *browser) call(method string, p params) reply {
	b.t.Helper()
	b.calls++
	request := params{"id": b.calls, "method": method, "params": p}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, err := json.Marshal(request)
	must(b.t, err)
	_, err = b.in.Write(append(data, 0))
	must(b.t, err)
	for {
		if id, answer := b.receive(); id == b.calls {
			return answer
		}
	}
}

func (b *browser) receive() (id int, answer reply) {
	b.t.Helper()
	data, err := b.out.ReadBytes(0)
	must(b.t, err)
	var message struct {
		ID            int
		Method        string
		Params, Error json.RawMessage
		Result        reply
	}
	must(b.t, json.Unmarshal(data[:len(data)-1], &message))
	switch message.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Page.javascriptDialogOpening":
		b.t.Fatalf("the page opened a dialog: %s", message.Params)
	case "Runtime.exceptionThrown", "Log.entryAdded", "Network.requestWillBeSent":
		if !strings.Contains(string(message.Params), `"type":"Document"`) {
			b.complaints = append(b.complaints, string(message.Params))
		}
	}
	if message.Error != nil || message.Result.ExceptionDetails != nil {
		b.t.Fatalf("the browser says: %s", data)
	}
	return message.ID, message.Result
}

// open shows a page from a file. When the test ends, the page must have had no complaint.
func (b *browser) open(t *testing.T, page []byte, fragment string) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "page.html")
	must(t, os.WriteFile(name, page, 0o644))
	b.t, b.loaded, b.complaints = t, false, nil
	b.call("Page.navigate", params{"url": "file://" + filepath.ToSlash(name) + fragment})
	for !b.loaded {
		b.receive()
	}
	t.Cleanup(func() {
		if b.eval("0"); len(b.complaints) > 0 {
			t.Errorf("the page complained: %s", b.complaints)
		}
	})
}

// eval returns the value of an expression as a string.
func (b *browser) eval(expression string) (text string) {
	b.t.Helper()
	answer := b.call("Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true, "returnByValue": true})
	must(b.t, json.Unmarshal(answer.Result.Value, &text))
	return text
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// each returns a property of all the elements that match.
func (b *browser) each(selector, property string) string {
	b.t.Helper()
	return b.eval("[...document.querySelectorAll(" + quoted(selector) + ")].map(e => e." + property + ").join(', ')")
}

// click uses the mouse, so that an element that is covered or out of reach fails.
func (b *browser) click(selector string, nth int) {
	b.t.Helper()
	var at struct{ X, Y float64 }
	must(b.t, json.Unmarshal([]byte(b.eval(`(e => { e.scrollIntoView({block: "center", inline: "center"}); const r = e.getBoundingClientRect();
		return JSON.stringify({x: r.x + r.width / 2, y: r.y + r.height / 2}) })(document.querySelectorAll(`+quoted(selector)+`)[`+strconv.Itoa(nth)+`])`)), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1})
	}
	b.eval("new Promise(requestAnimationFrame)")
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	codes := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
	for _, key := range keys {
		down := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key]}
		if key == "Enter" {
			down["text"] = "\r"
		} else if len(key) == 1 {
			down["text"] = key
		}
		b.call("Input.dispatchKeyEvent", down)
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": codes[key]})
	}
}

func (b *browser) choose(filter, option string) {
	b.t.Helper()
	b.eval(`(e => { e.value = ` + quoted(option) + `; e.dispatchEvent(new Event("change")) })(document.getElementById(` + quoted(filter) + `))`)
}
