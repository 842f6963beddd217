//go:build !linux

package pgtemp

import "syscall"

// dieWithParent does nothing: only Linux has a signal for a parent's death.
func dieWithParent(*syscall.SysProcAttr) {}
