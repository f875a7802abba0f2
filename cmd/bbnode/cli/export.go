package cli

import (
	"errors"
	"io"

	"github.com/urfave/cli/v2"

	"bbnode/node"
	"bbnode/node/admin"
)

var modelFormats = []string{"onnx", "safetensors"}

func (a *app) exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "Write the node's current model; the daemon may be stopped",
		Flags: nodeFlags(
			outFlag("write the model to `FILE`, which ends in .onnx or .safetensors; or the job, to a .tar"),
			&cli.StringFlag{Name: "slot", Usage: "write the slot of that `NAME` (default: the program's result)"},
		),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			format, err := checkOutput("out", c.String("out"), append(modelFormats, node.JobFormat)...)
			if err != nil {
				return err
			}
			return writeFile(c.String("out"), func(w io.Writer) error {
				err := daemon.Export(c.Context, w, c.String("slot"), format)
				if errors.Is(err, admin.ErrNoDaemon) {
					err = a.stopped(c).Export(w, c.String("slot"), format)
				}
				return err
			})
		}),
	}
}
