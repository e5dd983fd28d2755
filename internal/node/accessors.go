package node

import "github.com/oc-mco/oc-mco/internal/mco/ondisk"

// System is Facts.System.
func (r *Reading) System() System { return r.Facts.System }

// OS is Facts.OS.
func (r *Reading) OS() OS { return r.Facts.OS }

// Disks is Facts.Disks.
func (r *Reading) Disks() Disks { return r.Facts.Disks }

// Layout is Facts.Layout.
func (r *Reading) Layout() Layout { return r.Facts.Layout }

// Logins is Facts.Logins.
func (r *Reading) Logins() Logins { return r.Facts.Logins }

// Daemon is Facts.Daemon.
func (r *Reading) Daemon() ondisk.DaemonState { return r.Facts.Daemon }
