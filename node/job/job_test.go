package job

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/configs"
	"bbnode/engine/ops/aggregate"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/programs"
)

const minimal = "program = 'fedavg'\n[model]\nfile = 'digits.onnx'\n"

// loadText loads a job from a new folder that has the example files.
func loadText(t *testing.T, text string, o Options) (*Job, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.CopyFS(".", configs.Files))
	must(t, os.WriteFile("job.toml", []byte(text), 0o600))
	return Load("job.toml", o)
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func TestEveryExampleSurvivesItsByteForm(t *testing.T) {
	for _, name := range programs.Names() {
		j, err := LoadFS(configs.Files, name+".toml", Options{})
		must(t, err)
		decoded, err := Decode(j.Bytes(), Options{})
		must(t, err)
		if decoded.Digest != j.Digest || decoded.Compiled.String() != j.Compiled.String() || !maps.Equal(decoded.Params, j.Params) || !j.Repeats(decoded) {
			t.Errorf("%s changed", name)
		}
		for i, slot := range j.Slots {
			if got := decoded.Slots[i].Settings; !reflect.DeepEqual(got, slot.Settings) {
				t.Errorf("%s: [%s] is %+v, and then %+v", name, slot.Name, slot.Settings, got)
			}
		}
	}
}

func TestDigestFollowsMeaningAlone(t *testing.T) {
	base, err := loadText(t, minimal+"learning_rate = 1.0\n", Options{})
	must(t, err)
	elsewhere, err := filepath.Abs("digits.onnx")
	must(t, err)
	for _, c := range []struct {
		same bool
		text string
		set  []string
	}{
		{true, "\ufeff# a comment\r\nprogram=\"fedavg\"\r\n\r\n[model]\r\n  learning_rate = 1 # whole\r\n  file = './digits.onnx'\r\n", nil},
		{true, "seed = 1\n" + minimal + "learning_rate = 1\n[params]\nround_timeout = '600s'\n[codec]\nuse = 'none'\n", nil},
		{true, minimal, []string{"model.learning_rate=1", "model.file=" + elsewhere}},
		{false, minimal + "learning_rate = 1.0\n", []string{"rounds=21"}},
		{false, minimal + "learning_rate = 1.0\n", []string{"seed=2"}},
		{false, minimal + "learning_rate = 1.0\n", []string{"model.file=digits-lower.onnx"}},
		{false, minimal, nil},
	} {
		j, err := loadText(t, c.text, Options{Set: c.set})
		must(t, err)
		if (j.Digest == base.Digest) != c.same || j.Repeats(base) != c.same {
			t.Errorf("%q with %q: want the same job: %v", c.text, c.set, c.same)
		}
		if bytes.Contains(j.Bytes(), []byte(filepath.Dir(elsewhere))) {
			t.Error("the bundle has a local path")
		}
	}
}

func TestFaultsAreCollectedWithTheirLines(t *testing.T) {
	_, err := loadText(t, `program = "fedavg"
rounds = 3
[params]
quorom = 2
local_epochs = -1
[model]
file = "gone.onnx"
learning_rat = 0.1
momentum = "high"
weight_decay = nan
[data]
batch_size = 1.5
[aggregator]
use = "fedavgg"
[codek]
`, Options{Set: []string{"data.lable=y", "oops"}})
	want := []string{
		`--set oops: write KEY=VALUE`,
		`job.toml:2: rounds is a parameter; move it below [params]`,
		`job.toml:4: quorom: the program fedavg has no such parameter (did you mean "quorum"?)`,
		`job.toml:5: local_epochs: must be at least 0`,
		`job.toml:7: model.file: gone.onnx: file does not exist`,
		`job.toml:8: [model] has no key "learning_rat" (did you mean "learning_rate"?)`,
		`job.toml:9: model.momentum must be a finite number, not the text "high"`,
		`job.toml:10: model.weight_decay must be a finite number, not nan`,
		`--set data.lable=y: [data] has no key "lable" (did you mean "label"?)`,
		`job.toml:12: data.batch_size must be a whole number, not 1.5`,
		`job.toml:14: [aggregator]: no aggregator component is named "fedavgg" (did you mean "fedavg"?)`,
		`job.toml:15: the program fedavg has no slot "codek" (did you mean "codec"?)`,
	}
	if err == nil || !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, strings.HasPrefix) {
		t.Errorf("got:\n%v", err)
	}
}

func TestSingleFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "job.toml: the job names no program",
		"program = 'fedavgg'":                  `job.toml:1: no program is named "fedavgg" (did you mean "fedavg"?)`,
		"program = 'digits.onnx'":              "not a program",
		"program = 'solo'\nseed = = 1":         "job.toml:2: this is not valid TOML",
		"seed = -1\n" + minimal:                "job.toml:1: seed must be",
		"codec = 'int8'\n" + minimal:           "job.toml:1: codec must be a table",
		minimal + "\nlearning_rate = -1":       "job.toml:5: model.learning_rate: ",
		"program = 'solo'\nmodel.file = '/'":   "is a folder",
		strings.Repeat("# padding\n", 200_000): "the limit for such a file",
	} {
		if _, err := loadText(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: want %q, got %v", text, want, err)
		}
	}
}

