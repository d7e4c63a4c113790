// Package testdata embeds the reference cases, so that a test binary carries
// them to another machine.
package testdata

import "embed"

// Reference holds reference/*.json.
//
//go:embed reference/*.json
var Reference embed.FS
