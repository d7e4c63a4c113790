package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/node"
)

// An overview is what inspect tells of a forecaster or a classifier.
type overview struct {
	Fitted     bool                   `json:"fitted"`
	Forecaster *auto.Report           `json:"forecaster,omitempty"`
	Classifier *auto.ClassifierReport `json:"classifier,omitempty"`
	Reports    map[string]node.Report `json:"reports"` // by the names that draw shows

	models map[string]*compile.Model // by a heading
}

func overviewOf(s saved) overview {
	o := overview{Fitted: true, Reports: map[string]node.Report{}, models: map[string]*compile.Model{}}
	if s.classifier != nil {
		o.Classifier, o.models["Classifier"] = new(s.classifier.Report()), s.classifier.Model()
		for _, v := range o.Classifier.Views {
			o.Reports[v.Name+" readout"] = v.Fit
		}
		return o
	}
	o.Forecaster, o.models = new(s.forecaster.Report()), s.forecaster.Models()
	for i, m := range o.Forecaster.Members {
		if model := o.models[m.Name]; model != nil {
			for name, r := range model.Reports() {
				o.Reports[fmt.Sprint(i+1, " ", name)] = r
			}
		}
	}
	return o
}

func (o overview) lowered() (all string, err error) {
	for _, name := range slices.Sorted(maps.Keys(o.models)) {
		text, err := lowered(nil, o.models[name])
		if err != nil {
			return "", err
		}
		all += name + "\n\n" + text + "\n"
	}
	return all, nil
}

func (o overview) text() string {
	if r := o.Classifier; r != nil {
		var classes [][]string
		for i, class := range r.Classes {
			classes = append(classes, []string{class, strconv.Itoa(r.Counts[i])})
		}
		return fmt.Sprintf("Classifier of sequences with %s%s\n\n%v\n", plural(r.Channels, "column"), listed(": ", r.Columns), r) +
			tabulate([]string{"CLASS", "SEQUENCES"}, classes)
	}
	r := o.Forecaster
	text := fmt.Sprintf("Automatic forecaster%s%s, fitted to %s for a horizon of %d", listed(" of ", r.Columns), listed(", knowing ", r.Known), plural(r.Used, "row"), r.Horizon)
	if len(r.Seasons) > 0 {
		text += fmt.Sprintf(", with the seasons %v", r.Seasons)
	}
	return fmt.Sprintf("%s\n\n%v\n", text, r)
}

// listed returns any names after a prefix.
func listed(prefix string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return prefix + quoted(names)
}
