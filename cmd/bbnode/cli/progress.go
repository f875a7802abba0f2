package cli

import (
	"fmt"
	"strings"

	"bbnode/node/admin"
)

const barWidth = 24

func bar(done, total int64) string {
	filled := int(barWidth * min(max(done, 0), total) / max(total, 1))
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
}

// progressText has a row for each node's rounds, and one for each of its tasks.
func progressText(nodes ...admin.Status) string {
	var t table
	for _, s := range nodes {
		position := s.State
		if s.Rounds > 0 {
			position = fmt.Sprintf("%d/%d", s.Round, s.Rounds)
		}
		if s.SecondsLeft >= 1 {
			position += ", " + durationText(s.SecondsLeft) + " left"
		}
		t.add(s.Name, bar(s.Round, s.Rounds), position, metricsText(s.Metrics))
		for _, task := range s.Tasks {
			done := sizeText(task.Done)
			if task.Total > 0 {
				done = fmt.Sprintf("%d%%", 100*task.Done/task.Total)
			}
			t.add("", bar(task.Done, task.Total), done, task.Name)
		}
	}
	return t.String()
}

// holdUpText is a line with the root cause, unless a task's bar shows it or the rounds keep their pace.
func holdUpText(s admin.Status) string {
	if s.Error == "" && (s.WaitingFor == "" || s.SecondsLeft > 0 || len(s.Tasks) > 0) {
		return ""
	}
	return safeLines(stateText(s)) + "\n"
}
