package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Named is a type that a "kind" key can choose.
type Named interface{ Name() string }

// MarshalKind returns one object with the keys of head, "kind", and the keys of v.
func MarshalKind(head any, v Named) ([]byte, error) {
	var members [][]byte
	for _, part := range []any{head, map[string]string{"kind": v.Name()}, v} {
		object, err := json.Marshal(part)
		if err != nil {
			return nil, err
		}
		if object[0] != '{' {
			return nil, fmt.Errorf("the settings of kind %q are not a JSON object", v.Name())
		}
		if len(object) > len("{}") {
			members = append(members, object[1:len(object)-1])
		}
	}
	object := slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
	if _, err := Clean(object); err != nil {
		return nil, fmt.Errorf("the settings of kind %q would not read back: %w", v.Name(), errors.Unwrap(err))
	}
	return object, nil
}

// UnmarshalKind is the inverse of MarshalKind. The keys named by the fields of
// the struct *head go there. The others overwrite a copy of the member of
// known that "kind" names, so known also holds the defaults.
func UnmarshalKind[T Named](data []byte, head any, known []T) (v T, err error) {
	var rest map[string]json.RawMessage
	if err := Unmarshal(data, &rest); err != nil {
		return v, err
	}
	take := func(key string, dst any) error {
		value, ok := rest[key]
		if !ok {
			return nil
		}
		delete(rest, key)
		if err := Unmarshal(value, dst); err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		return nil
	}
	for field, value := range reflect.ValueOf(head).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if err := take(key, value.Addr().Interface()); err != nil {
			return v, err
		}
	}
	var kind string
	if err := take("kind", &kind); err != nil {
		return v, err
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = k.Name()
	}
	i, err := Choose("kind", kind, names)
	if err != nil {
		return v, err
	}
	// The settings are copied through JSON, so that they share no slice or pointer with the defaults.
	fresh := reflect.New(reflect.TypeOf(known[i]))
	fresh.Elem().Set(reflect.ValueOf(known[i]))
	clearSettings(fresh.Elem())
	for _, layer := range []any{known[i], rest} {
		object, err := json.Marshal(layer)
		if err == nil {
			err = Unmarshal(object, fresh.Interface())
		}
		if err != nil {
			return v, fmt.Errorf("kind %q: %w", kind, err)
		}
	}
	return fresh.Elem().Interface().(T), nil
}

// clearSettings zeroes what JSON would set in v, and keeps its other fields.
func clearSettings(v reflect.Value) {
	if v.Kind() == reflect.Pointer && !v.IsNil() && v.CanSet() {
		original := v.Elem()
		v.Set(reflect.New(original.Type()))
		v = v.Elem()
		v.Set(original)
	}
	if v.Kind() != reflect.Struct {
		if v.CanSet() {
			v.SetZero()
		}
		return
	}
	for field, value := range v.Fields() {
		switch {
		case field.Tag.Get("json") == "-":
		case field.Anonymous:
			clearSettings(value)
		case field.IsExported():
			value.SetZero()
		}
	}
}

// Choose returns the place of word among names, or an error that lists them.
func Choose(what, word string, names []string) (int, error) {
	if i := slices.Index(names, word); i >= 0 {
		return i, nil
	}
	if word == "" {
		return 0, fmt.Errorf("no %s is given; choose from %s", what, strings.Join(names, ", "))
	}
	return 0, fmt.Errorf("unknown %s %q; choose from %s", what, word, strings.Join(names, ", "))
}
