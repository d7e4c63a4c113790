package series

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Flag is the command-line name of an [Option].
type Flag string

// The flags that advice may name.
const (
	FlagColumns   Flag = "--columns"
	FlagHeaderRow Flag = "--header-row"
	FlagDecimal   Flag = "--decimal"
	FlagDates     Flag = "--dates"
	FlagTime      Flag = "--time"
	FlagNoTime    Flag = "--no-time"
	FlagMissing   Flag = "--missing"
	FlagID        Flag = "--id"
	FlagLabel     Flag = "--label"
)

var flagPattern = regexp.MustCompile(`--[a-z-]+`)

// A Message says something about a file, and what its user can do about it.
type Message struct {
	// Text may quote the file.
	Text string

	// advice has the alternatives. Each names at most one flag, and never quotes
	// the file.
	advice []string
}

// String returns the text with all its advice.
func (m Message) String() string { return m.Reword(nil) }

// Reword is String for a command whose flags differ for this file. A flag in
// names goes by the name given there; if that is empty, its advice is left out.
func (m Message) Reword(names map[Flag]string) string {
	text, joint := m.Text, ": "
	for _, advice := range m.advice {
		flag := flagPattern.FindString(advice)
		if name, ok := names[Flag(flag)]; ok {
			if name == "" {
				continue
			}
			advice = strings.ReplaceAll(advice, flag, name)
		}
		text, joint = text+joint+advice, ", or "
	}
	return text
}

// An Error is a fault in a file that comes with advice. Every error that
// suggests a flag has this type.
type Error struct{ Message }

func (e *Error) Error() string { return e.String() }

func say(format string, args ...any) Message { return Message{Text: fmt.Sprintf(format, args...)} }

func (m Message) advise(advice ...string) Message {
	m.advice = append(m.advice, advice...)
	return m
}

// at puts a place before the text.
func (m Message) at(line int, column string) Message {
	m.Text = fmt.Sprintf("row %d, %s: %s", line, column, m.Text)
	return m
}

func (m Message) err() error { return &Error{m} }

// describe names column j in a message.
func describe(names []string, j int) string {
	if name := (row{cells: names}).cell(j); name != "" {
		return "column " + quote(name)
	}
	return "column " + strconv.Itoa(j+1)
}

// list quotes the first few items for a message.
func list(items []string) string {
	const most = 20
	var quoted []string
	for _, item := range items[:min(len(items), most)] {
		quoted = append(quoted, quote(item))
	}
	if len(items) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(quoted, ", ")
}

// quote quotes the start of a cell for a message.
func quote(cell string) string { return fmt.Sprintf("%.60q", cell) }
