// Command bbnode trains models across machines, peer to peer.
package main

import "bbnode/cmd/bbnode/cli"

func main() { cli.Main() }
