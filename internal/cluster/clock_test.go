package cluster

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestNowIsTheServers(t *testing.T) {
	date := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", date.Format(http.TimeFormat))
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	handle, err := Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Get[struct{}](t.Context(), Of(handle), Pools, "", "worker"); err != nil {
		t.Fatal(err)
	}
	if now := Of(handle).Now(); now.Before(date) || now.After(date.Add(time.Hour)) {
		t.Errorf("it is %s by the server's clock, and Now says %s", date, now)
	}
}

func TestServerClock(t *testing.T) {
	sent := time.Date(2030, 1, 1, 12, 0, 0, 4e8, time.UTC)
	for name, test := range map[string]struct {
		status int
		date   string
		ahead  time.Duration
	}{
		"clocks that agree":    {200, "Tue, 01 Jan 2030 12:00:00 GMT", 0},
		"a server ahead":       {200, "Tue, 01 Jan 2030 12:10:00 GMT", 10*time.Minute - 500*time.Millisecond},
		"a server behind":      {404, "Tue, 01 Jan 2030 11:50:00 GMT", -10*time.Minute + 600*time.Millisecond},
		"a balancer's failure": {502, "Tue, 01 Jan 2030 11:50:00 GMT", 0},
		"no date":              {200, "", 0},
	} {
		var clock serverClock
		clock.observe(&http.Response{StatusCode: test.status, Header: http.Header{"Date": {test.date}}}, sent, sent.Add(100*time.Millisecond))
		if ahead := clock.at(sent).Sub(sent); ahead != test.ahead {
			t.Errorf("%s: the server is taken to be %s ahead, want %s", name, ahead, test.ahead)
		}
	}
}
