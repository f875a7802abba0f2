//go:build !linux

package nodetest

import "os/exec"

func dieWithParent(*exec.Cmd) {}
