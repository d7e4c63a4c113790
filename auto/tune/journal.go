package tune

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// A journal is a file of JSON lines: one that names the study, and then one for
// each finished trial. Lines are only ever appended, and a line counts once its
// newline is there, so a kill can tear no more than the last, which is dropped.
// A nil journal keeps nothing.
type journal struct{ file *os.File }

const journalStart = `{"echodag_journal":1,"study":`

// openJournal returns the trials so far, by number. It changes no file but the
// study's own.
func openJournal(path, study string) (*journal, map[int]Trial, error) {
	if path == "" {
		return nil, nil, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, nil, err
	}
	j := &journal{file}
	trials, err := j.read(fmt.Appendf(nil, "%s%q}\n", journalStart, study))
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("journal %s: %w", path, err), j.close())
	}
	return j, trials, nil
}

func (j *journal) read(header []byte) (map[int]Trial, error) {
	if info, err := j.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New("it is not a plain file"), err)
	}
	start, err := io.ReadAll(io.LimitReader(j.file, int64(len(header))))
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(header, start):
		if len(start) < len(header) {
			return nil, j.write(header[len(start):])
		}
	case bytes.HasPrefix(start, []byte(journalStart)):
		return nil, errors.New("it belongs to another study: only the number of trials may change; name another file")
	default:
		return nil, errors.New("the file exists, and is not a journal")
	}
	content, err := io.ReadAll(j.file)
	if err != nil {
		return nil, err
	}
	whole := content[:bytes.LastIndexByte(content, '\n')+1]
	trials, n := map[int]Trial{}, 1
	for line := range bytes.Lines(whole) {
		var t Trial
		if n++; json.Unmarshal(line, &t) != nil || t.Settings == nil {
			return nil, fmt.Errorf("line %d is damaged; delete that line, and its trial runs again", n)
		}
		trials[t.Number] = t
	}
	if len(whole) < len(content) { // by name, since Windows truncates no file that is open for appending
		return trials, os.Truncate(j.file.Name(), int64(len(header)+len(whole)))
	}
	return trials, nil
}

func (j *journal) add(t Trial) error {
	if j == nil {
		return nil
	}
	line, err := t.MarshalJSON()
	if err != nil {
		return err
	}
	return j.write(append(line, '\n'))
}

func (j *journal) write(text []byte) error {
	if _, err := j.file.Write(text); err != nil {
		return err
	}
	return j.file.Sync()
}

func (j *journal) close() error {
	if j == nil {
		return nil
	}
	return j.file.Close()
}
