package series

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"
)

var (
	idName    = regexp.MustCompile(`^((seq|sequence|series|case|instance|sample|unique|item)[ _.-]?id|id|seq|sequence|series|case|instance)$`)
	labelName = regexp.MustCompile(`^(label|class|class[ _.-]?(label|val)|target|category)$`)
)

// Sequences is a set of series of any lengths, each of which may have a label.
type Sequences struct {
	// Names has one name per column of the values, or is nil if there are none.
	Names []string

	// Values has the sequences in the order in which the file first shows them.
	// Each is a *mat.Dense with one row per sample, oldest first.
	Values []mat.Matrix

	// IDs names each sequence. In a .ts file they count from 1.
	IDs []string

	// Labels has the label of each sequence as the file spells it, or "" for one
	// that has none. It is nil if no sequence has one.
	Labels []string

	// Missing counts the NaN in Values.
	Missing Missing

	// Notes tells the user what reading left out, turned round or assumed.
	Notes []Message
}

// ReadSequences reads a .ts file of the UEA and sktime archives, or a long CSV
// file, told apart by content. The latter has a row for each sample, an
// [IDColumn], and optionally a [LabelColumn] and a [TimeColumn]; all else is as
// for [Read], except that [RegularTimes] has no effect.
func ReadSequences(r io.Reader, opts ...Option) (*Sequences, error) {
	return read(r, opts, decodeSequences)
}

// ReadSequencesFile is [ReadSequences] for the file at path, which its errors name.
func ReadSequencesFile(path string, opts ...Option) (*Sequences, error) {
	return readFile(path, opts, decodeSequences)
}

