// Package engine runs one partition.
package engine
