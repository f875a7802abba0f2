//go:build realdata

package realdata

import (
	"context"
	"os"
	"slices"
	"testing"

	"bbnode/engine/ops/codec"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/nodetest"
)

// lyingVariable makes the test binary a bbnode that has [lyingCodec] too.
const lyingVariable = "BBTEST_LYING"

// lieScale multiplies a liar's update.
const lieScale = -10

// lyingCodec is the codec none, except on the first two of ten shards.
func lyingCodec() role.Component {
	c := must(role.Registry(codec.Components()).Find(ir.RoleCodec, "none"))
	describe := c.Describe
	c.Name = "lying"
	c.Describe = func(b role.Binding) (*role.Spec, error) {
		honest := must(describe(b))
		spec := *honest
		spec.Open = func(ctx context.Context, site role.Site) (role.Instance, error) {
			instance := must(honest.Open(ctx, site))
			if site.Data.Shard == "0/10" || site.Data.Shard == "1/10" {
				return liar{instance.(role.Codec)}, nil
			}
			return instance, nil
		}
		return &spec, nil
	}
	return c
}

type liar struct{ role.Codec }

// Encode flips and scales an update, which is what has a base.
func (l liar) Encode(c *role.Call, value, base ir.Value) (ir.Value, error) {
	if base == nil {
		return l.Codec.Encode(c, value, base)
	}
	lie := slices.Clone(value.(ir.Params))
	for i, before := range base.(ir.Params) {
		lie[i].Tensor = lie[i].Tensor.Clone()
		weights := tensor.Data[float32](lie[i].Tensor)
		for k, from := range tensor.Data[float32](before.Tensor) {
			weights[k] = from + lieScale*(weights[k]-from)
		}
	}
	return l.Codec.Encode(c, lie, base)
}

func honestJob() job { return mlp("fedavg", 10).with("params.quorum", 10) }

// lying gives a host whose bbnode is the test binary, and a job in which two clients lie.
func lying(t *testing.T) (*nodetest.Host, job) {
	t.Setenv("BBTEST_BINARY", must(os.Executable()))
	h := newHost(t)
	h.Env = []string{lyingVariable + "=1"}
	return h, honestJob().with("codec.use", "lying")
}

func TestLiarsRuinFedAvg(t *testing.T) {
	h, attacked := lying(t)
	_, highest := local(h, attacked, 10).accuracy()
	if t.Logf("fedavg: %.2f%%", highest); highest > 20 {
		t.Error("want it to collapse")
	}
}

func TestRobustAggregatorsWithstandLiars(t *testing.T) {
	clean := local(newHost(t), honestJob(), 10).wantAccuracy(t, "fedavg without liars", 80)
	h, attacked := lying(t)
	for _, aggregator := range []string{"median", "trimmed_mean"} {
		local(h, attacked.with("aggregator.use", aggregator), 10).wantAccuracy(t, aggregator, clean-2)
	}
	local(h, attacked.with("aggregator.use", "krum").with("aggregator.byzantine", 2), 10).wantAccuracy(t, "krum", clean-2)
}
