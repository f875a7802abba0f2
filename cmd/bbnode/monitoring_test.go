package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func fetch(t *testing.T, via http.RoundTripper, url string) (code int, body string) {
	t.Helper()
	response, err := (&http.Client{Transport: via}).Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestMetricsAreOnTCPOnlyWhileAskedFor(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	n := h.Node("a", "--job", "solo.toml", "--data", train, "--metrics", "127.0.0.1:0")
	want := fmt.Sprintf("\nbbnode_round %d\n", n.Await(admin.Done).Round)
	announced := regexp.MustCompile(`serving metrics at http://(\S+)/metrics`)
	h.Eventually("the port", func() bool { return announced.MatchString(n.Stderr()) })
	address := announced.FindStringSubmatch(n.Stderr())[1]
	if _, body := fetch(t, nil, "http://"+address+"/metrics"); !strings.Contains(body, want) {
		t.Errorf("TCP has no %q in:\n%s", want, body)
	}
	if code, _ := fetch(t, nil, "http://"+address+"/v1/status"); code != http.StatusNotFound {
		t.Errorf("the admin API answers %d on the port of the metrics", code)
	}

	h.Node("b", "--job", "solo.toml", "--data", train, "--metrics", address).Wait().Want(1, "--metrics")
	wantAbsent(h, "b")

	n.Stop().Want(0)
	n.Resume().Await(admin.Done)
	if _, body := fetch(t, n.Client.Transport(), "http://bbnode/metrics"); !strings.Contains(body, want) {
		t.Errorf("the admin socket has no %q in:\n%s", want, body)
	}
	if log := n.Stop().Stderr; announced.MatchString(log) {
		t.Errorf("the port was opened again:\n%s", log)
	}
}

func TestDashboardNeedsADaemonAndAPort(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	h.Run("dashboard", "--state", "absent").Want(1, "no daemon")
	h.Run("dashboard", "--state", "absent", "--port", "65536").Want(2, "--port")
}
