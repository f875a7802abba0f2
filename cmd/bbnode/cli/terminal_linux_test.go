package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// onTerminal starts a command on a terminal of 60 columns. The function that it gives reads on to
// the first line that has a text.
func onTerminal(t *testing.T, line string) (shows func(text string)) {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("TERM", "xterm")
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(err)
	glass := os.NewFile(uintptr(fd), "terminal")
	must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 60}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer terminal.Close()
		Run(ctx, strings.Fields(line), terminal, terminal)
	}()
	t.Cleanup(func() {
		cancel()
		_, _ = io.Copy(io.Discard, glass) // until the command has ended
		must(glass.Close())
	})
	must(glass.SetReadDeadline(time.Now().Add(2 * time.Minute)))
	lines := bufio.NewScanner(glass)
	return func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("bbnode %s never showed %q: %v", line, text, lines.Err())
	}
}

func TestTerminalShowsRoundsAndWhatToDoNext(t *testing.T) {
	inExamples(t)
	shows := onTerminal(t, "run --job solo.toml --data digits-train.csv --name a --listen /ip4/127.0.0.1/tcp/0")
	shows("a  " + strings.Repeat("█", barWidth))
	shows("Done. The node stays up")
}

func TestTerminalOffersNoModelWhereNoneIsTrained(t *testing.T) {
	inExamples(t)
	if err := os.WriteFile("alone.toml", []byte("program = 'search'\nparams.min_peers = 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	shows := onTerminal(t, "run --job alone.toml --data digits-test.csv --allow-data-export --listen /ip4/127.0.0.1/tcp/0")
	shows("`bbnode invoke`")
}

func TestTerminalShowsTheWholeCause(t *testing.T) {
	inExamples(t)
	run := onTerminal(t, "run --job fedavg.toml --name a --listen /ip4/127.0.0.1/tcp/0")
	run("a  " + strings.Repeat("░", barWidth))
	run("waiting for 2 more clients")

	watch := onTerminal(t, "status --watch")
	watch("waiting for 2 more clients")
	watch("they can reach") // the end of a warning that is wider than the terminal
	watch("A\x1b[J")        // the next frame replaces this one
}
