package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"bbnode/node/admin"
)

const (
	frameInterval = 200 * time.Millisecond
	barWidth      = 24
)

// screen keeps a few lines of progress at the foot of a terminal. What is written to it appears
// above them. Where there is no terminal it only passes writes on.
type screen struct {
	out io.Writer
	// terminal is the descriptor of out, or negative.
	terminal int

	mu    sync.Mutex
	lines []string
}

func newScreen(out io.Writer) *screen {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file) {
		return &screen{out: out, terminal: int(file.Fd())}
	}
	return &screen{out: out, terminal: -1}
}

func (s *screen) live() bool { return s.terminal >= 0 }

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(p), s.paint(string(p), s.lines)
}

// draw replaces the lines of progress, cut to the terminal's size so that they can be erased again.
func (s *screen) draw(text string) {
	width, height, err := term.GetSize(s.terminal)
	if err != nil || width < 2 || height < 2 {
		width, height = 80, 24
	}
	var lines []string
	for line := range strings.Lines(text) {
		if len(lines) < height-1 {
			lines = append(lines, fmt.Sprintf("%.*s\n", width-1, strings.TrimSuffix(line, "\n")))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.paint("", lines) // progress that cannot be shown is no failure
}

func (s *screen) paint(above string, lines []string) error {
	erase := ""
	if len(s.lines) > 0 {
		erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", len(s.lines))
	}
	s.lines = lines
	_, err := io.WriteString(s.out, erase+above+strings.Join(lines, ""))
	return err
}

// animate draws frames on a terminal until the function that it returns is called, which erases them.
func (s *screen) animate(frame func(context.Context) string) (stop func()) {
	if !s.live() {
		return func() {}
	}
	return repeat(frameInterval, func(ctx context.Context) { s.draw(frame(ctx)) }, func() { s.draw("") })
}

// repeat calls step at an interval, until the function that it returns is called; then it calls last.
func repeat(interval time.Duration, step func(context.Context), last func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer last()
		for tick := time.Tick(interval); ; step(ctx) {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func bar(done, total int64) string {
	filled := int(barWidth * min(max(done, 0), total) / max(total, 1))
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
}

// addProgress adds a row for a node's rounds, and one for each of its tasks.
func (t *table) addProgress(s admin.Status) {
	position, remark := s.State, metricsText(s.Metrics)
	if s.Rounds > 0 {
		position = fmt.Sprintf("%d/%d", s.Round, s.Rounds)
	}
	if s.SecondsLeft >= 1 {
		position += ", " + durationText(s.SecondsLeft) + " left"
	}
	if s.State != admin.Running && (remark == "" || s.State == admin.Failed) {
		remark = stateText(s)
	}
	t.add(s.Name, bar(s.Round, s.Rounds), position, remark)
	for _, task := range s.Tasks {
		t.add("", bar(task.Done, task.Total), fmt.Sprintf("%d%%", 100*task.Done/max(task.Total, 1)), task.Name)
	}
}
