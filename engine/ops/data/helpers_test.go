package data_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/data"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

type needs = map[string]catalog.Description

// network describes a model with this input. With no classes it predicts one number.
func network(elem tensor.DType, classes int, row ...int) needs {
	target := ir.TensorType(tensor.I64, ir.Dims(-1))
	if classes == 0 {
		target = ir.TensorType(tensor.F32, ir.Dims(-1, 1))
	}
	model := catalog.Description{Classes: classes, Types: map[string]ir.Type{
		"input": ir.TensorType(elem, ir.Dims(append([]int{-1}, row...)...)), "target": target,
	}}
	return needs{"input": model, "target": model}
}

type change = func(*data.Settings)

func openSite(t testing.TB, n needs, set change, site role.Site) (role.DataSource, error) {
	t.Helper()
	settings := data.DefaultSettings()
	if set != nil {
		set(settings)
	}
	spec, err := data.Components()[0].Describe(role.Binding{Settings: settings, Needs: n, Seed: 1})
	if err != nil {
		return nil, err
	}
	instance, err := spec.Open(t.Context(), site)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { instance.(io.Closer).Close() })
	return instance.(role.DataSource), nil
}

func open(t testing.TB, n needs, set change, flags role.DataFlags) role.DataSource {
	t.Helper()
	source, err := openSite(t, n, set, role.Site{Seed: 7, HoldsData: true, Data: flags})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// pass gives the values and labels of one pass.
func pass(t testing.TB, source role.DataSource, part role.Part) (values, labels []float64) {
	t.Helper()
	_, batches := source.Size(part)
	for range batches {
		x, y, err := source.NextBatch(nil, part)
		if err != nil {
			t.Fatal(err)
		}
		values, labels = append(values, tensor.As[float64](x)...), append(labels, tensor.As[float64](y)...)
	}
	return values, labels
}

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func array(t testing.TB, a *tensor.Tensor) string {
	t.Helper()
	var b bytes.Buffer
	if err := npy.Write(&b, a); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func equal(t testing.TB, what string, got, want []float64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func refused(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
