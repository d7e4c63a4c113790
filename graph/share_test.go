package graph_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/graph"
)

func TestSharingInAFile(t *testing.T) {
	read := func(sharers string) (*graph.Graph, error) {
		return graph.Decode(strings.NewReader(fmt.Sprintf(`{"inputs": [{"name": "u", "width": 1}, {"name": "wide", "width": 2}],
			"nodes": [%s, {"name": "h", "kind": "esn", "in": ["u"], "units": 3, "seed": 1}], "outputs": ["h"]}`, sharers)), echodag.Kinds())
	}
	g, err := read(`{"name": "b", "share": "a", "in": ["u"]}, {"name": "a", "share": "h", "in": ["u"]}`)
	if err != nil {
		t.Fatal(err)
	}
	file, err := g.MarshalJSON()
	if want := `{"name":"b","share":"h","in":["u"]}`; err != nil || !bytes.Contains(file, []byte(want)) {
		t.Errorf("the file %s lacks %s; the error is %v", file, want, err)
	}
	if nodes := g.Nodes(); g.SeedOf(nodes[0]) == g.SeedOf(nodes[2]) {
		t.Error("a sharer has the noise of its owner")
	}
	for sharers, want := range map[string]string{
		`{"name": "a", "share": "h", "in": ["wide"]}`:                                        `node "a": its sources have the widths [2], but those of "h", with which it shares, have [1]`,
		`{"name": "a", "share": "u", "in": ["u"]}`:                                           `no node named "u" to share with`,
		`{"name": "a", "share": "a", "in": ["u"]}`:                                           `node "a" cannot share with "a"`,
		`{"name": "a", "share": "b", "in": ["u"]}, {"name": "b", "share": "a", "in": ["u"]}`: `node "b" cannot share with "a"`,
		`{"name": "a", "share": "h", "in": ["a"]}`:                                           "form a cycle",
		`{"name": "a", "share": "h", "in": ["u", "u"]}`:                                      "the widths [1 1]",
		`{"name": "a", "share": "nobody", "in": ["u"]}`:                                      `no node named "nobody"`,
		`{"name": "a", "share": 1, "in": ["u"]}`:                                             `node "a": `,
		`{"name": "a", "share": "h", "kind": "esn", "in": ["u"]}`:                            `it takes its kind and settings from "h"`,
		`{"name": "a", "share": "h", "in": ["u"], "leak": 0.5}`:                              `node "a": it takes its kind and settings from "h"`,
	} {
		if _, err := read(sharers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
}
