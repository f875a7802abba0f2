package nodetest

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test binary that ends without its cleanups, as it does at a timeout.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
