package container

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func written(t *testing.T, c *File) *bytes.Buffer {
	t.Helper()
	var b bytes.Buffer
	if err := c.Write(&b); err != nil {
		t.Fatal(err)
	}
	return &b
}

func TestNestedFilesComeBackApart(t *testing.T) {
	outer := New()
	for i, prefix := range []string{"m1/", "m10/"} {
		inner := New()
		inner.Meta["name"] = prefix
		Put(inner, "w", []float64{float64(i)}, 1)
		outer.Nest(prefix, inner.Write)
	}
	outer, err := Read(written(t, outer))
	if err != nil {
		t.Fatal(err)
	}
	inner, err := Read(outer.Unnest("m1/"))
	if err != nil {
		t.Fatal(err)
	}
	if w := Take[float64](inner, "w", 1); inner.Meta["name"] != "m1/" || !slices.Equal(w, []float64{0}) || !slices.Equal(outer.Names(), []string{"m10/w"}) {
		t.Errorf("the inner file has %v and %v, and leaves %v", inner.Meta, w, outer.Names())
	}
}

func TestAFileOfAnotherContentIsNamed(t *testing.T) {
	for content, want := range map[Content]string{Classifier: "holds a classifier", "oracle": `holds a "oracle", which this version`} {
		c := New()
		c.Mark(content)
		if _, err := ReadAs(written(t, c), Model); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
