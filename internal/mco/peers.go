package mco

import "net"

// maxPeers is how many nodes of the control plane, and how many others, an armed node asks.
const maxPeers = 3

// Peers gives the kubelets whose answer shows an armed node that its network works. The only node of a cluster gets its own.
func (s *Snapshot) Peers(node Node) (peers []string) {
	counts := map[bool]int{}
	for _, other := range s.Nodes {
		if other.Name != node.Name && other.Ready() && counts[other.ControlPlane()] < maxPeers {
			counts[other.ControlPlane()]++
			peers = append(peers, kubeletOf(other))
		}
	}
	if len(peers) == 0 {
		return []string{kubeletOf(node)}
	}
	return peers
}

func kubeletOf(node Node) string { return net.JoinHostPort(node.Address(), "10250") }
