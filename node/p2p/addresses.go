package p2p

import (
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

func has(address ma.Multiaddr, code int) bool {
	return slices.ContainsFunc(address, func(c ma.Component) bool { return c.Code() == code })
}

// usable reports whether an address is a host and a port of one of our two transports.
func usable(a ma.Multiaddr) bool {
	tcp := len(a) == 2 && a[1].Code() == ma.P_TCP
	quic := len(a) == 3 && a[1].Code() == ma.P_UDP && a[2].Code() == ma.P_QUIC_V1
	hosts := []int{ma.P_IP4, ma.P_IP6, ma.P_DNS, ma.P_DNS4, ma.P_DNS6}
	return (tcp || quic) && slices.Contains(hosts, a[0].Code()) && plain(a.String(), maxAddress) == a.String()
}

func isLoopback(a ma.Multiaddr) bool { return manet.IsIPLoopback(a) || a[0].Value() == "localhost" }

// every reports whether all addresses pass a test.
func every(addresses []ma.Multiaddr, test func(ma.Multiaddr) bool) bool {
	return len(ma.FilterAddrs(addresses, test)) == len(addresses)
}

func parseAddress(flag, text string) (ma.Multiaddr, error) {
	address, err := ma.NewMultiaddr(text)
	if err != nil || !usable(address) {
		return nil, fmt.Errorf("%s %.300q is not an address like /ip4/192.0.2.1/tcp/%d or /ip4/192.0.2.1/udp/%[3]d/quic-v1", flag, text, DefaultPort)
	}
	return address, nil
}

func parseAnnounce(texts []string) ([]ma.Multiaddr, error) {
	if len(texts) > maxAddresses {
		return nil, fmt.Errorf("--announce is given %d times; the limit is %d", len(texts), maxAddresses)
	}
	var addresses []ma.Multiaddr
	for _, text := range texts {
		address, err := parseAddress("--announce", text)
		if err != nil {
			return nil, err
		}
		if manet.IsIPUnspecified(address) || address[1].Value() == "0" {
			return nil, fmt.Errorf("--announce %s cannot be dialled; give the host and port by which others reach this node", text)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func parseBootstrap(texts []string) ([]peer.AddrInfo, error) {
	var infos []peer.AddrInfo
	for _, text := range texts {
		info, err := peer.AddrInfoFromString(text)
		if err != nil || len(info.Addrs) != 1 || !usable(info.Addrs[0]) {
			return nil, fmt.Errorf("--bootstrap %.300q is not an address like /ip4/192.0.2.1/tcp/%d/p2p/PEER; `bbnode status` on a member shows its own", text, DefaultPort)
		}
		infos = append(infos, *info)
	}
	return infos, nil
}

// addresses are where others may reach this node now. It asks the system each time, since a
// machine can move.
func (e *endpoint) addresses() []ma.Multiaddr {
	if len(e.announced) > 0 {
		return e.announced
	}
	interfaces, _ := manet.InterfaceMultiaddrs() // without them, the specific addresses remain
	var found []ma.Multiaddr
	for _, listening := range ma.FilterAddrs(e.swarm.ListenAddresses(), usable) {
		resolved, _ := manet.ResolveUnspecifiedAddress(listening, interfaces) // fails if no interface fits
		found = append(found, resolved...)
	}
	found = slices.DeleteFunc(ma.Unique(found), manet.IsIP6LinkLocal)
	if !every(found, isLoopback) {
		found = slices.DeleteFunc(found, isLoopback)
	}
	return found[:min(len(found), maxAddresses)]
}

// withPeer gives the addresses as text that --bootstrap takes.
func withPeer(addresses []ma.Multiaddr, id peer.ID) []string {
	texts := make([]string, len(addresses))
	for i, a := range addresses {
		texts[i] = a.String() + "/p2p/" + id.String()
	}
	return texts
}

// Addresses are where others reach this node, each ending in /p2p/PEER.
func (s *Swarm) Addresses() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return withPeer(s.self.addresses, s.key.ID())
}
