package rollout

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/next"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/webhook"
)

// The reasons of a rollout's Events.
const (
	startedReason  = "RolloutStarted"
	waitingReason  = "RolloutWaiting"
	failedReason   = "RolloutFailed"
	revertedReason = "RolloutReverted"
	finishedReason = "RolloutFinished"
)

const (
	// lastNewsPatience is how long a run that has ended waits for the messages that are left.
	lastNewsPatience = 15 * time.Second
)

// news sends a run's Events and messages in order, beside the driver, which never waits for them.
// The run of an automatic undo shares that of the rollout which failed.
type news struct {
	// sent is closed once the newest message has been dealt with.
	sent chan struct{}
	ctx  context.Context
	stop context.CancelFunc
	// waiting is the last wait that was told of, and reverted holds the nodes whose revert was.
	waiting  string
	reverted map[string]bool
	// webhook is the URL in the Secret webhookName. Only the message whose turn it is uses them.
	webhook     []byte
	webhookName string
}

func newNews(ctx context.Context) *news {
	n := &news{sent: make(chan struct{}), reverted: map[string]bool{}}
	close(n.sent)
	// The news of an interruption has to go out too.
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	return n
}

func (n *news) flush() {
	defer time.AfterFunc(lastNewsPatience, n.stop).Stop()
	<-n.sent
	n.stop()
}

// tell takes the rest of a sentence about the revision.
func (e *env) tell(r state.Rollout, reason, text string) {
	text = storable(fmt.Sprintf("Revision %d (%s of pool/%s) %s", r.Revision, r.Verb, strings.Join(r.PoolNames(), ", pool/"), text))
	earlier, sent := e.news.sent, make(chan struct{})
	e.news.sent = sent
	go func() {
		defer close(sent)
		<-earlier
		var both sync.WaitGroup
		both.Go(func() { e.recordEvents(e.news.ctx, r, reason, text) })
		both.Go(func() { e.post(e.news.ctx, r, text) })
		both.Wait()
	}()
}

func (e *env) recordEvents(ctx context.Context, r state.Rollout, reason, text string) {
	kind := corev1.EventTypeNormal
	if reason == failedReason || reason == revertedReason {
		kind = corev1.EventTypeWarning
	}
	for _, pool := range r.PoolNames() {
		if err := retry.Briefly.Do(ctx, func(ctx context.Context) error { return e.cluster.PoolEvent(ctx, pool, kind, reason, text) }); err != nil {
			e.Report(fmt.Sprintf("the Event %s was not recorded: %v", reason, err))
			return
		}
	}
}

func (e *env) post(ctx context.Context, r state.Rollout, text string) {
	if r.Webhook == "" {
		return
	}
	// A channel may hear from several clusters.
	server, _ := url.Parse(e.cluster.REST.Host)
	text = cmp.Or(cmp.Or(server, &url.URL{}).Hostname(), e.cluster.REST.Host) + ": " + text
	policy := retry.Policy{If: func(error) bool { return true }, Attempts: 4, Delay: time.Second}
	err := policy.Do(ctx, func(ctx context.Context) (err error) {
		// It is kept, so that news still goes out while the API is away.
		if e.news.webhookName != r.Webhook {
			if e.news.webhook, err = record.LoadBlob(ctx, e.cluster, r.Webhook); err != nil {
				return err
			}
			e.news.webhookName = r.Webhook
		}
		return webhook.Post(ctx, string(e.news.webhook), text)
	})
	if err != nil {
		e.Report("the webhook did not get the news, and the rollout goes on: " + err.Error())
	}
}

func (v *revision) tellOfStart() {
	r, text := v.record, "was started"
	user, note := r.User, r.Note
	if len(r.Actions) > 0 {
		last := r.Actions[len(r.Actions)-1]
		text, user, note = "was resumed", last.User, last.Note
	}
	toGo := r.Names(func(n state.RolloutNode) bool { return n.Remains() && !n.Skip })
	text = fmt.Sprintf("%s by %s, with %s to go", text, user, mco.Count(len(toGo), "node"))
	if change := r.Change(); len(change) > 0 {
		text += ": " + mco.ListNames(change)
	}
	if note != "" {
		text += ". Note: " + note
	}
	v.tell(r, startedReason, text)
}

func (v *revision) tellOfNoDriver() {
	v.tell(v.record, waitingReason, "is waiting, since its driver has stopped; "+next.TakeOver(v.Advice(), v.record)+" carries on")
}

// tellOfWait tells of each wait once.
func (v *revision) tellOfWait(now time.Time) {
	if v.record.Waiting == "" {
		v.news.waiting = ""
	} else if v.record.Waiting != v.news.waiting && decide.NeedsAttention(v.record, now) {
		v.news.waiting = v.record.Waiting
		v.tell(v.record, waitingReason, "is waiting: "+next.Waiting(v.Advice(), v.record))
	}
}

// tellOfReverts is about the nodes of this revision, and of those that it undoes.
func (e *env) tellOfReverts(r state.Rollout, nodes []mco.Node) {
	for _, node := range nodes {
		report := state.SelfRevertOf(node)
		if report != nil && !e.news.reverted[node.Name] && (report.Revision == r.Revision || (r.Automatic && slices.Contains(r.Undoes, report.Revision))) {
			e.news.reverted[node.Name] = true
			e.Report(node.Name + ": " + report.Summary())
			e.tell(r, revertedReason, "has had a revert: "+node.Name+" "+report.Summary())
		}
	}
}

// tellOfEnd is for a record that has ended, whichever way.
func (e *env) tellOfEnd(r state.Rollout) {
	switch described := describe(e.Advice(), r, nil, true, e.cluster.Now()); r.Phase {
	case state.Succeeded:
		e.tell(r, finishedReason, strings.TrimSuffix(fmt.Sprintf("has finished, with %s passed; %s", described.Progress(), described.Reason), "; "))
	case state.Aborted:
		e.tell(r, failedReason, "was aborted "+r.Reason)
	default:
		e.tell(r, failedReason, fmt.Sprintf("has %s: %s. See %s", r.Phase, r.Reason, next.Status(e.Advice(), r)))
	}
}
