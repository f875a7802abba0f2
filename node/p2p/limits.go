package p2p

import (
	"time"

	"bbnode/peerselect/membership"
)

// protocolVersion changes whenever nodes of two releases could not work together.
const protocolVersion = 2

// Sizes, in bytes.
const (
	maxName       = 64
	maxText       = 400 // a reason that a peer gives
	maxDigest     = 128
	maxAddress    = 300
	maxHello      = 32 << 10
	maxAnswer     = 256 << 10 // a refusal may carry a revocation that lists every member
	maxFrame      = 1 << 20
	maxGossip     = 64 << 10
	maxAnnounced  = 16 << 10 // one signed announcement
	maxJob        = 16 << 30
	jobChunk      = 256 << 10
	tlsRecord     = 16 << 10
	socketBuffer  = 272 << 10
	relayBuffer   = 64 << 10
	maxMemory     = 4 << 30 // of all streams' windows, which are reserved but filled only on demand
	maxPeerMemory = 256 << 20
)

// Counts.
const (
	maxAddresses = 16 // that a member announces
	maxRelays    = 2  // that a member announces
	maxPartners  = 8  // that a member announces
	// Above softLinks, idle links are released; see [Swarm.spare] for those that never are.
	softLinks          = 24
	maxConnections     = 2048
	maxPerAddress      = 512 // connections from one IPv4 address or IPv6 /56
	connectionsPerSec  = 50  // new ones from one such address, after a burst of maxPerAddress
	maxStrangers       = 256 // connections not yet admitted
	maxWaitingStreams  = 512 // streams of such connections
	maxPeerStreams     = 512
	maxLinksPerPeer    = 8
	maxCircuits        = 200 // that one member has through one relay
	maxDials           = 16  // at a time, besides those that the wire asks for
	framesPerSec       = 5000
	entriesPerFrame    = 32
	maxTroubles        = 32
	queuedEvents       = 1024
	ticketContacts     = 3
	queuedPublications = 256
)

// Times.
const (
	tick = 250 * time.Millisecond
	// Any frame shows that its sender is alive, so a link is pinged when this node has written nothing
	// for pingInterval, and otherwise only to measure the round trip.
	pingInterval, probeInterval = 2 * time.Second, 10 * time.Second
	// linkTimeout closes a connection on which nothing arrives.
	linkTimeout  = membership.SilenceLimit + membership.SuspicionLimit
	helloTimeout = 15 * time.Second
	dialTimeout  = 10 * time.Second
	// stallTimeout ends a write to a socket, or a transfer of the job, that makes no progress.
	stallTimeout = time.Minute
	// classTimeout is how long a message may be ahead of its sender's announcement.
	classTimeout = 5 * time.Second
	// firstViewTimeout is how long a resumed node waits for known peers that do not answer.
	firstViewTimeout = 3 * time.Second
	goodbyeTimeout   = time.Second
	cutOffTime       = time.Minute
	troubleTime      = time.Minute
	idleTime         = 3 * time.Second
	// detourTime is how long a busy relayed connection stays once there is a direct one.
	detourTime      = 30 * time.Second
	saveInterval    = time.Second
	addressInterval = 5 * time.Second
	// A reservation far outlasts its renewal, because its expiry is judged by two clocks.
	reservationTime, renewalTime = 48 * time.Hour, time.Hour
	// Between dials to one member.
	minRetry, aloneRetry, maxRetry = 50 * time.Millisecond, time.Second, 5 * time.Second
	// courtesyDelay lets the neighbour with the lower id dial first.
	courtesyDelay = 500 * time.Millisecond
	// rumourDelay gives a suspect time to object before everyone dials it.
	rumourDelay = 2 * time.Second
	// These hold the slower routes back, so that a busy peer is still reached by direct TCP.
	relayDelay, quicDelay = time.Second, 2 * time.Second
)

// The pace of announcements falls with the number n of members, so that their cost does not
// outgrow the job's.

// pushGap is the least mean time between announcements on links.
func pushGap(n int) time.Duration { return time.Duration(n) * 200 * time.Microsecond }

// syncGap is the time between two comparisons of lists.
func syncGap(n int) time.Duration { return max(2*time.Second, time.Duration(n)*50*time.Millisecond) }

// repeatGap is the most time between two announcements on GossipSub, which carries each to all.
func repeatGap(n int) time.Duration {
	return max(10*time.Second, time.Duration(n*n)*20*time.Millisecond)
}
