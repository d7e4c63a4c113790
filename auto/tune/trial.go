package tune

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// A Trial is one place in the space, and how it did.
type Trial struct {
	Number   int      `json:"number"`   // from 0
	Settings Settings `json:"settings"` // with the best α, once it has a finite score
	Score    float64  `json:"score"`    // the mean loss over the seeds; +Inf for a failure

	// Failure says why the trial has no score: its graph is not valid, its fit
	// failed, or a forecast diverged for every α.
	Failure string `json:"failure,omitempty"`
}

// compareTrials puts the better first, and of two that tie, the earlier.
func compareTrials(a, b Trial) int { return cmp.Or(cmp.Compare(a.Score, b.Score), a.Number-b.Number) }

type (
	plainTrial Trial

	// A trialFile can spell an infinite score.
	trialFile struct {
		*plainTrial
		Score *node.Measure `json:"score"`
	}
)

func (t *Trial) file() *trialFile { return &trialFile{(*plainTrial)(t), (*node.Measure)(&t.Score)} }

// MarshalJSON writes an infinite score as "+Inf".
func (t Trial) MarshalJSON() ([]byte, error) { return json.Marshal(t.file()) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (t *Trial) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, t.file()) }

// A Result is a finished study.
type Result struct {
	Graph    *graph.Graph // the study's, with the best settings; not fitted
	Best     Trial        // of least score; of several, the first
	Trials   []Trial      // by number
	Space    []Range      // what was searched
	Warnings []string
}

// WriteCSV writes the table of trials: the number, the score, a column for each
// range, and the failure. Text that a spreadsheet would take for a formula gets
// a leading apostrophe.
func (r *Result) WriteCSV(w io.Writer) error {
	header := []string{"trial", "score"}
	for _, searched := range r.Space {
		header = append(header, series.TextCell(searched.Path))
	}
	records := [][]string{append(header, "failure")}
	for _, t := range r.Trials {
		record := []string{strconv.Itoa(t.Number), strings.TrimPrefix(string(number(t.Score)), "+")}
		for _, searched := range r.Space {
			text := ""
			if t.Settings[searched.Path] != nil {
				text = series.TextCell(t.Settings.text(searched.Path))
			}
			record = append(record, text)
		}
		records = append(records, append(record, series.TextCell(t.Failure)))
	}
	return csv.NewWriter(w).WriteAll(records)
}
