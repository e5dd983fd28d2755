package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/rest"
)

func TestOnlyAListThatComesFirstHasItsOwnConnectionWithTheSameCredentials(t *testing.T) {
	requests := make(chan string, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprint(r.URL.Path, " ", r.Proto, " ", r.Close, " ", r.Header.Get("Authorization"), " as ", r.Header.Get("Impersonate-User"))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	handle, err := Connect(&rest.Config{
		Host: server.URL, BearerToken: "t", Impersonate: rest.ImpersonationConfig{UserName: "u"}, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, name := range []string{"", "a", ""} {
		if name == "" {
			_, err = Of(handle).nodes(t.Context())
		} else {
			_, err = Of(handle).Node(t.Context(), name)
		}
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, <-requests)
	}
	want := []string{"/api/v1/nodes HTTP/1.1 true Bearer t as u", "/api/v1/nodes/a HTTP/2.0 false Bearer t as u", "/api/v1/nodes HTTP/2.0 false Bearer t as u"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAListThatFreezesIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan string, 2)
		answers <- "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{\"items\": ["
		answers <- "HTTP/1.1 200 OK\r\nContent-Length: 15\r\n\r\n{\"items\": [{}]}"
		handle, err := Connect(&rest.Config{Host: "http://127.0.0.1", Dial: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				_, _ = http.ReadRequest(bufio.NewReader(theirs))
				fmt.Fprint(theirs, <-answers)
				_, _ = io.Copy(io.Discard, theirs)
			}()
			return ours, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		if nodes, err := Of(handle).nodes(t.Context()); len(nodes) != 1 || err != nil {
			t.Errorf("got %v and %v", nodes, err)
		}
	})
}
