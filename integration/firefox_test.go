//go:build interop && unix

package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A firefox is a headless Firefox of a test's own. It is driven through Marionette,
// its built-in protocol, for which it needs no separate driver.
type firefox struct {
	*world
	conn    net.Conn
	answers *bufio.Reader
}

// firefoxPreferences send all but loopback to a proxy that refuses it.
const firefoxPreferences = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]d);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[1]d);
`

// openFirefox finds firefox-esr on PATH.
func (w *world) openFirefox() firefox {
	w.Helper()
	profile, proxy := w.TempDir(), newServer(w, http.NotFoundHandler())
	preferences := fmt.Appendf(nil, firefoxPreferences, proxy.Listener.Addr().(*net.TCPAddr).Port)
	if err := os.WriteFile(filepath.Join(profile, "user.js"), preferences, 0o600); err != nil {
		w.Fatal(err)
	}
	cmd := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its helpers, which write in the profile
		_ = cmd.Wait()                                      // it reports the signal
	})

	var port []byte
	w.eventually("Firefox listens", func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	})
	conn := must(net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port))))(w)
	w.Cleanup(func() { conn.Close() })
	f := firefox{w, conn, bufio.NewReader(conn)}
	f.read() // its greeting
	f.command("NewSession", fields{})
	return f
}

type fields map[string]any

// read returns the next message, which is its length, a colon and JSON.
func (f firefox) read() []byte {
	f.Helper()
	var length int
	_ = f.conn.SetDeadline(time.Now().Add(3 * time.Minute)) // a read reports a closed connection
	must(fmt.Fscanf(f.answers, "%d:", &length))(f)
	message := make([]byte, length)
	must(io.ReadFull(f.answers, message))(f)
	return message
}

// try runs a WebDriver command, and returns its value or its error.
func (f firefox) try(name string, parameters fields) (value, failure rawjson.Value) {
	f.Helper()
	message := must(json.Marshal([]any{0, 1, "WebDriver:" + name, parameters}))(f)
	must(fmt.Fprintf(f.conn, "%d:%s", len(message), message))(f)
	var answer []rawjson.Value // its kind, its number, an error and a result
	for part := range must(rawjson.Parse(f.read()))(f).Elements() {
		answer = append(answer, part)
	}
	return answer[3].Get("value"), answer[2].Get("message")
}

func (f firefox) command(name string, parameters fields) rawjson.Value {
	f.Helper()
	value, failure := f.try(name, parameters)
	if failure.IsSet() {
		f.Fatalf("%s %v: %s", name, parameters, failure.Text())
	}
	return value
}

func (f firefox) goTo(address string) {
	f.Helper()
	f.command("Navigate", fields{"url": address})
}

func (f firefox) find(xpath string) (id string) {
	f.Helper()
	for _, reference := range f.command("FindElement", fields{"using": "xpath", "value": xpath}).Members() {
		id = reference.Text()
	}
	return id
}

// press clicks the nth link or button that has the given words, from 1.
func (f firefox) press(words string, n int) {
	f.Helper()
	f.command("ElementClick", fields{"id": f.find(fmt.Sprintf(`(//*[self::a or self::button][normalize-space()=%q])[%d]`, words, n))})
}

func (f firefox) fill(label, text string) {
	f.Helper()
	f.command("ElementSendKeys", fields{"id": f.find(fmt.Sprintf(`//*[@id=//label[starts-with(normalize-space(), %q)]/@for]`, label)), "text": text})
}

// await returns the page's visible text once it holds the words. A page that is
// being replaced has none.
func (f firefox) await(words string) (text string) {
	f.Helper()
	f.eventually("the page says "+words, func() bool {
		value, _ := f.try("ExecuteScript", fields{"script": `return document.querySelector("main").innerText`, "args": []any{}})
		text = value.Text()
		return strings.Contains(text, words)
	})
	return text
}
