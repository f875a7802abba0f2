package data_test

import (
	"testing"

	"bbnode/engine/ops/data"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

func clinic(s *data.Settings) {
	s.Features, s.Classes = []string{"age", "site", "bmi"}, []string{"benign", "malignant"}
	s.Categories = map[string][]string{"site": {"north", "südost"}}
}

func with(changes ...change) change {
	return func(s *data.Settings) {
		for _, c := range changes {
			c(s)
		}
	}
}

func missing(v any) change { return func(s *data.Settings) { s.Missing = v } }

func TestTables(t *testing.T) {
	const gap = "age,site,bmi,label\n,north,20,benign\n40,,NaN,malignant\n50,südost,30,malignant\n"
	scaled := func(s *data.Settings) {
		s.DivideBy, s.Mean, s.Deviation = 2, map[string]any{"Age": int64(20)}, map[string]any{"bmi": 5.0}
	}
	four, two := network(tensor.F32, 2, 4), network(tensor.F32, 2, 2)
	for name, c := range map[string]struct {
		net            needs
		set            change
		shared         bool
		text           string
		values, labels []float64
	}{
		"by name":       {four, clinic, false, "Label,note,BMI,Site ,age\nMALIGNANT,x,22.5,Su\u0308dost,34\n", []float64{34, 0, 1, 22.5}, []float64{1}},
		"drop":          {four, with(clinic, missing("drop")), false, gap + "1,north,1,\n", []float64{50, 0, 1, 30}, []float64{1}},
		"fill":          {four, with(clinic, scaled, missing(int64(10))), false, gap, []float64{-15, 1, 0, 2, 0, 0, 0, 1, 5, 0, 1, 3}, []float64{0, 1, 1}},
		"mean":          {four, with(clinic, scaled, missing("mean")), false, gap, []float64{0, 1, 0, 2, 0, 0, 0, 0, 5, 0, 1, 3}, []float64{0, 1, 1}},
		"numbered":      {two, nil, false, ",x2,id,label,x1\n0,2,9,1.0,1\n", []float64{1, 2}, []float64{1}},
		"grid":          {four, nil, false, "2x1,1x2,1x1,2x2,label\n3,2,1,4,TRUE\n", []float64{1, 2, 3, 4}, []float64{1}},
		"one site":      {two, nil, true, "b,a,label\n1,2,yes\n3,4,No\n", []float64{1, 2, 3, 4}, []float64{1, 0}},
		"number names":  {two, func(s *data.Settings) { s.Classes = []string{"4", "2"} }, false, "x0,x1,label\n1,2,2.0\n", []float64{1, 2}, []float64{1}},
		"class NA":      {two, func(s *data.Settings) { s.Classes = []string{"EU", "NA"} }, false, "x0,x1,label\n1,2,NA\n", []float64{1, 2}, []float64{1}},
		"regression":    {network(tensor.F32, 0, 2), nil, false, "x0;x1;label\n1;2;-7,5\n", []float64{1, 2}, []float64{-7.5}},
		"exact tokens":  {network(tensor.I64, 2, 2), missing(int64(0)), false, "t0,t1,label\n16777217,,1\n", []float64{16777217, 0}, []float64{1}},
		"search":        {nil, missing("drop"), false, "v0,label,v1\n1,a,2\n,b,4\n5,c,6\n", []float64{1, 2, 5, 6}, []float64{0, 2}},
		"search, plain": {nil, nil, false, "1,2\n3,4\n", []float64{1, 2, 3, 4}, []float64{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			values, labels := pass(t, open(t, c.net, c.set, role.DataFlags{Data: write(t, c.text), Shared: c.shared}), role.Train)
			equal(t, "values", values, c.values)
			equal(t, "labels", labels, c.labels)
		})
	}
}

func TestTableRefusals(t *testing.T) {
	const head = "age,site,bmi,label\n1,north,2,benign\n"
	four, two := network(tensor.F32, 2, 4), network(tensor.F32, 2, 2)
	for _, c := range []struct {
		net        needs
		set        change
		text, want string
	}{
		{two, nil, "b,a,label\n1,2,0\n", `features = ["b", "a"]`},
		{two, nil, "x1,x3,label\n1,2,0\n", `features = ["x1", "x3"]`},
		{two, nil, "x0,x1,label\n1,2,yes\n1,2,no\n", `classes = ["no", "yes"]`},
		{two, nil, "a,b,c,label\n1,2,3,0\n", "takes 2 values, but the table has 3 columns"},
		{two, nil, "x0,x1,lable\n1,2,0\n", `did you mean "lable"`},
		{two, nil, "x0,x1,label\n\n1,2,2\n", `row 3, column "label": the label 2 is not one of`},
		{two, nil, "x0,x1,label\n1,2,\n", "the label is missing"},
		{two, nil, "x0,x1,label\n", "no rows"},
		{two, missing("drop"), "x0,x1,label\n1,,1\n", "all were dropped"},
		{network(tensor.I64, 2, 2), nil, "x0,x1,label\n1,2.5,1\n", `"2.5" is not a whole number`},
		{four, clinic, head + "1,north,,benign\n", `row 3, column "bmi": the empty cell is a missing value`},
		{four, clinic, head + "1,north,\x1b[2J,benign\n", `"\x1b[2J" is not a number`},
		{four, clinic, head + "1,nort,2,benign\n", `did you mean "north"`},
		{four, clinic, head + "1,s\xfcdost,2,benign\n", "is not UTF-8"},
		{four, clinic, head + "1,north,2,0\n", `the label "0" is not among the classes`},
		{four, clinic, "age,AGE,site,bmi,label\n", "columns 1 and 2 are both named"},
		{two, clinic, head, "features: they make 4 inputs"},
		{network(tensor.F32, 3, 4), clinic, head, "classes: there are 2"},
		{two, missing("dorp"), head, "missing: "},
		{two, func(s *data.Settings) { s.Mean = []any{1.0, 2.0, 3.0} }, head, "mean: it has 3 values"},
		{two, func(s *data.Settings) { s.Deviation = 0.0 }, head, "deviation: each must be above 0"},
		{network(tensor.I64, 2, 2), func(s *data.Settings) { s.DivideBy = 255 }, head, "divide_by: the network takes whole numbers"},
	} {
		_, err := openSite(t, c.net, c.set, role.Site{HoldsData: true, Data: role.DataFlags{Data: write(t, c.text)}})
		refused(t, err, c.want)
	}
}

func TestTestDataFollowsTheTrainingFile(t *testing.T) {
	flags := role.DataFlags{Data: write(t, "b,a,label\n1,2,yes\n3,4,no\n"), Test: write(t, "a,b,label\n6,5,yes\n"), Shared: true}
	for _, holds := range []bool{true, false} {
		source, err := openSite(t, network(tensor.F32, 2, 2), nil, role.Site{HoldsData: holds, Data: flags})
		if err != nil {
			t.Fatal(err)
		}
		values, labels := pass(t, source, role.Test)
		equal(t, "values", values, []float64{5, 6})
		equal(t, "labels", labels, []float64{1})
	}
}
