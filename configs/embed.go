// Package configs holds the example jobs, with their networks and the built-in data.
package configs

import "embed"

// Files are the jobs, the networks that they name, and the data.
//
//go:embed solo.toml gossip.toml fedavg.toml hierarchical.toml split.toml search.toml digits*
var Files embed.FS

// The names, in Files, of the built-in example's job and of its training and test data.
const (
	Example = "gossip.toml"
	Train   = "digits-train.csv"
	Test    = "digits-test.csv"
)

// Credit says where the built-in data is from.
const Credit = `UCI's "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, 1998; CC BY 4.0)`
