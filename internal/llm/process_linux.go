package llm

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from the server, and ends it
// with us even if we are killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
