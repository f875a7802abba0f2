package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"bbnode/engine/ops/data"
	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
	"bbnode/ir/tensor/safetensors"
	"bbnode/node/config"
	"bbnode/node/job"
)

func (a *app) predictCommand() *cli.Command {
	return &cli.Command{
		Name: "predict", Usage: "Run a network on data, and with labels print its metrics", ArgsUsage: "NETWORK",
		Flags: append(settingFlags("data", "labels", "test", "test-labels", "threads"),
			&cli.StringFlag{Name: "job", Usage: "read the data as the job in `FILE` does, and score with its loss", TakesFile: true},
			setFlag(),
			&cli.StringSliceFlag{Name: "input", Usage: "in place of --data, give an input as `NAME=FILE` (.npy or ONNX .pb)"},
			outFlag("write the outputs to `FILE`: .npy or .csv, or with --input .safetensors"),
			jsonFlag(),
		),
		Action: a.predict,
	}
}

func (a *app) predict(c *cli.Context) error {
	settings, err := settingsOf(c)
	if err != nil {
		return err
	}
	if settings.Data == "" {
		settings.Data, settings.Labels, settings.Test, settings.TestLabels = settings.Test, settings.TestLabels, "", ""
	}
	formats := []string{"npy", "csv"}
	// A network may have no input at all, and then only the output's format tells.
	byInput := c.IsSet("input") || settings.Data == "" && filepath.Ext(c.String("out")) == ".safetensors"
	switch {
	case byInput == (settings.Data != "") || settings.Test != "":
		return config.Usagef("give predict one of --data PATH, --test PATH and --input NAME=FILE")
	case c.IsSet("set") && !c.IsSet("job"):
		return config.Usagef("--set overrides a job; name one with --job")
	case byInput:
		formats = []string{"safetensors", "npy"}
	}
	format := ""
	if c.IsSet("out") || byInput {
		if format, err = checkOutput("out", c.String("out"), formats...); err != nil {
			return err
		}
	}
	files, err := namedValues(c.StringSlice("input"))
	if err != nil {
		return err
	}
	read := slices.AppendSeq([]string{settings.Data, settings.Labels}, maps.Values(files))
	if err := cmp.Or(settings.Check(), checkApart("out", c.String("out"), read...)); err != nil {
		return err
	}
	network, err := model.Load(role.File(c.Args().First()), job.ReadFile)
	if err != nil {
		return err
	}
	if byInput {
		return predictInputs(c, network, files, settings.ThreadCount(), format)
	}
	return a.predictData(c, network, settings, format)
}

// predictInputs runs a network once, on tensors from files.
func predictInputs(c *cli.Context, network *model.Network, files map[string]string, threads int, format string) error {
	inputs := map[string]*tensor.Tensor{}
	for name, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		decode := ir.DecodeTensor
		if bytes.HasPrefix(content, []byte(npy.Magic)) {
			decode = npy.Read
		}
		if inputs[name], err = decode(content); err != nil {
			return fmt.Errorf("reading %s as a .npy or ONNX .pb tensor: %w", file, err)
		}
	}
	outputs, err := network.Run(c.Context, inputs, threads)
	if err != nil {
		return err
	}
	if format == "safetensors" {
		return writeFile(c.String("out"), func(w io.Writer) error { return safetensors.Write(w, outputs) })
	}
	if len(outputs) != 1 {
		return config.Usagef("the network has %d outputs, and a .npy file holds one; write a .safetensors file", len(outputs))
	}
	return writeFile(c.String("out"), func(w io.Writer) error { return npy.Write(w, outputs[0].Tensor) })
}

// predictData runs a network on examples, in batches.
func (a *app) predictData(c *cli.Context, network *model.Network, settings config.Config, format string) error {
	modelSettings, dataSettings, err := a.settingsOfJob(c)
	if err != nil {
		return err
	}
	predictor, err := network.Predictor(modelSettings, settings.ThreadCount())
	if err != nil {
		return err
	}
	needs := map[string]catalog.Description{"input": predictor.Description, "target": predictor.Description}
	examples, err := data.Load(c.Context, dataSettings, needs, settings.Data, settings.Labels, settings.ThreadCount())
	if err != nil {
		return err
	}
	defer examples.Close()
	for _, note := range examples.Notes() {
		fmt.Fprintln(a.stderr, safeLines(note))
	}
	if format == "" && !examples.Labelled() {
		return config.Usagef("%s has no labels to score by; give them with --labels, or write the outputs with --out", settings.Data)
	}
	outputs, err := predictAll(c.Context, predictor, examples, format != "")
	if err != nil {
		return err
	}
	if format != "" {
		err = writeFile(c.String("out"), func(w io.Writer) error {
			if format == "npy" {
				return npy.Write(w, outputs)
			}
			return writePredictions(w, outputs, examples, predictor.Choices(outputs))
		})
	}
	if err != nil {
		return err
	}
	result, text := map[string]any{"examples": examples.Len()}, table{{"examples", fmt.Sprint(examples.Len())}}
	for _, metric := range predictor.Metrics() {
		if value := tensor.As[float64](metric.Tensor)[0]; examples.Labelled() && !math.IsNaN(value) && !math.IsInf(value, 0) {
			result[metric.Name] = value
			text.add(metricTitle(metric.Name, examples.Classes()), brief(value))
		}
	}
	return a.show(c, result, text.String)
}

// metricTitle adds to a recall's name that of its class, if the job names its classes.
func metricTitle(name string, classes []string) string {
	number, isRecall := strings.CutPrefix(name, "recall_")
	if class, err := strconv.Atoi(number); isRecall && err == nil && class < len(classes) {
		return fmt.Sprintf("%s %q", name, classes[class])
	}
	return name
}

// settingsOfJob gives the settings of --job's data source, and of the model that takes its labels.
func (a *app) settingsOfJob(c *cli.Context) (*model.Settings, *data.Settings, error) {
	if !c.IsSet("job") {
		fmt.Fprintln(a.stderr, "No --job given: the data goes in unscaled. A network that a job trained needs that job's scaling and columns.")
		return nil, data.DefaultSettings(), nil
	}
	j, err := job.Load(c.String("job"), a.jobOptions(c))
	if err != nil {
		return nil, nil, err
	}
	for _, slot := range j.Slots {
		if dataSettings, ok := slot.Settings.(*data.Settings); ok {
			var modelSettings *model.Settings
			if target := j.Slot(slot.Needs["target"]); target != nil {
				modelSettings, _ = target.Settings.(*model.Settings)
			}
			return modelSettings, dataSettings, nil
		}
	}
	return nil, nil, fmt.Errorf("%s has no data settings for predict to apply; leave out --job", c.String("job"))
}

// predictAll scores the examples that have labels, and if asked to keep them gives all the outputs.
func predictAll(ctx context.Context, predictor *model.Predictor, examples *data.Examples, keep bool) (all *tensor.Tensor, err error) {
	filled := 0
	err = predictor.PredictAll(ctx, examples, func(p model.Prediction) error {
		if p.Labels != nil {
			if err := predictor.Score(p.Output, p.Labels); err != nil {
				return err
			}
		}
		if !keep {
			return nil
		}
		if p.Output.Rank() == 0 || p.Output.Shape()[0] != p.Rows {
			return fmt.Errorf("the network gives %v for %d examples, not a row for each; run it with --input", p.Output, p.Rows)
		}
		if all == nil {
			all = tensor.New(p.Output.DType(), slices.Concat([]int{examples.Len()}, p.Output.Shape()[1:])...)
		}
		filled += copy(all.Bytes()[filled:], p.Output.Bytes())
		return nil
	})
	return all, err
}
