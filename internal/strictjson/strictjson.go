// Package strictjson reads JSON in which nothing may be ignored, and objects
// whose "kind" key chooses their Go type.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// Clean returns a document with each 500.0 as 500, which a whole-number setting
// accepts. It reports, with its line, a syntax error or what encoding/json
// would pass over in silence: a repeated key or a null.
func Clean(data []byte) ([]byte, error) {
	clean := bytes.Clone(data)
	offset, err := int64(0), json.Unmarshal(data, new(json.RawMessage))
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		offset = syntax.Offset
	} else if err == nil {
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		err = walk(dec, clean)
		offset = dec.InputOffset()
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:offset], []byte("\n")), err)
	}
	return clean, nil
}

// walk reads one value of a document whose syntax and depth are known to be
// good, and blanks fractions of zero in its copy.
func walk(dec *json.Decoder, clean []byte) error {
	token, err := dec.Token()
	if number, ok := token.(json.Number); ok {
		if whole, ok := strings.CutSuffix(strings.TrimRight(string(number), "0"), "."); ok {
			n := len(number) - len(whole)
			copy(clean[int(dec.InputOffset())-n:], strings.Repeat(" ", n))
		}
	}
	switch {
	case err != nil:
		return err
	case token == nil:
		return errors.New("null is not a value here; leave a key out to get its default")
	case token != json.Delim('{') && token != json.Delim('['):
		return nil
	}
	seen := map[string]bool{}
	for dec.More() {
		if token == json.Delim('{') {
			key, err := dec.Token()
			if err != nil {
				return err
			}
			name := strings.ToLower(fmt.Sprint(key)) // encoding/json ignores case
			if seen[name] {
				return fmt.Errorf("the key %q is given twice", key)
			}
			seen[name] = true
		}
		if err := walk(dec, clean); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

// Unmarshal is [json.Unmarshal], but an unknown key is an error, and errors
// speak of keys, not of Go types.
func Unmarshal(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err := dec.Decode(v)
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		key := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		if key != "" {
			key = fmt.Sprintf("%q: ", key)
		}
		return fmt.Errorf("%sfound %s where %s belongs", key, mismatch.Value, noun(mismatch.Type))
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("unknown key %s", key)
	}
	return err
}

func noun(t reflect.Type) string {
	switch v := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(textType), t.Kind() == reflect.String:
		return "a string"
	case v.CanInt(), v.CanUint():
		return "a whole number"
	case v.CanFloat():
		return "a finite number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return "an object"
}

var textType = reflect.TypeFor[interface{ UnmarshalText([]byte) error }]()