func decodeSequences(data []byte, set settings) (*Sequences, error) {
	if bytes.HasPrefix(data, npy.Magic[:]) {
		return nil, errors.New("an NPY file has no ids or labels: save the sequences as CSV or .ts")
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	decode := readLong
	if isTS(text) {
		decode = readTS
	}
	q, err := decode(text, set)
	if err == nil && !slices.ContainsFunc(q.Labels, func(label string) bool { return label != "" && label != "?" }) {
		q.Labels = nil
	}
	return q, err
}

func readLong(text string, set settings) (*Sequences, error) {
	s, err := newSheet(text, set)
	if err != nil {
		return nil, err
	}
	id, label, err := s.findRoles()
	if err != nil {
		return nil, err
	}
	used, err := s.choose(s.names, len(s.cols))
	if err != nil {
		return nil, err
	}
	if slices.Contains(used, id) || slices.Contains(used, label) {
		return nil, say("the id and the label cannot also be values").advise(otherColumns).err()
	}
	q := &Sequences{}
	groups, err := s.group(q, id, label)
	if err != nil {
		return nil, err
	}
	timeCols, err := s.order(groups, append([]int{id, label}, used...))
	if err != nil {
		return nil, err
	}
	var values *mat.Dense
	if q.Names, values, err = s.values(used, append(timeCols, id, label)); err != nil {
		return nil, err
	}
	q.Missing.Values, q.Notes = countNaN(values), s.notes
	for _, g := range groups {
		m := mat.NewDense(len(g), values.RawMatrix().Cols, nil)
		for k, i := range g {
			m.SetRow(k, values.RawRowView(i))
		}
		q.Values = append(q.Values, m)
	}
	return q, nil
}

// findRoles returns the columns of the ids and the labels; the latter may be -1.
func (s *sheet) findRoles() (id, label int, err error) {
	if id, err = s.findRole(s.idColumn, idName, FlagID); err != nil {
		return 0, 0, err
	}
	if id < 0 {
		return 0, 0, say("no column says which sequence a row belongs to").advise(`call one "id"`, "name it with --id").err()
	}
	label, err = s.findRole(s.labelColumn, labelName, FlagLabel)
	if label < 0 && s.labelColumn != "" && err == nil {
		s.notef("there is no column %s, so the sequences have no labels", quote(s.labelColumn))
	}
	return id, label, err
}

// findRole returns the column of the given name, or else the one whose name fits
// the pattern, or -1.
func (s *sheet) findRole(name string, pattern *regexp.Regexp, flag Flag) (int, error) {
	if name != "" {
		found, err := find([]string{name}, s.names, len(s.cols))
		if err == nil {
			return found[0], nil
		}
		// One name must serve a training file and a test file that lacks the column.
		if flag == FlagLabel && !slices.ContainsFunc(s.names, func(n string) bool { return fold(n) == fold(name) }) {
			err = nil
		}
		return -1, err
	}
	found := -1
	for j, name := range s.names {
		if !pattern.MatchString(fold(name)) {
			continue
		}
		if found >= 0 {
			return 0, say("%s and %s could both be the %s", s.describe(found), s.describe(j), flag[2:]).
				advise("rename one", "choose with "+string(flag)).err()
		}
		found = j
	}
	return found, nil
}

// group returns the indices of each sequence's rows, and gives q the ids and labels.
func (s *sheet) group(q *Sequences, id, label int) (groups [][]int, err error) {
	index := map[string]int{}
	for i, r := range s.rows {
		if r.cell(id) == "" {
			return nil, s.cellError(i, id, say("the id is missing"))
		}
		k, seen := index[r.cell(id)]
		if !seen {
			k, index[r.cell(id)] = len(groups), len(groups)
			groups, q.IDs, q.Labels = append(groups, nil), append(q.IDs, r.cell(id)), append(q.Labels, "")
		}
		groups[k] = append(groups[k], i)
		if label < 0 || r.cell(label) == "" {
			continue
		}
		if q.Labels[k] != "" && q.Labels[k] != r.cell(label) {
			return nil, s.cellError(i, label, say("sequence %s has both the labels %s and %s",
				quote(q.IDs[k]), quote(q.Labels[k]), quote(r.cell(label))).advise("give each sequence an id of its own"))
		}
		q.Labels[k] = r.cell(label)
	}
	return groups, nil
}

// order finds the columns, other than those taken, that give the time within
// each sequence, and turns round the sequences that have the newest row first.
func (s *sheet) order(groups [][]int, taken []int) ([]int, error) {
	candidates, err := s.timeCandidates()
	if err != nil || s.noTime {
		return nil, err
	}
	parts := make([]sheet, len(groups))
	for k, g := range groups {
		parts[k] = sheet{settings: s.settings, names: s.names, cols: s.cols}
		for _, i := range g {
			parts[k].rows = append(parts[k].rows, s.rows[i])
		}
	}
	// A column that counts in every sequence is their time, whatever its name.
	for j := 0; j < len(s.cols) && len(s.rows) >= 3*len(groups) && s.timeColumn == ""; j++ {
		if !slices.ContainsFunc(parts, func(p sheet) bool { return !countsFromStart(p.rows, j) }) {
			candidates = append(candidates, j)
		}
	}
	for _, j := range candidates {
		if slices.Contains(taken, j) {
			continue
		}
		cols, reversed, err := readTimes(parts, j)
		if err != nil && (s.timeColumn != "" || s.isDated(j)) {
			return nil, err
		}
		if err != nil {
			continue
		}
		for _, k := range reversed {
			slices.Reverse(groups[k])
		}
		s.noteTime(j)
		if reversed != nil {
			s.notef("turned %d of the sequences round, since their newest row came first", len(reversed))
		}
		return cols, nil
	}
	return nil, nil
}

// readTimes reads column j as the time of each part. It returns the columns that
// it took, and the parts that run backwards.
func readTimes(parts []sheet, j int) (cols, reversed []int, err error) {
	for k := range parts {
		p := &parts[k]
		t, took, f := p.readTime(j)
		if f != nil {
			return nil, nil, p.cellError(f.index, j, f.cause)
		}
		if i := t.firstRepeat(); i > 0 {
			return nil, nil, say("the time %s repeats within a sequence", quote(t.Labels[i])).
				at(t.lines[i], p.describe(j)).advise("give each sequence an id of its own").advise(timeAdvice...).err()
		}
		if len(took) > len(cols) {
			cols = took
		}
		if t.reversed {
			reversed = append(reversed, k)
		}
	}
	return cols, reversed, nil
}
