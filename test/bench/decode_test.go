//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

// BenchmarkNodeList sets our streaming parser beside client-go's List, on one stored answer. It needs no lab.
func BenchmarkNodeList(b *testing.B) {
	const count = 2000
	answer := packedNodes(b, count)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(answer)
	}))
	defer server.Close()
	handle, err := cluster.Connect(&rest.Config{Host: server.URL})
	harness.Must(b, err)
	c := cluster.Of(handle)
	run := func(name string, list func() int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			before := processorTime(b)
			for b.Loop() {
				if got := list(); got != count {
					b.Fatalf("got %d nodes", got)
				}
			}
			b.ReportMetric(float64((processorTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
	run("ours", func() int {
		s, err := c.PartialSnapshot(b.Context(), nil, cluster.Nodes)
		harness.Must(b, err)
		return len(s.Nodes)
	})
	run("client-go", func() int {
		list, err := c.Core.CoreV1().Nodes().List(b.Context(), metav1.ListOptions{})
		harness.Must(b, err)
		return len(list.Items)
	})
}

// packedNodes is compressed as the API server does it.
func packedNodes(b *testing.B, count int) []byte {
	list := &corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}}
	for i := range count {
		list.Items = append(list.Items, *largeNode(i, "rendered-worker-"+digest()[:32]))
	}
	var packed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	harness.Must(b, err)
	harness.Must(b, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(list, writer))
	harness.Must(b, writer.Close())
	return packed.Bytes()
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	harness.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
