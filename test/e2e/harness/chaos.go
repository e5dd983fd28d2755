//go:build unix

package harness

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Job is a command that has to get done whatever happens to it.
type Job struct {
	Name string
	// Steps is how many API writes and node commands it takes at the least.
	Steps int
	// Arrange gives it something to do. Its check demands the end state.
	Arrange func(c Cluster) (line string, check func())
}

// arrange gives the user no more than the shipped roles, which shows that those are enough.
func (j Job) arrange(c Cluster) (line string, check func()) {
	roles := []string{"change"}
	if !c.Simulated {
		roles = append(roles, "node-access")
	}
	line, check = j.Arrange(c)
	return line + c.As(roles...), check
}

// chaosSetting is "all", or the seed of a sample.
const chaosSetting = "OC_MCO_CHAOS"

// Chaos kills each job after each of its steps in turn, and runs it once on a rough API.
// Unless all is asked for, a seed picks that many jobs for one kill, and as many for the rough API.
func Chaos(t *testing.T, labs *Labs, sample int, jobs ...Job) {
	labs.Queue(t)
	setting := cmp.Or(os.Getenv(chaosSetting), "1")
	seed, err := strconv.ParseUint(setting, 10, 64)
	if err != nil && setting != "all" {
		t.Fatalf("%s is %q; use all, or a number", chaosSetting, setting)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	killed, roughed := random.Perm(len(jobs)), random.Perm(len(jobs))
	for i, job := range jobs {
		step := 1 + random.IntN(job.Steps)
		if setting == "all" {
			t.Run(job.Name+"/killed", func(t *testing.T) { job.killAtEveryStep(Use(t, labs), t) })
		} else if killed[i] < sample {
			t.Run(fmt.Sprintf("%s/killed_at_%d", job.Name, step), func(t *testing.T) {
				Equal(t, "it has that many steps", job.killAt(Use(t, labs), step), true)
			})
		}
		if setting == "all" || roughed[i] < sample {
			t.Run(job.Name+"/rough", func(t *testing.T) { job.onARoughAPI(Use(t, labs), seed) })
		}
	}
}

func (j Job) killAtEveryStep(c Cluster, t *testing.T) {
	// A step that -run leaves out does not say whether it was the last.
	const most = 500
	for step, more := 1, true; more && step < most && !t.Failed(); step++ {
		t.Run(strconv.Itoa(step), func(t *testing.T) {
			t.Cleanup(Cluster{c.Lab, t}.Settle)
			if more = j.killAt(Cluster{c.Lab, t}, step); !more && step <= j.Steps {
				t.Errorf("it took %d steps, and not %d or more", step-1, j.Steps)
			}
		})
	}
}

// killAt reports false if the job was done before that step.
func (j Job) killAt(c Cluster, step int) bool {
	line, check := j.arrange(c)
	k := &killer{fatal: step, victim: make(chan *Process, 1), dead: make(chan struct{})}
	proxy := c.NewProxy(k.meddle)
	p := c.Through(proxy, line, k.wrapSSH(c))
	k.victim <- p
	_ = p.Wait()
	killed := k.end()
	if killed == "" {
		proxy.rightsWereCheckedFirst(c.T)
		j.verify(c, p, check)
		return false
	}
	c.T.Log("killed after", killed)
	c.logOnFailure("the killed run", p.Exits(-1))
	c.ExpireLeases(p)
	if strings.HasPrefix(killed, "delete configmaps oc-mco/finished-") {
		// That is the last request of a run, so the same command would now be a new job.
		verifyEnd(c, check)
	} else {
		j.verify(c, c.Through(proxy, line), check)
	}
	return true
}

func (Job) verify(c Cluster, p *Process, check func()) {
	c.T.Helper()
	c.logOnFailure("the last run", p.Succeeds())
	verifyEnd(c, check)
}

func verifyEnd(c Cluster, check func()) {
	c.T.Helper()
	check()
	c.NothingLeft()
	c.NothingHeld()
}

func (c Cluster) logOnFailure(which string, p *Process) {
	c.T.Cleanup(func() {
		if c.T.Failed() {
			c.T.Logf("%s said:\n%s", which, p.Said())
		}
	})
}

// NothingHeld demands that no node is cordoned or marked, no pool or health check is paused, and no debug pod stays.
func (c Cluster) NothingHeld() {
	c.T.Helper()
	nodes, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, node := range nodes.Items {
		Equal(c.T, node.Name+" is cordoned", node.Spec.Unschedulable, false)
		Equal(c.T, node.Name+" is marked", strings.Contains(fmt.Sprint(node.Annotations), "oc-mco/cordon"), false)
		marks := regexp.MustCompile(`oc-mco/(spared|update-pending)|medik8s|scale-down`)
		Equal(c.T, "a hold on "+node.Name, marks.FindString(fmt.Sprint(node.Annotations, node.Labels, node.Spec.Taints)), "")
	}
	Equal(c.T, "paused health checks", c.PausedHealthChecks(), "")
	pools, err := c.MCO.MachineConfigPools().List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, pool := range pools.Items {
		Equal(c.T, pool.Name+" is paused", pool.Spec.Paused || pool.Annotations["oc-mco/rollout"] != "", false)
	}
	pods, err := c.Core.CoreV1().Pods("").List(c.Ctx(), metav1.ListOptions{LabelSelector: "oc-mco/debug"})
	Must(c.T, err)
	Equal(c.T, "a debug pod stays", slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }), false)
}
