package topology

import (
	"encoding/json"
	"testing"
)

func TestHugeGraphLeavesItsLinksOutOfAFile(t *testing.T) {
	ends := make([]int32, maxWritten+1)
	text, err := json.Marshal(Topology{pattern: network{Nodes: 1, From: ends, To: ends}})
	if want := `{"kind":"graph","nodes":1,"omitted_links":2000001}`; err != nil || string(text) != want {
		t.Errorf("got %.80s, %v; want %s", text, err, want)
	}
}
