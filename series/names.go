package series

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// choose returns the indices of the columns that the settings ask for, or nil
// if they ask for none. names is nil for a file without names.
func (s *settings) choose(names []string, width int) ([]int, error) {
	wanted := s.columns
	if len(wanted) == 0 && names != nil {
		wanted = s.expected
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	return find(wanted, names, width)
}

// chooseOrAll is choose for a file without names, with all columns by default.
func (s *settings) chooseOrAll(width int) ([]int, error) {
	used, err := s.choose(nil, width)
	if err != nil {
		return nil, err
	}
	for j := 0; len(s.columns) == 0 && j < width; j++ {
		used = append(used, j)
	}
	last, err := find(s.last, nil, width)
	if err != nil {
		return nil, err
	}
	return endWith(used, last)
}

// endWith moves or adds columns to the end of those that are used.
func endWith(used, last []int) ([]int, error) {
	used = slices.DeleteFunc(used, func(j int) bool { return slices.Contains(last, j) })
	if len(used) == 0 && len(last) > 0 {
		return nil, errors.New("no column of numbers is left beside the known ones")
	}
	return append(used, last...), nil
}

// find returns the index of each wanted column.
func find(wanted, names []string, width int) ([]int, error) {
	exact, loose := map[string][]int{}, map[string][]int{}
	for j, name := range names {
		exact[name] = append(exact[name], j)
		loose[fold(name)] = append(loose[fold(name)], j)
	}
	found := make([]int, len(wanted))
	taken := make([]bool, width)
	for i, name := range wanted {
		matches := exact[strings.TrimSpace(name)]
		if matches == nil {
			matches = loose[fold(name)]
		}
		if n, err := strconv.Atoi(fold(name)); names == nil && err == nil && 1 <= n && n <= width {
			matches = []int{n - 1}
		}
		switch {
		case matches == nil && names == nil:
			return nil, fmt.Errorf("no column %q: the file has no names, so use numbers from 1 to %d", name, width)
		case matches == nil:
			return nil, fmt.Errorf("no column %q: the file has %s", name, list(names))
		case len(matches) > 1:
			return nil, fmt.Errorf("the name %q fits both column %d and column %d: rename one", name, matches[0]+1, matches[1]+1)
		case taken[matches[0]]:
			return nil, fmt.Errorf("column %q is chosen twice", name)
		}
		found[i], taken[matches[0]] = matches[0], true
	}
	return found, nil
}

// fold drops the differences of case and spacing between names.
func fold(name string) string {
	return cases.Fold().String(norm.NFC.String(strings.Join(strings.Fields(name), " ")))
}

// escape puts an apostrophe before a name that a spreadsheet would run as a
// formula, or that would read back as something other than a name.
func escape(name string) string {
	if needsEscape(name) {
		return "'" + name
	}
	return name
}

// unescape undoes escape.
func unescape(name string) string {
	if needsEscape(name) {
		return strings.TrimPrefix(name, "'")
	}
	return name
}

func needsEscape(name string) bool {
	bare := strings.TrimSpace(strings.TrimLeft(name, "'"))
	return formula(bare) || strings.HasPrefix(bare, "#") || bare != "" && kindOf(bare) != word
}

func formula(cell string) bool {
	return strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0
}
