// Package early does not wait for viz, and sorts between it and go-graphviz.
package early

import (
	"fmt"
	"os"

	_ "github.com/tetratelabs/wazero" // holds it back until just before go-graphviz starts
)

func init() { PrintTemp() }

// PrintTemp prints the variable that names the temporary folder.
func PrintTemp() {
	dir, set := os.LookupEnv("TMPDIR")
	if !set {
		dir = "unset"
	}
	fmt.Println(dir)
}
