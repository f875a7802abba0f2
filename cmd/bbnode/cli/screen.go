package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const frameInterval = 200 * time.Millisecond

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

// size is how many columns and lines progress may fill.
func (s *screen) size() (columns, lines int) {
	width, height, err := term.GetSize(s.terminal)
	if err != nil || width < 2 || height < 2 {
		width, height = 80, 24
	}
	return width - 1, height - 1
}

// wrap breaks the lines that draw would cut.
func (s *screen) wrap(text string) string {
	columns, _ := s.size()
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		for part := range slices.Chunk([]rune(strings.TrimSuffix(line, "\n")), columns) {
			wrapped.WriteString(string(part) + "\n")
		}
	}
	return wrapped.String()
}

// draw replaces the lines of progress, cut to the terminal's size so that they can be erased again.
func (s *screen) draw(text string) {
	columns, height := s.size()
	var lines []string
	for line := range strings.Lines(text) {
		if len(lines) < height {
			lines = append(lines, fmt.Sprintf("%.*s\n", columns, strings.TrimSuffix(line, "\n")))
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
	foot := strings.Join(lines, "")
	if foot != "" {
		foot = "\x1b[?7l" + foot + "\x1b[?7h" // so that wide characters cannot make a line wrap either
	}
	_, err := io.WriteString(s.out, erase+above+foot)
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
