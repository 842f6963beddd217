package pgtemp

import "syscall"

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = immediateShutdown }