type readerSettings struct {
	File   role.File     `toml:"file"`
	Beside string        `toml:"beside"`
	Pause  time.Duration `toml:"pause"`
}

// reader is an aggregator that reads a file beside the one that it is given, as a network with
// external weights does.
func reader(read *string) Options {
	stock, _ := role.Registry(aggregate.Components()).Find(ir.RoleAggregator, "")
	return Options{Components: []role.Component{{
		Role: ir.RoleAggregator, Name: "reader", Settings: func() any { return new(readerSettings) },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := b.Settings.(*readerSettings)
			data, err := b.ReadFile(role.File(path.Join(path.Dir(string(s.File)), s.Beside)))
			if err != nil {
				return nil, err
			}
			if *read, b.Settings = string(data)+s.Pause.String(), nil; stock.Settings != nil {
				b.Settings = stock.Settings()
			}
			return stock.Describe(b)
		},
	}}}
}

func TestJoinerReadsOnlyTheBundle(t *testing.T) {
	var read string
	table := minimal + "[aggregator]\nuse = 'reader'\npause = '3s'\nfile = 'solo.toml'\nbeside = "
	j, err := loadText(t, table+"'search.toml'", reader(&read))
	must(t, err)
	want, err := fs.ReadFile(configs.Files, "search.toml")
	must(t, err)
	must(t, os.WriteFile("search.toml", []byte("changed"), 0o600))
	if _, err := Decode(j.Bytes(), reader(&read)); err != nil || read != string(want)+"3s" {
		t.Errorf("read %q: %v", read, err)
	}
	if _, err := Decode(j.Bytes(), Options{}); err == nil || !strings.Contains(err.Error(), `named "reader"`) {
		t.Errorf("a binary without the component: %v", err)
	}

	files := maps.Clone(j.files)
	files[manifestName] = bytes.ReplaceAll(files[manifestName], []byte("model.file/"), nil)
	altered, err := pack(files)
	must(t, err)
	if _, err := Decode(slices.Concat(altered...), reader(&read)); err == nil || !strings.Contains(err.Error(), "not in its bundle") {
		t.Errorf("a job that names a file on the joiner's disk: %v", err)
	}
	if _, err := loadText(t, table+"'../../secret'", reader(&read)); err == nil || !strings.Contains(err.Error(), "outside the folder") {
		t.Errorf("a file outside its folder: %v", err)
	}
}

func TestRecordedProgramIsBundled(t *testing.T) {
	program, err := programs.Build("solo")
	must(t, err)
	recorded, err := ir.Encode(program)
	must(t, err)
	file := filepath.Join(t.TempDir(), "mine.onnx")
	must(t, os.WriteFile(file, recorded, 0o600))
	j, err := loadText(t, minimal, Options{Set: []string{"program=" + file}})
	must(t, err)
	must(t, os.Remove(file))
	decoded, err := Decode(j.Bytes(), Options{})
	if must(t, err); decoded.Compiled.Name != "solo" {
		t.Errorf("the program is %s", decoded.Compiled.Name)
	}
}

func TestSeedsFollowShardOrElseName(t *testing.T) {
	j := &Job{Seed: 1}
	shard := func(name, shard string) Site { return Site{Name: name, Data: role.DataFlags{Shard: shard}} }
	if j.SeedFor("data", shard("a", "0/2")) != j.SeedFor("data", shard("b", "0/2")) {
		t.Error("the name changed a shard's seed")
	}
	seeds := []uint64{
		j.SeedFor("data", shard("a", "0/2")), j.SeedFor("data", shard("a", "1/2")), j.SeedFor("model", shard("a", "0/2")),
		j.SeedFor("data", shard("a", "")), j.SeedFor("data", shard("b", "")), (&Job{Seed: 2}).SeedFor("data", shard("a", "")),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(seeds))); len(distinct) != len(seeds) {
		t.Errorf("some seeds are equal: %v", seeds)
	}
}

func FuzzDecode(f *testing.F) {
	j, err := LoadFS(configs.Files, "search.toml", Options{})
	if err != nil {
		f.Fatal(err)
	}
	data := j.Bytes()
	for _, size := range []int{0, 100, 600, len(data) / 2, len(data)} {
		f.Add(data[:size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if j, err := Decode(data, Options{}); err == nil && !bytes.Equal(j.Bytes(), data) {
			t.Error("a decoded job has another byte form")
		}
	})
}
