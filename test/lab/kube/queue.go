package kube

import (
	"context"
	"log"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Queue holds the names that a controller has yet to look at.
type Queue struct {
	workqueue.TypedRateLimitingInterface[string]
}

// Work starts a controller that syncs only the names which it is given, and again after a failure.
func Work(ctx context.Context, controller string, workers int, sync func(ctx context.Context, name string) error) Queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, MaxBackoff)
	queue := Queue{workqueue.NewTypedRateLimitingQueue(backoff)}
	context.AfterFunc(ctx, queue.ShutDown)
	for range workers {
		go func() {
			for {
				name, ended := queue.Get()
				if ended {
					return
				}
				if err := sync(ctx, name); err != nil {
					log.Printf("%s: %s: %v", controller, name, err)
					queue.AddRateLimited(name)
				} else {
					queue.Forget(name)
				}
				queue.Done(name)
			}
		}()
	}
	return queue
}

// Later has the name synced once the controllers' lag has passed.
func (q Queue) Later(name string) { q.AddAfter(name, ControllerLag) }
