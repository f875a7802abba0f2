//go:build netns

package netns

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"bbnode/node/nodetest"
)

// namespaces numbers those of this process.
var namespaces atomic.Int32

// namespace is a network namespace that lasts as long as its test.
type namespace struct {
	t    *testing.T
	name string
}

func newNamespace(t *testing.T) namespace {
	t.Helper()
	ns := namespace{t, fmt.Sprintf("bbtest-%d-%d", os.Getpid(), namespaces.Add(1))}
	execute(t, "", "ip", "netns", "add", ns.name)
	t.Cleanup(func() { execute(t, "", "ip", "netns", "delete", ns.name) })
	ns.ip("link set dev lo up")
	return ns
}

func execute(t *testing.T, input string, words ...string) string {
	t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, input, out)
	}
	return string(out)
}

// inside gives the command line that runs words in the namespace.
func (ns namespace) inside(words ...string) []string {
	return append([]string{"ip", "netns", "exec", ns.name}, words...)
}

// ip runs commands of ip(8), separated by "; ".
func (ns namespace) ip(format string, args ...any) {
	ns.t.Helper()
	execute(ns.t, strings.ReplaceAll(fmt.Sprintf(format, args...), "; ", "\n")+"\n", "ip", "-netns", ns.name, "-batch", "-")
}

func (ns namespace) nft(format string, args ...any) {
	ns.t.Helper()
	execute(ns.t, fmt.Sprintf(format, args...)+"\n", ns.inside("nft", "-f", "-")...)
}

// network is a bridge in a namespace of its own, with machines plugged into it.
type network struct {
	namespace
	folder *nodetest.Host
	// prefix is the first two numbers of its addresses.
	prefix string
	// gateway is empty on the network that stands for the internet.
	gateway string
	plugged int
}

// machine is a namespace with one interface, eth0.
type machine struct {
	namespace
	network *network
	address string
	// port is the other end of eth0.
	port string
}

func newNetwork(t *testing.T, folder *nodetest.Host) *network {
	n := &network{namespace: newNamespace(t), folder: folder, prefix: "10.77"}
	n.ip("link add name switch type bridge; link set dev switch up")
	return n
}

func (n *network) machine() *machine {
	n.plugged++
	m := &machine{namespace: newNamespace(n.t), network: n}
	m.address, m.port = fmt.Sprintf("%s.0.%d", n.prefix, n.plugged+1), fmt.Sprint("port", n.plugged)
	n.ip("link add name %s type veth peer name eth0 netns %s; link set dev %[1]s master switch up", m.port, m.name)
	m.ip("address add %s/16 dev eth0; link set dev eth0 up", m.address)
	if n.gateway != "" {
		m.ip("route add default via %s", n.gateway)
	}
	return m
}

// How a router maps ports, in the words of nft(8). Holes can be punched only through the first.
const (
	keepsPorts    = "masquerade"
	scattersPorts = "masquerade fully-random"
)

// behindNAT makes a network whose machines share one address of n, and cannot be dialled from it.
func (n *network) behindNAT(mapping string) *network {
	router := n.machine()
	home := &network{namespace: router.namespace, folder: n.folder, prefix: fmt.Sprint("10.", 100+n.plugged)}
	home.gateway = home.prefix + ".0.1"
	// As on the internet, nobody answers for the private addresses of other networks.
	router.ip("link add name switch type bridge; address add %s/16 dev switch; link set dev switch up; route add blackhole default", home.gateway)
	execute(n.t, "", router.inside("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")...)
	router.nft(`table ip router {
		chain out { type nat hook postrouting priority srcnat; oifname eth0 %s; }
		chain to { type filter hook input priority filter; iifname eth0 drop; }
		chain through { type filter hook forward priority filter; iifname eth0 ct state new drop; }
	}`, mapping)
	return home
}

// onlyDialsOut lets m open TCP connections to one port, and do nothing else.
func (m *machine) onlyDialsOut(port int) {
	m.nft(`table inet firewall {
		chain in { type filter hook input priority filter; policy drop; iifname lo accept; ct state established accept; }
		chain out { type filter hook output priority filter; policy drop; oifname lo accept; tcp dport %d accept; }
	}`, port)
}

// shun makes m drop all that comes from the others, until it is healed.
func (m *machine) shun(others ...*machine) {
	var addresses []string
	for _, other := range others {
		addresses = append(addresses, other.address)
	}
	m.nft(`table ip split {
		chain in { type filter hook input priority filter; ip saddr { %s } drop; }
	}`, strings.Join(addresses, ", "))
}

func (m *machine) heal() { m.nft("delete table ip split") }

// split separates two groups of machines, and returns what heals that.
func split(left, right []*machine) (heal func()) {
	for _, m := range left {
		m.shun(right...)
	}
	for _, m := range right {
		m.shun(left...)
	}
	return func() {
		for _, group := range [][]*machine{left, right} {
			for _, m := range group {
				m.heal()
			}
		}
	}
}

// connections counts m's established TCP connections.
func (m *machine) connections() int {
	return strings.Count(execute(m.t, "", m.inside("ss", "--no-header", "--tcp", "--numeric", "state", "established")...), "\n")
}
