package tune

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Settings are values, as a graph file spells them, by their [Range.Path].
type Settings map[string]json.RawMessage

// String returns "PATH=VALUE PATH=VALUE …", in the order of the paths.
func (s Settings) String() string {
	var pairs []string
	for _, path := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, path+"="+s.text(path))
	}
	return strings.Join(pairs, " ")
}

// text returns a value in one spelling, and a string without its quotes.
func (s Settings) text(path string) string {
	var word string
	if json.Unmarshal(s[path], &word) == nil {
		return word
	}
	compact, _ := json.Marshal(s[path])
	return string(compact)
}

// with returns a copy of s, overwritten by more.
func (s Settings) with(more Settings) Settings {
	all := Settings{}
	maps.Copy(all, s)
	maps.Copy(all, more)
	return all
}

// An object is decoded JSON. Its numbers keep their digits.
type object = map[string]any

func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}

// apply returns a graph file, as a graph writes it, with the settings in it.
func (s Settings) apply(file []byte) ([]byte, error) {
	var root object
	if err := decode(file, &root); err != nil {
		return nil, err
	}
	// An object, and then its kind, comes before what it holds.
	depth := func(path string) int { return 2*strings.Count(path, ".") - strings.Count(path+".", ".kind.") }
	order := func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) }
	for _, path := range slices.SortedFunc(maps.Keys(s), order) {
		owners, keys, err := find(root, path)
		for i := 0; i < len(owners) && err == nil; i++ {
			var value any
			if err = decode(s[path], &value); err == nil {
				_, err = put(owners[i], strings.Split(keys, "."), value)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("no setting is at %q: %w", path, err)
		}
	}
	return json.Marshal(root)
}

// graphKeys are the settings that belong to no node.
var graphKeys = []string{"washout", "scaling", "seed", "feedback"}

// find returns the nodes, or the graph, that a path starts at, and the rest of
// the path. A node's name may have dots, so the longest that fits wins.
func find(root object, full string) (owners []object, keys string, err error) {
	nodes, _ := root["nodes"].([]any)
	first, rest, dotted := strings.Cut(full, ".")
	var names []string
	var named object
	for _, n := range nodes {
		n := n.(object)
		name, _ := n["name"].(string)
		names = append(names, name)
		if after, ok := strings.CutPrefix(full, name+"."); ok && (named == nil || len(after) < len(keys)) {
			named, keys = n, after
		}
		if matches, _ := path.Match(first, name); matches && dotted {
			owners = append(owners, n)
		}
	}
	switch {
	case named != nil:
		return []object{named}, keys, nil
	case owners != nil:
		return owners, rest, nil
	case slices.Contains(graphKeys, first):
		return []object{root}, full, nil
	}
	return nil, "", fmt.Errorf("a path is one of %q, or NODE.KEY for one of the nodes %q", graphKeys, names)
}

// sharedKeys outlast a change of kind. The other settings were the old kind's own.
var sharedKeys = []string{"name", "in", "units", "width", "seed", "scaling"}

// put returns the tree with a value at the end of the keys.
func put(tree any, keys []string, value any) (_ any, err error) {
	if len(keys) == 0 {
		return value, nil
	}
	switch key := keys[0]; t := tree.(type) {
	case object:
		if kind, ok := value.(string); ok && key == "kind" && t[key] != kind {
			maps.DeleteFunc(t, func(key string, _ any) bool { return !slices.Contains(sharedKeys, key) })
		}
		t[key], err = put(t[key], keys[1:], value)
	case []any:
		i, bad := strconv.Atoi(key)
		if bad != nil || i < 0 || i >= len(t) {
			return nil, fmt.Errorf("%q is no place in a list of %d, counted from 0", key, len(t))
		}
		t[i], err = put(t[i], keys[1:], value)
	case nil:
		return nil, fmt.Errorf("the graph file has no object to hold %q", key)
	default:
		return nil, fmt.Errorf("the value %v has no part %q", t, key)
	}
	return tree, err
}
