//go:build netns

package netns

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// limit lets so many bits a second leave by a device.
func (ns namespace) limit(device string, bits int) {
	execute(ns.t, "", ns.inside("tc", "qdisc", "add", "dev", device, "root", "tbf", "rate", fmt.Sprint(bits), "burst", "16kb", "latency", "200ms")...)
}

// throttle lets so many bits a second reach m.
func (m *machine) throttle(bits int) { m.network.limit(m.port, bits) }

// slowDown puts a line of so many bits a second between m and its network, with that delay and
// percentage of loss in each direction. It works in user space, since not every kernel has netem.
func (m *machine) slowDown(bits int, delay time.Duration, loss float64) {
	n, near, far := m.network, m.port+"near", m.port+"far"
	n.ip("tuntap add name %[1]s mode tap; tuntap add name %[2]s mode tap; link add name %[3]shub type bridge; link set dev %[3]shub up; "+
		"link set dev %[3]s master %[3]shub; link set dev %[1]s master %[3]shub up; link set dev %[2]s master switch up", near, far, m.port)
	n.limit(near, bits)
	n.limit(far, bits)
	hub := n.folder.Path("hub")
	n.background("vde_switch", "--hub", "--tap", near, "--sock", hub)
	n.folder.Eventually("the hub's socket", func() bool {
		_, err := os.Stat(filepath.Join(hub, "ctl"))
		return err == nil
	})
	n.background("wirefilter", "-v", hub+":tap://"+far, "-d", fmt.Sprint(delay.Milliseconds()), "-l", fmt.Sprint(loss))
}

// background runs a program in the namespace until the test ends.
func (ns namespace) background(words ...string) {
	words = ns.inside(words...)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	_, err := cmd.StdinPipe() // the vde programs end when their console does
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		ns.t.Fatalf("%s: %v", cmd, err)
	}
	ns.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}
