package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes reports whether a console obeys escape sequences, which it must be asked to.
func enableEscapes(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
