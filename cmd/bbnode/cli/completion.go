package cli

import (
	"io"

	"github.com/urfave/cli/v2"

	"bbnode/node/config"
)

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
