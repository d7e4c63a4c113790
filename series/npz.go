package series

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// maxUnpacked bounds what a small archive can make us allocate.
const maxUnpacked = 1 << 30

// readNPZ reads an archive's only array or the one named data, as an NPY file.
// Otherwise the arrays are columns, chosen by name.
func readNPZ(data []byte, s settings) (*Table, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var files []*zip.File
	var names []string
	for i := 0; err == nil && i < len(archive.File); i++ {
		if name, ok := strings.CutSuffix(archive.File[i].Name, ".npy"); ok {
			files, names = append(files, archive.File[i]), append(names, name)
		}
	}
	if files == nil {
		return nil, errors.New("this ZIP archive is damaged or has no NPY array: if it is an Excel workbook, save the table as CSV")
	}
	main := slices.Index(names, "data")
	if len(files) == 1 {
		main = 0
	}
	chosen, err := s.choose(names, len(names))
	switch {
	case chosen != nil:
		return readColumns(files, names, chosen, s)
	case main < 0 && err != nil:
		return nil, err
	case main < 0:
		return nil, say("the archive has the arrays %s", list(names)).
			advise("choose among them with --columns", `save the series under the name "data"`).err()
	}
	arrays, err := unpack(files, []int{main})
	if err != nil {
		return nil, err
	}
	t, err := arrayTable(arrays[0], s)
	if err == nil && len(files) > 1 {
		t.Notes = []Message{say(`read the array "data" of %s`, list(names)).advise("choose others with --columns")}
	}
	return t, err
}

// readColumns puts the chosen arrays side by side.
func readColumns(files []*zip.File, names []string, chosen []int, s settings) (*Table, error) {
	last, err := find(s.last, names, len(names))
	if err == nil {
		chosen, err = endWith(chosen, last)
	}
	if err != nil {
		return nil, err
	}
	arrays, err := unpack(files, chosen)
	if err != nil {
		return nil, err
	}
	rows, _ := arrays[0].Dims()
	var byColumn []float64
	var used []string
	for k, array := range arrays {
		r, cols := array.Dims()
		if used = append(used, names[chosen[k]]); r != rows {
			return nil, fmt.Errorf("the array %s has %d rows but %s has %d", quote(used[k]), r, quote(used[0]), rows)
		}
		for j := range cols {
			byColumn = append(byColumn, mat.Col(nil, j, array)...)
		}
	}
	if len(s.last) > 0 && len(byColumn) > len(used)*rows {
		return nil, errors.New("with known columns, each array must be a single column")
	}
	s.columns, s.last = nil, nil
	t, err := arrayTable(mat.NewDense(len(byColumn)/rows, rows, byColumn).T(), s)
	if err == nil && len(byColumn) == len(used)*rows {
		t.Names = used
	}
	return t, err
}

func unpack(files []*zip.File, chosen []int) ([]mat.Matrix, error) {
	var arrays []mat.Matrix
	var size uint64
	for _, i := range chosen {
		// Package zip refuses content that outgrows its stated size.
		if size += min(files[i].UncompressedSize64, maxUnpacked+1); size > maxUnpacked {
			return nil, fmt.Errorf("the arrays unpack to more than %d bytes: save the series as NPY", maxUnpacked)
		}
	}
	for _, i := range chosen {
		array, err := unpackArray(files[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(files[i].Name), err)
		}
		arrays = append(arrays, array)
	}
	return arrays, nil
}

func unpackArray(f *zip.File) (mat.Matrix, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err := errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return readArray(data)
}
