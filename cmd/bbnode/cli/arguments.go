package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bbnode/ir/suggest"
	"bbnode/node/config"
)

const completionFlag = "--generate-bash-completion"

// flagPattern takes a negative number for an argument, not a flag.
var flagPattern = regexp.MustCompile(`^--?([A-Za-z][^=]*)(=?)`)

// arrange moves a command's flags before its arguments, which is where the library looks for them,
// and refuses a command or flag that does not exist with the nearest that does.
func arrange(commands []*cli.Command, words []string) ([]string, error) {
	var flags, arguments []string
	for len(words) > 1 && strings.HasPrefix(words[0], "--state") { // it may precede the command
		n := 2 - min(1, strings.Count(words[0], "="))
		flags, words = append(flags, words[:n]...), words[n:]
	}
	switch {
	case len(words) == 0:
		return nil, config.Usagef("give a command; `bbnode help` lists them, and `bbnode local` runs an example")
	case words[len(words)-1] == completionFlag, len(words) == 1 && slices.Contains([]string{"help", "-h", "--help"}, words[0]):
		return words, nil
	case words[0] == "help":
		words = []string{words[1], "--help"}
	case words[0] == "--version":
		words = []string{"version"}
	}
	command, err := findCommand(commands, words[0])
	if err != nil {
		return nil, err
	}
	for rest := words[1:]; len(rest) > 0; rest = rest[1:] {
		if rest[0] == "--" {
			arguments = append(arguments, rest[1:]...)
			break
		}
		match := flagPattern.FindStringSubmatch(rest[0])
		if match == nil {
			arguments = append(arguments, rest[0])
			continue
		}
		if match[1] == "help" || match[1] == "h" {
			return []string{command.Name, "--help"}, nil
		}
		takesValue, err := findFlag(command, match[1])
		if err != nil {
			return nil, err
		}
		if flags = append(flags, rest[0]); takesValue && match[2] == "" {
			if rest = rest[1:]; len(rest) == 0 || strings.HasPrefix(rest[0], "--") {
				return nil, config.Usagef("--%s needs a value; see `bbnode %s --help`", match[1], command.Name)
			}
			flags = append(flags, rest[0])
		}
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, arguments), checkCount(command, arguments)
}

func findCommand(commands []*cli.Command, name string) (*cli.Command, error) {
	var names []string
	for _, command := range commands {
		if command.Name == name {
			return command, nil
		}
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	return nil, config.Usagef("there is no command %q%s; `bbnode help` lists them", name, suggest.Hint(name, names))
}

func findFlag(command *cli.Command, name string) (takesValue bool, err error) {
	var names []string
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			_, isSwitch := flag.(*cli.BoolFlag)
			return !isSwitch, nil
		}
		names = append(names, "--"+flag.Names()[0])
	}
	return false, config.Usagef("%s has no flag --%s%s; see `bbnode %[1]s --help`", command.Name, name, suggest.Hint("--"+name, names))
}

// checkCount reads the number of arguments from the command's usage, in which [ marks an optional one.
func checkCount(command *cli.Command, arguments []string) error {
	declared := strings.Fields(command.ArgsUsage)
	if required := len(declared) - strings.Count(command.ArgsUsage, "["); len(arguments) < required {
		return config.Usagef("%s is missing: the usage is `bbnode %s %s`", declared[len(arguments)], command.Name, command.ArgsUsage)
	}
	if len(arguments) > len(declared) {
		return config.Usagef("%s does not know what to do with %q; see `bbnode %[1]s --help`", command.Name, arguments[len(declared)])
	}
	return nil
}
