package kernel

import "syscall"

// yield offers the core to other processes, which runtime.Gosched does not.
func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
