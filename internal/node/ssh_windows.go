package node

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func withoutTerminal() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}
