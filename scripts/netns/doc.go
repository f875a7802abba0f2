// Package netns tests real daemons on networks that it builds from Linux network namespaces: behind
// NATs and firewalls, on slow links, and across partitions. No namespace has a route out.
//
// It needs root, and Debian's iproute2, nftables, vde-switch and vde-wirefilter:
//
//	go test -tags netns -parallel 4 ./scripts/netns
//	BBTEST_FULL=1 go test -tags netns -parallel 1 -timeout 1h ./scripts/netns
//
// The first runs a short form of each scenario, the second the full counts and sizes.
package netns
