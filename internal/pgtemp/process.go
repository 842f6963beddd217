package pgtemp

import (
	"os/exec"
	"runtime"
	"syscall"
)

// immediateShutdown ends Postgres without a checkpoint, but lets it free its shared memory.
const immediateShutdown = syscall.SIGQUIT

// A process is a running child.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals a parent's death when the forking thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the child's log says more than its exit status
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// stop signals the child's process group, unless the child has exited, and waits for it.
func (p *process) stop() {
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, immediateShutdown) // fails only if it has just exited
		<-p.exited
	}
}
