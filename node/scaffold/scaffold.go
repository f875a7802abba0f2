// Package scaffold writes a first job for a network, and for one site's data if there is some.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"bbnode/engine/ops/data"
	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/programs"
	"bbnode/node/job"
)

// Options say what job to write. Network and Out are required, and Program is one of [Programs].
type Options struct {
	Network, Program, Out string
	// Replace allows Out to exist.
	Replace bool
	// MinPeers is the parameter min_peers, or 0 for its default.
	MinPeers int64
	// Data and Labels are the paths of one site's data.
	Data, Labels string
	// Label, Features and Classes are taken from the data where they are empty.
	Label             string
	Features, Classes []string
}

// Report is what a person should know of a new job. Its lines may hold text from the user's files.
type Report struct {
	// Data says what was taken from the data, and Model what will be trained.
	Data, Model []string
}

// draft is a job before it is written.
type draft struct {
	signature ir.Signature
	model     *model.Settings
	data      *data.Settings
	// params has the program's parameters that are not left at their defaults.
	params   map[string]any
	findings []string
}

// Programs lists the stock programs that train one network, for which a job can be written.
func Programs() []string {
	return slices.DeleteFunc(programs.Names(), func(name string) bool {
		signature, err := signatureOf(name)
		return err != nil || len(slotsOf(signature, ir.RoleModel)) != 1
	})
}

func signatureOf(name string) (ir.Signature, error) {
	program, err := programs.Build(name)
	if err != nil {
		return ir.Signature{}, err
	}
	return ir.SignatureOf(program)
}

func slotsOf(signature ir.Signature, r ir.Role) []ir.Slot {
	return slices.DeleteFunc(slices.Clone(signature.Slots), func(s ir.Slot) bool { return s.Role != r })
}

// Write writes the job, once it has seen that the job compiles and takes the data.
func Write(ctx context.Context, o Options) (*Report, error) {
	if _, err := os.Lstat(o.Out); err == nil && !o.Replace {
		return nil, fmt.Errorf("%s exists already; name another file with --out, or replace it with --force", o.Out)
	}
	d, err := newDraft(ctx, o)
	if err != nil {
		return nil, err
	}
	// The trial is beside the job, because a job's paths are relative to it.
	trial := fmt.Sprintf("%s.%d.tmp", o.Out, os.Getpid())
	defer os.Remove(trial)
	if err := os.WriteFile(trial, []byte(d.text()), 0o666); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", o.Out, errors.Unwrap(err))
	}
	notes, err := try(ctx, trial, o)
	if err != nil {
		return nil, err
	}
	return &Report{d.findings, notes}, os.Rename(trial, o.Out)
}

func newDraft(ctx context.Context, o Options) (d *draft, err error) {
	d = &draft{model: model.DefaultSettings(), data: data.DefaultSettings(), params: map[string]any{}}
	if d.signature, err = signatureOf(o.Program); err != nil {
		return nil, err
	}
	if o.MinPeers != 0 {
		if !slices.ContainsFunc(d.signature.Parameters, func(p ir.Parameter) bool { return p.Name == "min_peers" }) {
			return nil, fmt.Errorf("the program %s waits for no peers; leave out --min-peers", o.Program)
		}
		d.params["min_peers"] = o.MinPeers
	}
	network, err := model.Load(role.File(filepath.ToSlash(o.Network)), job.ReadFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; init takes a network that was exported as ONNX", err)
	} else if err != nil {
		return nil, err
	}
	predictor, err := network.Predictor(nil, 1)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Network, err)
	}
	if d.model.File, err = relative(o.Network, o.Out); err != nil {
		return nil, err
	}
	d.model.Loss = network.FittingLoss()
	d.data.Label, d.data.Features, d.data.Classes = cmp.Or(o.Label, d.data.Label), o.Features, o.Classes
	survey := &data.Survey{Labels: o.Classes, LabelsPerRow: 1}
	if o.Data != "" {
		if survey, err = data.Inspect(ctx, *d.data, predictor.Description.Types["input"], o.Data, o.Labels); err != nil {
			return nil, err
		}
		d.data, d.findings = survey.Settings, survey.Findings
		d.chooseEpochs(survey.Rows)
	}
	if err := d.chooseLoss(survey, predictor.Description.Types["output"]); err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(o.Data, o.Network), err)
	}
	if o.Data != "" && d.model.Loss == squaredError {
		err = d.chooseUnits(ctx, network, o)
	}
	return d, err
}

// chooseEpochs lengthens the rounds of a small data set, which would else end nearly untrained.
func (d *draft) chooseEpochs(rows int) {
	const wantedSteps, maxEpochs = 64, 10
	steps := max(1, rows/d.data.BatchSize)
	if epochs := min(wantedSteps/steps, maxEpochs); epochs > 1 {
		d.params["local_epochs"] = int64(epochs)
		d.findings = append(d.findings, fmt.Sprintf("the rows are few, so local_epochs = %d", epochs))
	}
}

// relative is the path of file as a job names it.
func relative(file, jobFile string) (role.File, error) {
	file, errFile := filepath.Abs(file)
	folder, errFolder := filepath.Abs(filepath.Dir(jobFile))
	if err := errors.Join(errFile, errFolder); err != nil {
		return "", err
	}
	if path, err := filepath.Rel(folder, file); err == nil && filepath.IsLocal(path) {
		file = path
	}
	return role.File(filepath.ToSlash(file)), nil
}

// try loads a job and the data, as a node of a swarm would, and gives the model's notes.
func try(ctx context.Context, file string, o Options) ([]string, error) {
	j, err := job.Load(file, job.Options{})
	if located := new(job.Error); errors.As(err, &located) {
		return nil, located.Err // its line is in a file that the user will never see
	} else if err != nil {
		return nil, err
	}
	var notes []string
	for _, slot := range j.Slots {
		if slot.Role == ir.RoleModel {
			notes = append(notes, slot.Spec.Notes...)
		}
	}
	if o.Data == "" {
		return notes, nil
	}
	open, err := j.Open(ctx, job.Site{Class: j.DataClass(), Threads: 1, Data: role.DataFlags{Data: o.Data, Labels: o.Labels}})
	if err != nil {
		return nil, err
	}
	return notes, open.Close()
}
