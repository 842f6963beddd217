//go:build !linux

package llm

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from the server.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
