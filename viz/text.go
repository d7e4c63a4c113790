package viz

import (
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxRunes = 120 // of one text
	lineEms  = 16  // the width at which a text wraps
)

// A font is a way to set text.
type font struct {
	size  float64 // points
	color string
	tag   string // "b", "i" or none
}

var (
	nameFont    = font{12, "black", "b"}
	captionFont = font{10, "black", "i"}
	keyFont     = font{9, muted, ""}
	valueFont   = font{9, "black", ""}
)

// cell returns a table cell that shows text, whatever it contains.
func (f font) cell(text, align string) string {
	if text == "" {
		return "<td></td>" // an empty element inside would void the whole label
	}
	lines := wrap(printable(shorten(text)))
	var width float64
	for i, line := range lines {
		width = max(width, ems(line)*f.size)
		// Graphviz reads \N and the like even in HTML labels.
		lines[i] = html.EscapeString(strings.ReplaceAll(line, `\`, `\\`))
	}
	body := strings.Join(lines, "<br/>")
	if f.tag != "" {
		body = fmt.Sprintf("<%s>%s</%[1]s>", f.tag, body)
	}
	return fmt.Sprintf(`<td align="%s" balign="%[1]s" valign="top" width="%.0f"><font point-size="%g" color="%s">%s</font></td>`,
		align, width+2, f.size, f.color, body)
}

// shorten drops the middle of a long text, since names often differ at the end.
func shorten(text string) string {
	r := []rune(text)
	if len(r) <= maxRunes {
		return text
	}
	return string(r[:maxRunes/2]) + "…" + string(r[len(r)-maxRunes/2+1:])
}

// printable spells out the characters that show nothing or would void the
// label, and replaces invalid UTF-8. The joiners stay, as some scripts need them.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// wrap breaks text into lines, after a space or a separator where it can.
func wrap(text string) []string {
	var lines []string
	start := 0
	for i, r := range text {
		if unicode.IsMark(r) || ems(text[start:i]+string(r)) <= lineEms {
			continue
		}
		end := i
		if gap := strings.LastIndexAny(text[start:i], " _-/"); gap > (i-start)/2 {
			end = start + gap + 1
		}
		lines, start = append(lines, text[start:end]), end
	}
	return append(lines, text[start:])
}

// ems estimates the width of text generously. Graphviz measures only ASCII in
// Helvetica, and the viewer may have a wider font.
func ems(text string) float64 {
	var sum float64
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Mn, r):
		case strings.ContainsRune(" .,:;'!|()[]/\\-fijlrtI", r):
			sum += 0.36
		case strings.ContainsRune("mwMW@%", r), r >= 0x900, r >= 0x400 && unicode.IsUpper(r):
			sum += 1.05
		case unicode.IsUpper(r), r >= 0x400:
			sum += 0.8
		default:
			sum += 0.62
		}
	}
	return sum
}
