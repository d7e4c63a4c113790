package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/term"
)

// A console is the standard streams of one command.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	progress       progress

	// saving is set by a command that keeps its work after an interrupt, and so
	// is not abandoned.
	saving atomic.Bool
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	con := &console{stdin: stdin, stdout: stdout, stderr: stderr}
	if isTerminal(stderr) {
		con.progress.start(stderr)
	}
	return con
}

// say prints a message as one line on standard error.
func (con *console) say(format string, args ...any) {
	con.progress.clear()
	line := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")
	_, _ = fmt.Fprintln(con.stderr, "echodag:", printable(censored(line))) // there is nowhere to report a failure
}

// databaseURL matches the start of a database's URL, or of its password.
var databaseURL = regexp.MustCompile(`(?i)postgres(ql)?:/|://.*@|password\s*=`)

// censored cuts a message short where it quotes a database URL that was given in
// the wrong place. Nothing tells where a badly quoted password ends.
func censored(line string) string {
	at := databaseURL.FindStringIndex(line)
	if at == nil {
		return line
	}
	return line[:at[0]] + "… (the rest may hold a password; a database URL goes behind --database of tune or worker)"
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// printable spells out the characters that a terminal would obey. The escapes
// are those of JSON, so a line of JSON keeps its meaning.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func allPrintable(texts []string) []string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = printable(text)
	}
	return safe
}

func printableLines(text string) string {
	return strings.Join(allPrintable(strings.Split(text, "\n")), "\n")
}

// short rounds a number for a message, to four digits or to a whole number.
func short(x float64) string {
	if x >= 1e3 && x < 1e9 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.4g", x)
}

// plural returns "1 row" or "2 rows".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
