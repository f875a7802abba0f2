package p2p

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"

	"bbnode/peerselect/admit"
	"bbnode/peerselect/membership"
)

// DefaultPort is where a node listens, by TCP and QUIC on all interfaces, unless told otherwise.
const DefaultPort = 4747

// endpoint is the libp2p host, with every default that does not suit a closed swarm replaced.
type endpoint struct {
	host.Host
	swarm     *swarm.Swarm
	meter     *meter
	announced []ma.Multiaddr
	services  []io.Closer
	// waiting counts the streams that wait at the gate.
	waiting atomic.Int32
}

func newEndpoint(key *admit.Key, announce []string) (*endpoint, error) {
	announced, err := parseAnnounce(announce)
	if err != nil {
		return nil, err
	}
	resources, err := newResourceManager()
	if err != nil {
		return nil, fmt.Errorf("setting the network's limits: %w", err)
	}
	// Links notice a dead peer. The multiplexer's own pings queue behind tensors, and would take a
	// slow peer for a dead one.
	muxer := *yamux.DefaultTransport
	muxer.EnableKeepAlive, muxer.ConnectionWriteTimeout = false, stallTimeout
	e := &endpoint{meter: newMeter(), announced: announced}
	e.Host, err = libp2p.New(
		libp2p.Identity(key.Private()),
		libp2p.UserAgent("bbnode"),
		libp2p.NoListenAddrs,
		// With port reuse two daemons could share a port. Holes are punched with QUIC alone.
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport(), tcp.WithConnectionTimeout(dialTimeout)),
		libp2p.Transport(quic.NewTransport),
		libp2p.Security(tls.ID, newBulkTLS),
		libp2p.Muxer(yamux.ID, &muxer),
		libp2p.EnableRelay(),
		libp2p.ResourceManager(resources),
		libp2p.ConnectionManager(connmgr.NullConnMgr{}),
		libp2p.BandwidthReporter(e.meter),
		libp2p.SwarmOpts(swarm.WithDialRanker(rankAddresses), swarm.WithDialTimeout(dialTimeout), swarm.WithDialTimeoutLocal(dialTimeout)),
		libp2p.UDPBlackHoleSuccessCounter(nil),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
		// Identify answers strangers, so it gets no addresses to tell. Announcements carry them.
		libp2p.AddrsFactory(func([]ma.Multiaddr) []ma.Multiaddr { return nil }),
		libp2p.DisableIdentifyAddressDiscovery(),
		libp2p.ForceReachabilityPrivate(),
		libp2p.Ping(false),
		libp2p.DisableMetrics(),
	)
	if err != nil {
		return nil, fmt.Errorf("starting libp2p: %w", err)
	}
	e.swarm = e.Network().(*swarm.Swarm)
	return e, nil
}

func newResourceManager() (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{Conns: maxConnections, Memory: maxMemory},
		Transient:   rcmgr.ResourceLimits{ConnsInbound: maxStrangers, StreamsInbound: maxWaitingStreams},
		PeerDefault: rcmgr.ResourceLimits{Conns: maxLinksPerPeer, Streams: maxPeerStreams, Memory: maxPeerMemory},
	}
	pace := rate.Limit{RPS: connectionsPerSec, Burst: maxPerAddress}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits.Build(rcmgr.InfiniteLimits)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: maxPerAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: maxPerAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: 32, Limit: pace}},
			IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: 56, Limit: pace}},
			GracePeriod:      time.Minute,
		}}))
}

// rankAddresses prefers TCP, which is three times as fast as QUIC. A delay ends early when all
// that came before has failed.
func rankAddresses(addresses []ma.Multiaddr) []network.AddrDelay {
	ranked := make([]network.AddrDelay, len(addresses))
	for i, a := range addresses {
		ranked[i].Addr = a
		switch {
		case has(a, ma.P_CIRCUIT):
			ranked[i].Delay = relayDelay
		case has(a, ma.P_QUIC_V1):
			ranked[i].Delay = quicDelay
		}
	}
	return ranked
}

// listen binds the addresses one by one, because libp2p is content if any of several binds.
func (e *endpoint) listen(addresses []string) error {
	var optional []string
	if len(addresses) == 0 {
		on := func(ip string) []string {
			return []string{fmt.Sprintf("%s/tcp/%d", ip, DefaultPort), fmt.Sprintf("%s/udp/%d/quic-v1", ip, DefaultPort)}
		}
		optional = on("/ip6/::") // the machine may have no IPv6
		addresses = append(on("/ip4/0.0.0.0"), optional...)
	}
	for _, text := range addresses {
		address, err := parseAddress("--listen", text)
		if err != nil {
			return err
		}
		err = e.swarm.AddListenAddr(address)
		switch {
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("cannot listen on %s: %w; stop what uses the port, or choose another with --listen", text, syscall.EADDRINUSE)
		case err != nil && !slices.Contains(optional, text):
			return fmt.Errorf("cannot listen on %s: %w; choose another address with --listen", text, err)
		}
	}
	return nil
}

// traverse lets the members that pass gated relay through this node, and punch holes to it.
func (e *endpoint) traverse(gated host.Host, punchAddresses func() []ma.Multiaddr) error {
	relaying, err := relay.New(gated, relay.WithResources(relay.Resources{
		ReservationTTL: reservationTime, MaxCircuits: maxCircuits, BufferSize: relayBuffer,
		MaxReservations: membership.MaxMembers, MaxReservationsPerIP: membership.MaxMembers, MaxReservationsPerASN: membership.MaxMembers,
	}), relay.WithInfiniteLimits())
	if err != nil {
		return fmt.Errorf("starting the relay: %w", err)
	}
	e.services = append(e.services, relaying)
	ids := e.Host.(interface{ IDService() identify.IDService }).IDService()
	punching, err := holepunch.NewService(gated, ids, punchAddresses)
	if err != nil {
		return fmt.Errorf("starting hole punching: %w", err)
	}
	e.services = append(e.services, punching)
	return nil
}

func (e *endpoint) close() error {
	// The services wait for their streams, so the connections go first.
	err := e.swarm.Close()
	for _, service := range e.services {
		err = errors.Join(err, service.Close())
	}
	return errors.Join(err, e.Close())
}
