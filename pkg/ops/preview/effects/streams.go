package effects

import "github.com/oc-mco/oc-mco/internal/mco"

// streamIn is the stream of a pool, before or after the change. It needs Streams.
func (f *previewer) streamIn(s *mco.Snapshot, pool *mco.Pool) string {
	return f.Streams.NameFor(pool, s.Pool(mco.WorkerPool), f.release())
}

func (p *poolPreview) changesStream() bool {
	return p.Streams != nil && p.streamIn(p.Snapshot, p.base) != p.streamIn(p.next, p.next.Pool(p.Name))
}

// followStream gives the renderer the images of a pool's new stream. It reports false if there is no such stream.
func followStream(p *poolPreview) (exists bool) {
	if !p.changesStream() {
		return true
	}
	stream := p.streamIn(p.next, p.next.Pool(p.Name))
	if p.renderer.defaults, exists = p.Streams.Defaults(stream, p.renderer.defaults); exists {
		p.because("its OS stream becomes %s", stream)
	} else {
		p.reject(Invalid)
		p.because("spec.osImageStream: the cluster has no stream %s; use one of %s", stream, mco.ListNames(p.Streams.Names()))
	}
	return exists
}
