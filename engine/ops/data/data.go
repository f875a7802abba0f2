// Package data is the data source "files": a node's examples, from tables (CSV, TSV, Parquet),
// arrays (.npy, .npz, IDX) or folders of images.
//
// A file is opened as a source of rows, its labels are turned into what the loss takes, and the
// node's shard of the rows is kept, as narrow as it was stored. Scaling happens when a batch is
// made, in one place, so the same rows give the same batches in every format.
package data

import (
	"context"
	"errors"

	"bbnode/engine/ops/data/internal/split"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// The limits of a data set.
const (
	maxRows    = 1 << 28
	maxWidth   = 1 << 26 // values in one row
	maxClasses = 1 << 16 // distinct texts among the labels
	// maxInflation is the most that deflate can pack into a byte. It unmasks a false header.
	maxInflation = 1032
)

// Components lists the data sources of this package.
func Components() []role.Component {
	return []role.Component{{
		Role:     ir.RoleDataSource,
		Name:     "files",
		Doc:      "Examples from the tables, arrays or image folders that the data flags name.",
		Settings: func() any { return DefaultSettings() },
		Describe: describe,
	}}
}

func describe(b role.Binding) (*role.Spec, error) {
	f, err := newFormat(b.Settings.(*Settings), b.Needs)
	if err != nil {
		return nil, err
	}
	return &role.Spec{
		Description: catalog.Description{Role: ir.RoleDataSource, Types: map[string]ir.Type{"batch": f.input, "labels": f.target}},
		Open: func(ctx context.Context, site role.Site) (role.Instance, error) {
			return open(ctx, f, site, b.Seed)
		},
	}, nil
}

// CheckFlags refuses data flags that are wrong whatever the files hold.
func CheckFlags(flags role.DataFlags) error {
	switch {
	case flags.Labels != "" && flags.Data == "":
		return errors.New("--labels needs --data, which names the examples")
	case flags.TestLabels != "" && flags.Test == "":
		return errors.New("--test-labels needs --test, which names the examples")
	}
	_, err := split.Parse(flags.Shard, flags.Split)
	return err
}

// Load reads one file or folder for inference, in its own order. Needs describes the model under
// "input" and, if labels are wanted, "target". The data need not have labels.
func Load(ctx context.Context, settings *Settings, needs map[string]catalog.Description, path, labelsPath string, threads int) (*Examples, error) {
	f, err := newFormat(settings, needs)
	if err != nil {
		return nil, err
	}
	l := &loader{format: *f, ctx: ctx, threads: threads, shared: true, labelsOptional: true}
	return l.load(files{role.Test, path, labelsPath}, split.Shard{Of: 1}, 0)
}
