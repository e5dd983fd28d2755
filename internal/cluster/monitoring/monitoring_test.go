package monitoring

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func verdict(err error) string {
	if err == nil {
		return "pass"
	} else if errors.As(err, new(UnhealthyError)) {
		return "fail: " + err.Error()
	}
	return "wait: " + err.Error()
}

func TestOnlyAnAnswerWithoutAZeroPasses(t *testing.T) {
	answer := func(kind, result string) string {
		return `{"status":"success","data":{"resultType":"` + kind + `","result":` + result + `}}`
	}
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, answer("vector", `[{"metric":{"a":"b"},"value":[1.5,"1"]}]`), "pass"},
		{200, answer("scalar", `[1,"+Inf"]`), "pass"},
		{200, answer("scalar", `[1,"0"]`), "fail"},
		{200, answer("vector", `[{"value":[1,"1"]},{"metric":{"a":"b"},"value":[1,"0"]}]`), "fail: it is 0 for {a=b}"},
		{200, answer("vector", `[]`), "wait: it has no data"},
		{200, answer("vector", `null`), "wait: it has no data"},
		{200, answer("vector", `[{"value":[1,"NaN"]}]`), "wait: it has no data"},
		{200, answer("matrix", `[]`), "wait: the query gives a matrix"},
		{200, "<html>Log in</html>", "wait: the answer is not that of Prometheus"},
		{302, "", "wait: the monitoring answers 302"},
		{403, "", "wait: the monitoring refuses you"},
		{400, `{"error":"parse error"}`, "wait: the monitoring does not understand the query: parse error"},
	} {
		samples, err := parse(test.status, strings.NewReader(test.body))
		if got := verdict(cmp.Or(err, Judge(samples))); !strings.HasPrefix(got, test.want) {
			t.Errorf("%d %s: got %q, want %q", test.status, test.body, got, test.want)
		}
	}
}

func TestWhichAlertsCount(t *testing.T) {
	alert := func(name, severity, state, more string) Sample {
		set, err := labels.ConvertSelectorToLabelsMap(fmt.Sprintf("alertname=%s,severity=%s,alertstate=%s%s", name, severity, state, more))
		if err != nil {
			t.Fatal(err)
		}
		return Sample{Labels: set}
	}
	watchdog := alert("Watchdog", "none", "firing", "")
	earlier, err := Fingerprints([]Sample{
		watchdog, alert("Slow", "warning", "pending", ""), alert("Crashing", "critical", "firing", ",job=kube-state-metrics,namespace=a,pod=a-1,node=n1"),
		alert("DiskFull", "critical", "firing", ",instance=n1,pod=exporter-1"),
	})
	if err != nil {
		t.Fatal(err)
	}
	rule := AlertRule{Severity: "warning", Earlier: earlier, Ignored: []string{"Noisy"}, MasterPaused: true}
	for _, test := range []struct {
		Sample
		want string
	}{
		{alert("Slow", "warning", "firing", ""), "pass"},
		{alert("Crashing", "critical", "firing", ",job=kube-state-metrics,namespace=a,pod=a-2,node=n2"), "pass"},
		{alert("Crashing", "critical", "firing", ",namespace=b,pod=b-1"), "fail: new since the start: Crashing"},
		{alert("DiskFull", "critical", "firing", ",instance=n2,pod=exporter-2"), "fail: new since the start: DiskFull"},
		{alert("New", "warning", "firing", ""), "fail: new since the start: New"},
		{alert("New", "critical", "pending", ""), "pass"},
		{alert("New", "info", "firing", ""), "pass"},
		{alert("Noisy", "critical", "firing", ""), "pass"},
		{alert("ClusterOperatorDegraded", "warning", "firing", ",name=machine-config"), "pass"},
		{alert("ClusterOperatorDegraded", "warning", "firing", ",name=dns"), "fail: new since the start: ClusterOperatorDegraded"},
	} {
		if got := verdict(rule.Judge([]Sample{watchdog, test.Sample})); got != test.want {
			t.Errorf("%v: got %q, want %q", test.Labels, got, test.want)
		}
	}
	if got := verdict(rule.Judge(nil)); !strings.HasPrefix(got, "wait: the alert Watchdog") {
		t.Errorf("without any alert: %s", got)
	}
}
