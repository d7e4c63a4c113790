package strictjson

import "fmt"

// An Enum spells the values 0, 1, … of a type.
type Enum[T ~uint8] struct {
	What  string // names the setting in errors
	Names []string
}

// Check reports a value that has no name.
func (e Enum[T]) Check(v T) error {
	if int(v) >= len(e.Names) {
		return fmt.Errorf("unknown %s %d", e.What, uint8(v))
	}
	return nil
}

// String returns the name of v.
func (e Enum[T]) String(v T) string {
	if err := e.Check(v); err != nil {
		return err.Error()
	}
	return e.Names[v]
}

// Marshal implements MarshalText.
func (e Enum[T]) Marshal(v T) ([]byte, error) { return []byte(e.String(v)), e.Check(v) }

// Unmarshal implements UnmarshalText.
func (e Enum[T]) Unmarshal(v *T, text []byte) error {
	i, err := Choose(e.What, string(text), e.Names)
	if err == nil {
		*v = T(i)
	}
	return err
}
