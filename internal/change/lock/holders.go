package lock

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
)

// Holders gives, by Lease, each holder that has renewed it in the last minute. That suits a report, which must not wait.
func Holders(leases []*coordinationv1.Lease, now time.Time) map[string]string {
	holders := map[string]string{}
	for _, found := range leases {
		if renewedWithin(found, now, time.Minute) {
			holders[found.Name] = holderOf(found)
		}
	}
	return holders
}
