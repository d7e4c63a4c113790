//go:build !gpu

package cuda

import (
	"strings"
	"testing"
)

func TestOpenNamesTheBuildTag(t *testing.T) {
	if _, err := Open(0); err == nil || !strings.Contains(err.Error(), "-tags gpu") {
		t.Errorf("Open gave the error %v", err)
	}
}
