package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/echodag/echodag/internal/reals"
)

// A Range is the values that one setting may take: its Choices or, if there are
// none, the numbers from Low to High.
type Range struct {
	// Path leads to the setting in the graph file: "washout", "h.leak",
	// "h.topology.p", "feedback.0.delay". A pattern in place of a node's name,
	// as in "layer*.leak", gives the nodes that match it one value.
	Path string `json:"path"`

	Low     float64 `json:"low,omitzero"`
	High    float64 `json:"high,omitzero"`
	Log     bool    `json:"log,omitzero"` // every decade is as likely as any other
	Integer bool    `json:"integer,omitzero"`

	Choices []json.RawMessage `json:"choices,omitzero"` // as a graph file spells them
}

// ParseRange reads a range as the command line spells it:
//
//	h.leak=0.1:1             real numbers
//	y.alpha=1e-12:1:log      on a log scale
//	h.units=100:800:int      whole numbers; also :log:int
//	h.activation=tanh,relu   choices
//	h.topology=[{…},{…}]     choices, as a JSON list
func ParseRange(text string) (Range, error) {
	path, values, _ := strings.Cut(text, "=")
	r := Range{Path: strings.TrimSpace(path)}
	err := r.parse(strings.TrimSpace(values))
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return Range{}, fmt.Errorf("range %q: %w", text, err)
	}
	return r, nil
}

var errSpelling = errors.New("write PATH=LOW:HIGH, then :log or :int if you want them, or PATH=A,B,C")

func (r *Range) parse(values string) error {
	words := strings.Split(values, ":")
	switch {
	case strings.HasPrefix(values, "["):
		return json.Unmarshal([]byte(values), &r.Choices)
	case len(words) == 1:
		return r.parseChoices(values)
	}
	var errLow, errHigh error
	r.Low, errLow = strconv.ParseFloat(words[0], 64)
	r.High, errHigh = strconv.ParseFloat(words[1], 64)
	if errLow != nil || errHigh != nil {
		return errSpelling
	}
	for _, word := range words[2:] {
		switch word {
		case "log":
			r.Log = true
		case "int":
			r.Integer = true
		default:
			return errSpelling
		}
	}
	return nil
}

// parseChoices takes a word that is neither JSON nor a number for a string.
func (r *Range) parseChoices(values string) error {
	for word := range strings.SplitSeq(values, ",") {
		if word = strings.TrimSpace(word); word == "" {
			return errSpelling
		}
		choice := []byte(word)
		if !json.Valid(choice) {
			choice, _ = json.Marshal(word)
			if v, err := strconv.ParseFloat(word, 64); err == nil && reals.Finite(v) {
				choice = number(v)
			}
		}
		r.Choices = append(r.Choices, choice)
	}
	return nil
}

func (r Range) check() error {
	const exact = 1 << 52
	switch {
	case r.Path == "":
		return errors.New("it has no path")
	case r.Choices != nil && (r.Low != 0 || r.High != 0 || r.Log || r.Integer):
		return errors.New("it has both choices and bounds")
	case r.Choices != nil && len(r.Choices) == 0:
		return errors.New("its list of choices is empty")
	case r.Choices != nil:
		_, err := json.Marshal(r.Choices)
		return err
	case !reals.Finite(r.High-r.Low) || r.Low >= r.High:
		return fmt.Errorf("it needs finite bounds with the lower first, not %v and %v", r.Low, r.High)
	case r.Log && r.Low <= 0:
		return fmt.Errorf("a log scale needs bounds above 0, not %v", r.Low)
	case r.Integer && (r.Low != math.Round(r.Low) || r.High != math.Round(r.High) || max(-r.Low, r.High) > exact):
		return fmt.Errorf("its bounds must be whole numbers of at most 2^52, not %v and %v", r.Low, r.High)
	}
	return nil
}

// exactlyAt returns the value at the place u, from 0 to 1.
func (r Range) exactlyAt(u float64) json.RawMessage {
	if n := len(r.Choices); n > 0 {
		return r.Choices[min(int(u*float64(n)), n-1)]
	}
	if !r.Integer {
		return number(r.between(r.Low, r.High, u))
	}
	// The ends get as much room as the numbers between.
	return strconv.AppendInt(nil, int64(r.clamp(math.Round(r.between(r.Low-0.5, r.High+0.5, u)))), 10)
}

// at is exactlyAt with a real number rounded to digits that a person can read,
// but that tell about a thousandth of the range apart.
func (r Range) at(u float64) json.RawMessage {
	if r.Choices != nil || r.Integer {
		return r.exactlyAt(u)
	}
	digits := 4 + int(math.Round(math.Log10(max(-r.Low, r.High)/(r.High-r.Low))))
	v, _ := strconv.ParseFloat(strconv.FormatFloat(r.between(r.Low, r.High, u), 'g', digits, 64), 64)
	return number(r.clamp(v))
}

func (r Range) between(low, high, u float64) float64 {
	if r.Log {
		return math.Exp(math.Log(low) + u*(math.Log(high)-math.Log(low)))
	}
	return low + u*(high-low)
}

func (r Range) clamp(v float64) float64 { return min(max(v, r.Low), r.High) }

// grid returns the choices, or values from end to end: one a decade on a log
// scale but from 5 to 33 in all, and 11 on a linear one.
func (r Range) grid() []json.RawMessage {
	if r.Choices != nil {
		return r.Choices
	}
	steps := 10.0
	if r.Log {
		steps = min(max(math.Round(math.Log10(r.High)-math.Log10(r.Low)), 4), 32)
	}
	var values []json.RawMessage
	for i := 0.0; i <= steps; i++ {
		values = append(values, r.at(i/steps))
	}
	return values
}

func number(v float64) json.RawMessage { return strconv.AppendFloat(nil, v, 'g', -1, 64) }
