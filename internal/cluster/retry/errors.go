package retry

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// PermanentError is a failure that another attempt will not cure, whatever its cause looks like.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }

// Permanent marks an error as a PermanentError, and leaves nil as it is.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &PermanentError{err}
}

// IsPermanent reports whether err is or wraps a PermanentError.
func IsPermanent(err error) bool {
	_, permanent := errors.AsType[*PermanentError](err)
	return permanent
}

// Transient reports whether doing the same again, from a fresh read, may succeed.
func Transient(err error) bool {
	if err == nil || IsPermanent(err) {
		return false
	}
	var network *net.OpError
	return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || connectionBroke(err)
}

// brokenConnections start the errors that net/http does not export.
var brokenConnections = []string{
	"stream error: ", "http2: client connection", "http2: server sent GOAWAY",
	"http: server closed idle connection", "net/http: TLS handshake timeout",
}

// connectionBroke looks only at the first cause, since the text around it may come from a node.
func connectionBroke(err error) bool {
	if joined, several := err.(interface{ Unwrap() []error }); several {
		return slices.ContainsFunc(joined.Unwrap(), connectionBroke)
	} else if cause := errors.Unwrap(err); cause != nil {
		return connectionBroke(cause)
	}
	return slices.ContainsFunc(brokenConnections, func(start string) bool { return strings.HasPrefix(err.Error(), start) })
}
