package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

// Metrics collects the gauges of one cluster after another.
type Metrics struct {
	cluster  string
	safe     func(string) string
	registry *prometheus.Registry
	gauges   map[string]*prometheus.GaugeVec
}

// Add adds to the gauge oc_mco_NAME. The labels are pairs of a name and a value, and come after that of the cluster.
func (m *Metrics) Add(name, help string, value int, labels ...string) {
	names, values := []string{"cluster"}, []string{m.safe(m.cluster)}
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, m.safe(pair[1]))
	}
	if m.gauges[name] == nil {
		m.gauges[name] = prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "oc_mco", Name: name, Help: help}, names)
		m.registry.MustRegister(m.gauges[name])
	}
	m.gauges[name].WithLabelValues(values...).Add(float64(value))
}

// Flag is Add for what is so or is not.
func (m *Metrics) Flag(name, help string, set bool, labels ...string) {
	m.Add(name, help, map[bool]int{true: 1}[set], labels...)
}

// Unread counts what a command had to do without.
func (m *Metrics) Unread(command string, gaps []ops.Gap) {
	m.Add("unread", "The number of things that the command could not read.", len(gaps), "command", command)
}

func printMetrics(c *cli.Command, result *Result) error {
	m := &Metrics{safe: c.Safe, registry: prometheus.NewRegistry(), gauges: map[string]*prometheus.GaugeVec{}}
	command := c.Cobra.Name()
	for _, cluster := range result.Clusters {
		m.cluster = cluster.Name
		m.Flag("up", "Whether the command could read enough of the cluster.", cluster.State != Unknown, "command", command)
		m.Add("last_run_timestamp_seconds", "When the command ran.", int(time.Now().Unix()), "command", command)
		if cluster.metrics != nil {
			cluster.metrics(m)
		}
	}
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	c.StopProgress()
	_, err = c.Out.Write([]byte(text.String()))
	return err
}
