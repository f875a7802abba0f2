package node

import (
	"fmt"
	"os"
	"strings"
)

// peakMemory is the most bytes that the process has had resident. It does not ask getrusage, whose
// figure starts at that of the parent process.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status") // without it the figure is 0
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}
