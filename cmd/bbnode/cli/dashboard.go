package cli

import (
	"fmt"
	"math"

	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/dashboard"
)

func (a *app) dashboardCommand() *cli.Command {
	return &cli.Command{
		Name: "dashboard", Usage: "Serve a live, read-only page about the node, on loopback",
		Flags:  nodeFlags(&cli.UintFlag{Name: "port", Usage: "listen on `PORT` of 127.0.0.1", DefaultText: "a free one"}),
		Action: withDaemon(a.dashboard),
	}
}

// dashboard opens no browser: other users could read the token in its command line.
func (a *app) dashboard(c *cli.Context, daemon *admin.Client) error {
	port := c.Uint("port")
	if port > math.MaxUint16 {
		return config.Usagef("--port must be at most %d, not %d", math.MaxUint16, port)
	}
	if _, err := daemon.Glance(c.Context); err != nil {
		return err
	}
	server, err := dashboard.Listen(uint16(port), daemon.Transport())
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stderr, "Open this address in a browser, and keep it to yourself. Ctrl-C ends the dashboard, not the node.")
	fmt.Fprintln(a.stdout, server.URL)
	return server.Serve(c.Context)
}
