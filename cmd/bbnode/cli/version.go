package cli

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"bbnode/node/config"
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

// bashCompletion asks the binary for commands and flags, and leaves file names to the shell.
const bashCompletion = `_bbnode() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if [[ $COMP_CWORD -eq 1 ]]; then
    choices=$(SHELL=bash "${COMP_WORDS[0]}" --generate-bash-completion)
  elif [[ $word == -* ]]; then
    choices=$(SHELL=bash "${COMP_WORDS[0]}" "${COMP_WORDS[1]}" - --generate-bash-completion)
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _bbnode bbnode
`

func (a *app) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "Print a script for shell completion", ArgsUsage: "bash|zsh|fish",
		Description: "For example, put `source <(bbnode completion bash)` in ~/.bashrc.",
		Action: func(c *cli.Context) (err error) {
			script := bashCompletion
			switch shell := c.Args().First(); shell {
			case "bash":
			case "zsh":
				script = "autoload -U +X compinit bashcompinit && compinit && bashcompinit\n" + script
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				err = config.Usagef("there is no completion for %q; choose bash, zsh or fish", shell)
			}
			if err == nil {
				_, err = io.WriteString(a.stdout, script)
			}
			return err
		},
	}
}
