package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
)

func (a *app) inviteCommand() *cli.Command {
	return &cli.Command{
		Name: "invite", Usage: "Print a ticket that lets nodes join the swarm",
		Flags: nodeFlags(
			&cli.StringFlag{Name: "class", Usage: "admit to `CLASS` (default: the one that holds data)"},
			&cli.StringFlag{Name: "expires", Value: "7d", Usage: "after `DURATION`, such as 12h or 30d; or never"},
			jsonFlag(),
		),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			valid, err := parseExpiry(c.String("expires"))
			if err != nil {
				return err
			}
			invitation, err := daemon.Invite(c.Context, c.String("class"), valid)
			if err != nil {
				return err
			}
			if invitation.Warning != "" {
				a.warn(invitation.Warning)
			}
			return a.show(c, invitation, func() string { return invitation.Ticket + "\n" })
		}),
	}
}

// parseExpiry gives 0 for never.
func parseExpiry(text string) (time.Duration, error) {
	if text == "never" {
		return 0, nil
	}
	valid, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, _ := strconv.ParseFloat(days, 64) // 0 is refused below
		valid, err = time.ParseDuration(fmt.Sprintf("%fh", 24*n))
	}
	if err != nil || valid <= 0 {
		return 0, config.Usagef("--expires takes a duration such as 90m, 12h or 30d, or never; not %q", text)
	}
	return valid, nil
}

func (a *app) revokeCommand() *cli.Command {
	return &cli.Command{
		Name: "revoke", Usage: "Put a peer, or all holders of a ticket, out of the swarm", ArgsUsage: "PEER|TICKET",
		Description: "PEER is an id or a name from `bbnode peers`; its ticket then admits no more nodes. @FILE reads a ticket from a file.",
		Flags:       nodeFlags(jsonFlag()),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			target, err := config.ReadArgument(c.Args().First())
			if err != nil {
				return err
			}
			out, err := daemon.Revoke(c.Context, target)
			if err != nil {
				return err
			}
			return a.show(c, out, func() string {
				text := "Revoked; that puts out " + count(len(out), "known member") + ".\n"
				for _, id := range out {
					text += safe(string(id)) + "\n"
				}
				return text
			})
		}),
	}
}

func (a *app) updateCommand() *cli.Command {
	return &cli.Command{
		Name: "update", Usage: "Replace the swarm's job; members keep identity, admission and model", ArgsUsage: "JOB",
		Flags: nodeFlags(append(settingFlags("allow-data-export"), setFlag(), jsonFlag())...),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			j, err := job.Load(c.Args().First(), a.jobOptions(c))
			if err != nil {
				return err
			}
			updated, err := daemon.Update(c.Context, j.Bytes(), c.Bool("allow-data-export"))
			if err != nil {
				return err
			}
			return a.show(c, updated, func() string {
				if !updated.Changed {
					return "The swarm runs this job already.\n"
				}
				return fmt.Sprintf("The swarm now runs job %.12s, as generation %d.\n", updated.JobDigest, updated.Generation)
			})
		}),
	}
}
