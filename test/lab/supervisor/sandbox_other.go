//go:build !linux

package supervisor

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("real nodes need Linux")

func runSandbox(context.Context, Spec) error { return errNotLinux }

// Sandbox needs Linux.
func Sandbox(context.Context, string) error { return errNotLinux }

// Boot needs Linux.
func Boot(string) error { return errNotLinux }
