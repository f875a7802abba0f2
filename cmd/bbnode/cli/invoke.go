package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"bbnode/ir/tensor/npy"
	"bbnode/node/admin"
	"bbnode/node/config"
)

func (a *app) invokeCommand() *cli.Command {
	return &cli.Command{
		Name: "invoke", Usage: "Feed a host input of the running program, and print the result", ArgsUsage: "PORT [VALUE]",
		Description: "A value is JSON (a number, or nested lists of numbers), or a .npy or .json file. VALUE is the port's first field.\n" +
			"`bbnode compile JOB` lists the ports and their fields.",
		Flags: nodeFlags(
			&cli.StringSliceFlag{Name: "input", Usage: "give a field as `NAME=VALUE`"},
			&cli.DurationFlag{Name: "timeout", Usage: "give up after `DURATION`", DefaultText: "never"},
			jsonFlag(),
		),
		Action: withDaemon(a.invoke),
	}
}

func (a *app) invoke(c *cli.Context, daemon *admin.Client) error {
	texts, err := namedValues(c.StringSlice("input"))
	if err != nil {
		return err
	}
	if c.NArg() > 1 {
		texts[admin.FirstField] = c.Args().Get(1)
	}
	inputs := map[string]admin.Input{}
	for name, text := range texts {
		if inputs[name], err = readInput(text); err != nil {
			return err
		}
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	outputs, err := daemon.Invoke(ctx, c.Args().First(), inputs)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("there is no answer after %v; `bbnode status` says what the node waits for", c.Duration("timeout"))
	}
	if err != nil {
		return err
	}
	return a.show(c, outputs, func() string { return outputsText(outputs) })
}

// outputsText has a line for each row of an output. It is no table, in which one long line would
// pad all the others.
func outputsText(outputs map[string]json.RawMessage) string {
	names, width := slices.Sorted(maps.Keys(outputs)), 0
	for _, name := range names {
		width = max(width, utf8.RuneCountInString(safe(name)))
	}
	var text strings.Builder
	for _, name := range names {
		for i, row := range strings.Split(strings.ReplaceAll(string(outputs[name]), "],[", "],\n ["), "\n") {
			fmt.Fprintf(&text, "%-*s  %s\n", width, heading(safe(name), i), safe(row))
		}
	}
	return text.String()
}

// namedValues reads the arguments of --input.
func namedValues(arguments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, argument := range arguments {
		name, value, _ := strings.Cut(argument, "=")
		if name == "" || value == "" {
			return nil, config.Usagef("--input takes NAME=VALUE, not %.80q", argument)
		}
		if values[name] != "" {
			return nil, config.Usagef("--input gives %s twice", name)
		}
		values[name] = value
	}
	return values, nil
}

func readInput(text string) (admin.Input, error) {
	if json.Valid([]byte(text)) {
		return admin.Input(text), nil
	}
	path := strings.TrimPrefix(text, "@")
	info, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%.80q is neither a file nor JSON, such as 5 or [[1, 2], [3, 4]]", text)
	}
	if err == nil && info.Size() > admin.MaxInput {
		return nil, fmt.Errorf("%s has %s; the limit for an input is %s", path, sizeText(info.Size()), sizeText(int64(admin.MaxInput)))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte(npy.Magic)) {
		return data, nil
	}
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); !json.Valid(data) {
		return nil, fmt.Errorf("%s is neither a .npy file nor JSON", path)
	}
	return data, nil
}
