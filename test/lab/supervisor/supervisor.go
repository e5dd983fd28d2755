package supervisor

import (
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
)

// Run holds the lab in dir up until ctx ends, a client connects to StopSocket,
// or lifeline (if any) is closed, as it is when the lab's owner dies. Then it
// removes all that the lab made; after a failure the logs stay.
func Run(ctx context.Context, dir string, lifeline io.Reader) error {
	spec, err := ReadSpec(dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	listener, err := net.Listen("unix", spec.Path(StopSocket))
	if err != nil {
		return err
	}
	defer listener.Close()
	// Closing the connection tells the client that all is gone.
	stopper := make(chan net.Conn, 1)
	go func() {
		if connection, err := listener.Accept(); err == nil {
			stopper <- connection
			stop()
		}
	}()
	if lifeline != nil {
		go func() {
			_, _ = io.Copy(io.Discard, lifeline)
			stop()
		}()
	}
	if spec.Simulated {
		err = runSimulated(ctx, spec)
	} else {
		err = runSandbox(ctx, spec)
	}
	if err == nil {
		err = os.RemoveAll(spec.Dir)
	}
	if len(stopper) > 0 {
		err = errors.Join(err, (<-stopper).Close())
	}
	return err
}

// ReadSpec reads the description of the lab in dir.
func ReadSpec(dir string) (Spec, error) {
	spec, err := daemon.ReadJSON[Spec](Spec{Dir: dir}.Path(SpecFile))
	if spec == nil {
		return Spec{}, errors.Join(errors.New("no lab is up in "+dir+"; run make lab-up"), err)
	}
	return *spec, nil
}
