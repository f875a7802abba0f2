package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"bbnode/store"
	"bbnode/wire"
)

// version is set by the linker for a release; otherwise the build's own record is used.
var version string

func (a *app) versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "Print the version", Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
				Wire     string `json:"wire_protocol"`
				Store    int    `json:"state_format"`
			}{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, string(wire.Protocol), store.Format}
			if build, ok := debug.ReadBuildInfo(); ok && v.Version == "" {
				v.Version = build.Main.Version
			}
			return a.show(c, v, func() string { return fmt.Sprintf("bbnode %s (%s, %s)\n", v.Version, v.Go, v.Platform) })
		},
	}
}
