package series

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// A tsFile is a .ts file being read. Below a header of @ lines, each line is a
// sequence: its channels and then its label, parted by colons. Commas part the
// samples of a channel.
type tsFile struct {
	settings
	Sequences
	channels int // 0 until known
	labelled bool
	classes  map[string]bool // folded; empty if the header lists none
	padded   int             // how many sequences ended in missing samples
}

func isTSComment(line string) bool { return line == "" || line[0] == '#' || line[0] == '%' }

// isTS reports whether the text starts with @ lines, one of which is @data.
func isTS(text string) bool {
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case strings.EqualFold(line, "@data"):
			return true
		case !isTSComment(line) && line[0] != '@':
			return false
		}
	}
	return false
}

func readTS(text string, set settings) (*Sequences, error) {
	f := &tsFile{settings: set, classes: map[string]bool{}}
	parse, number := f.readTag, 0
	for line := range strings.Lines(text) {
		number++
		switch line = strings.TrimSpace(line); {
		case isTSComment(line):
		case strings.EqualFold(line, "@data"):
			parse = f.readCase
		default:
			if err := parse(number, line); err != nil {
				return nil, err
			}
		}
	}
	if f.Values == nil {
		return nil, errors.New("the file has no sequences below @data")
	}
	if f.padded > 0 {
		f.Notes = append(f.Notes, say("took the missing samples that end %d of the sequences for padding, and left them out", f.padded))
	}
	return &f.Sequences, nil
}

func (f *tsFile) readTag(number int, line string) error {
	tag, rest, _ := strings.Cut(fold(line), " ")
	value, rest, _ := strings.Cut(rest, " ")
	switch tag {
	case "@timestamps":
		if value == "true" {
			return fmt.Errorf("row %d: samples with time stamps are not read: save them as a long CSV file", number)
		}
	case "@attribute":
		return fmt.Errorf("row %d: this is an ARFF or .tsf file: use the .ts form of the data", number)
	case "@univariate":
		if value == "true" {
			f.channels = 1
		}
	case "@dimensions", "@dimension":
		if f.channels, _ = strconv.Atoi(value); f.channels < 1 {
			return fmt.Errorf("row %d: the number of dimensions must be at least 1, not %s", number, quote(value))
		}
	case "@classlabel", "@targetlabel":
		f.labelled = f.labelled || value == "true"
		for class := range strings.FieldsSeq(rest) {
			f.classes[class] = true
		}
	}
	return nil
}

func (f *tsFile) readCase(number int, line string) error {
	fields, label := strings.Split(line, ":"), ""
	// A test file may keep the header but not the labels.
	last := len(fields) - 1
	if f.labelled && last > 0 && len(fields) != f.channels && !strings.Contains(fields[last], ",") || last > 0 && fields[last] == "" {
		fields, label = fields[:last], strings.TrimSpace(fields[last])
	}
	if label != "" && label != "?" && len(f.classes) > 0 && !f.classes[fold(label)] {
		return fmt.Errorf("row %d: the label %s is not among those of @classLabel", number, quote(label))
	}
	if f.channels == 0 {
		f.channels = len(fields)
	}
	if len(fields) != f.channels {
		return fmt.Errorf("row %d: the sequence has %d dimensions instead of %d", number, len(fields), f.channels)
	}
	values, err := f.readChannels(number, fields)
	if err != nil {
		return err
	}
	f.Missing.Values += countNaN(values)
	f.Values, f.Labels = append(f.Values, values), append(f.Labels, label)
	f.IDs = append(f.IDs, strconv.Itoa(len(f.Values)))
	return nil
}

func (f *tsFile) readChannels(number int, fields []string) (*mat.Dense, error) {
	channels := make([][]string, len(fields))
	length := 0 // without the padding
	for j, field := range fields {
		channels[j] = strings.Split(field, ",")
		if len(channels[j]) != len(channels[0]) {
			return nil, fmt.Errorf("row %d: dimension %d has %d samples but the first has %d", number, j+1, len(channels[j]), len(channels[0]))
		}
		for i, cell := range channels[j] {
			if channels[j][i] = strings.TrimSpace(cell); !isMissing(channels[j][i]) || isInfinity(channels[j][i]) {
				length = max(length, i+1)
			}
		}
	}
	if length == 0 {
		return nil, fmt.Errorf("row %d: the sequence has no values", number)
	}
	if length < len(channels[0]) {
		f.padded++
	}
	used, err := f.chooseOrAll(len(channels))
	if err != nil {
		return nil, err
	}
	values := mat.NewDense(length, len(used), nil)
	for k, j := range used {
		for i, cell := range channels[j][:length] {
			v, why := f.value(cell, Point)
			if why != nil {
				return nil, why.at(number, fmt.Sprintf("dimension %d, sample %d", j+1, i+1)).err()
			}
			values.Set(i, k, v)
		}
	}
	return values, nil
}
