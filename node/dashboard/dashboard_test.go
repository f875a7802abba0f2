package dashboard_test

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/dashboard"
)

type request struct{ method, path, host, token string }

type answer struct {
	code   int
	header http.Header
	body   string
}

func (d *daemon) token() string { return d.url[strings.Index(d.url, "#")+1:] }

func (d *daemon) ask(t *testing.T, r request) answer {
	t.Helper()
	base, _, _ := strings.Cut(d.url, "/#")
	sent, err := http.NewRequestWithContext(t.Context(), cmp.Or(r.method, http.MethodGet), base+r.path, nil)
	must(t, err)
	if sent.Host = r.host; r.token != "" {
		sent.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := http.DefaultClient.Do(sent)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

var resources = []string{"/v1/status", "/v1/peers", "/v1/history", "/v1/events", "/v1/program"}

func TestOnlyTheTokenOpensTheNode(t *testing.T) {
	d, other := serve(t, scripted{}), serve(t, scripted{})
	for _, path := range resources {
		for _, token := range []string{"", d.token()[1:], d.token() + "A", other.token()} {
			if got := d.ask(t, request{path: path, token: token}); got.code != http.StatusUnauthorized {
				t.Errorf("%s with the token %q: %d", path, token, got.code)
			}
		}
	}
	if asked := d.requests(); asked != nil {
		t.Errorf("the daemon was asked %q", asked)
	}
	for _, path := range resources {
		if got := d.ask(t, request{path: path, token: d.token()}); got.code != http.StatusOK {
			t.Errorf("%s with the right token: %d %s", path, got.code, got.body)
		}
	}
}

func TestOnlyLoopbackNamesAreAnswered(t *testing.T) {
	d := serve(t, scripted{})
	for host, want := range map[string]int{
		"localhost:8000": http.StatusOK, "127.0.0.1:1": http.StatusOK, "[::1]:8000": http.StatusOK,
		"site.example": http.StatusForbidden, "localhost.site.example:80": http.StatusForbidden,
		"127.0.0.1.site.example": http.StatusForbidden, "0.0.0.0:80": http.StatusForbidden,
	} {
		for _, path := range []string{"/", "/v1/status"} {
			if got := d.ask(t, request{path: path, host: host, token: d.token()}); got.code != want {
				t.Errorf("%s for the host %s: got %d, want %d", path, host, got.code, want)
			}
		}
	}
}

func TestOnlyReadingIsPassedOn(t *testing.T) {
	d := serve(t, scripted{})
	for _, path := range []string{"/v1/stop", "/v1/invite", "/v1/revoke", "/v1/update", "/v1/invoke/x", "/v1/export", "/metrics", "/v1/status/../export", "/v1/status%2f..%2fexport"} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if got := d.ask(t, request{method: method, path: path, token: d.token()}); got.code < http.StatusBadRequest {
				t.Errorf("%s %s: %d", method, path, got.code)
			}
		}
	}
	d.ask(t, request{method: http.MethodPost, path: "/v1/status", token: d.token()})
	d.ask(t, request{path: "/v1/status?wait=done&hash=true&from=3", token: d.token()})
	if got, want := d.requests(), []string{"GET /v1/status?from=3&hash=false"}; !slices.Equal(got, want) {
		t.Errorf("the daemon was asked %q, want %q", got, want)
	}
}

func TestAnswersAreConfined(t *testing.T) {
	d := serve(t, scripted{status: admin.Status{Name: markup}})
	for _, path := range []string{"/", "/main.js", "/v1/status", "/absent"} {
		got := d.ask(t, request{path: path, token: d.token()})
		policy := got.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		if got.header.Get("Cross-Origin-Resource-Policy") != "same-origin" || got.header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s is shared with other sites: %v", path, got.header)
		}
		if strings.Contains(got.body, d.token()) || strings.Contains(got.body, markup) {
			t.Errorf("%s holds the token or a peer's markup: %s", path, got.body)
		}
	}
}

func TestListsBeginWhereAsked(t *testing.T) {
	d := serve(t, scripted{history: []admin.Round{{Round: 1}, {Round: 2}}, events: []admin.Event{{Sequence: 1}, {Sequence: 2}}})
	for path, field := range map[string]string{"/v1/history": `"round":`, "/v1/events": `"sequence":`} {
		if got := d.ask(t, request{path: path + "?from=2", token: d.token()}); strings.Contains(got.body, field+"1") || !strings.Contains(got.body, field+"2") {
			t.Errorf("%s from 2: %s", path, got.body)
		}
		if got := d.ask(t, request{path: path + "?from=-1", token: d.token()}); got.code != http.StatusBadRequest {
			t.Errorf("%s from -1: %d", path, got.code)
		}
	}
}

func TestAStoppedDaemonIsReported(t *testing.T) {
	d := serve(t, scripted{})
	d.ask(t, request{path: "/v1/status", token: d.token()})
	must(t, d.stop())
	if got := d.ask(t, request{path: "/v1/status", token: d.token()}); got.code != http.StatusBadGateway || !strings.Contains(got.body, "does not answer") {
		t.Errorf("got %d %s", got.code, got.body)
	}
}

func TestItTakesOnePortOfLoopback(t *testing.T) {
	address, err := url.Parse(serve(t, scripted{}).url)
	must(t, err)
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	must(t, err)
	if address.Hostname() != "127.0.0.1" {
		t.Errorf("it listens on %s", address.Host)
	}
	if _, err := dashboard.Listen(uint16(port), nil); err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("listening on a port in use: %v", err)
	}
}
