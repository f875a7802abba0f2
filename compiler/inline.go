package compiler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
)

// inline makes one flat graph of the bootstrap and the body. The values of each call get a prefix
// of their own, and the body's ports become host inputs and outputs.
func inline(u *unit) {
	body := u.program.Functions[0]
	u.graph, u.outputNames = &ir.Graph{Name: body.Name}, map[string]string{}
	in := &inliner{unit: u, functions: map[string]*ir.Graph{}, instances: map[string]int{}}
	for _, f := range u.program.Functions {
		if in.functions[f.Name] != nil {
			u.errs = append(u.errs, fmt.Errorf("the program has two modules named %s", f.Name))
		}
		in.functions[f.Name] = f
	}
	bootstrap := in.functions[body.Name+ir.BootstrapSuffix]
	if u.checkCalls(in.functions, bootstrap, body); len(u.errs) > 0 {
		return
	}

	if bootstrap != nil {
		if len(bootstrap.Inputs) > 0 {
			u.errs = append(u.errs, fmt.Errorf("module %s: the program's bootstrap cannot have inputs; use a parameter", body.Name))
		}
		in.expand(u.graph, bootstrap, in.newInstance(bootstrap, nil))
	}
	u.bootstrapOps = len(u.graph.Nodes)

	top := in.newInstance(body, nil)
	for _, port := range body.Inputs {
		name := strings.TrimPrefix(port.Name, ir.InputPrefix)
		in.add(u.graph, top, &ir.Node{
			Domain: ir.DomainSyscall, Op: "HostInput", Outputs: []string{port.Name},
			Attrs: ir.Attrs{"port": name, "fields": []string{name}}, Meta: positionOf(body, port),
		})
	}
	in.expand(u.graph, body, top)
	for _, port := range body.Outputs {
		in.add(u.graph, top, &ir.Node{
			Domain: ir.DomainSyscall, Op: "HostOutput", Inputs: []string{port.Name}, Outputs: []string{port.Name + ".given"},
			Attrs: ir.Attrs{"name": strings.TrimPrefix(port.Name, ir.OutputPrefix)}, Meta: positionOf(body, port),
		})
	}
}

func positionOf(f *ir.Graph, port ir.ValueInfo) map[string]string {
	return map[string]string{ir.MetaPosition: f.Meta[ir.MetaPosition+"."+port.Name]}
}

type inliner struct {
	*unit
	functions map[string]*ir.Graph
	// instances counts the calls along each chain, to tell them apart.
	instances  map[string]int
	ops, calls int
}

// instance is one call of a module.
type instance struct {
	// chain names the modules on the way here, this one last.
	chain  string
	prefix string
	// ports maps the module's inputs and outputs to the caller's values.
	ports map[string]string
}

func (in *inliner) newInstance(f *ir.Graph, caller *instance) *instance {
	i := &instance{chain: f.Name, ports: map[string]string{}}
	if caller != nil {
		i.chain = caller.chain + "/" + f.Name
	}
	if in.instances[i.chain]++; in.instances[i.chain] > 1 {
		i.chain += "#" + strconv.Itoa(in.instances[i.chain])
	}
	if in.calls > 0 {
		i.prefix = strconv.Itoa(in.calls) + "/"
	}
	in.calls++
	return i
}

func (i *instance) rename(name string) string {
	if actual := i.ports[name]; actual != "" || name == "" {
		return actual
	}
	return i.prefix + name
}

func (i *instance) renameAll(names []string) []string {
	renamed := slices.Clone(names)
	for j, name := range names {
		renamed[j] = i.rename(name)
	}
	return renamed
}

func (i *instance) renameInfos(infos []ir.ValueInfo) []ir.ValueInfo {
	renamed := slices.Clone(infos)
	for j := range renamed {
		renamed[j].Name = i.rename(renamed[j].Name)
	}
	return renamed
}

func (in *inliner) expand(into, f *ir.Graph, i *instance) {
	for _, info := range i.renameInfos(slices.Concat(f.Inputs, f.Values)) {
		if info.Type.Kind != ir.KindAny {
			into.Values = append(into.Values, info)
		}
	}
	for _, initializer := range f.Initializers {
		in.add(into, i, &ir.Node{Op: "Constant", Outputs: []string{initializer.Name}, Attrs: ir.Attrs{"value": initializer.Tensor}})
	}
	for _, n := range f.Nodes {
		if n.Domain == ir.DomainModule {
			in.call(into, i, n)
		} else {
			in.add(into, i, n)
		}
	}
}

func (in *inliner) add(into *ir.Graph, i *instance, n *ir.Node) {
	c := i.copyOf(n)
	c.Name = n.Op + "_" + strconv.Itoa(in.ops)
	in.ops++
	if n.Subgraphs() != nil {
		for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
			if sub, ok := n.Attrs[name].(*ir.Graph); ok {
				inner := &ir.Graph{Name: sub.Name, Inputs: i.renameInfos(sub.Inputs), Outputs: i.renameInfos(sub.Outputs)}
				in.expand(inner, sub, i)
				c.Attrs[name] = inner
			}
		}
	}
	into.Nodes = append(into.Nodes, c)
}

func (i *instance) copyOf(n *ir.Node) *ir.Node {
	c := *n
	c.Inputs, c.Outputs, c.After = i.renameAll(n.Inputs), i.renameAll(n.Outputs), i.renameAll(n.After)
	c.Attrs, c.Meta = maps.Clone(n.Attrs), make(map[string]string, len(n.Meta)+3)
	maps.Copy(c.Meta, n.Meta)
	c.Meta[ir.MetaInstance] = i.chain
	return &c
}

func (in *inliner) call(into *ir.Graph, caller *instance, n *ir.Node) {
	call, f := caller.copyOf(n), in.functions[n.Op]
	callee := in.newInstance(f, caller)
	for j, name := range call.Inputs {
		callee.ports[f.Inputs[j].Name] = name
	}
	for j, name := range call.Outputs {
		callee.ports[f.Outputs[j].Name] = name
		in.outputNames[name] = strings.TrimPrefix(f.Outputs[j].Name, ir.OutputPrefix)
	}
	first := len(into.Nodes)
	in.expand(into, f, callee)
	applyScope(call, into.Nodes[first:])
}

// applyScope makes a callee's ops wait for the On scope of its call, unless they follow from it anyway.
func applyScope(call *ir.Node, nodes []*ir.Node) {
	if len(call.After) == 0 {
		return
	}
	within := map[string]bool{}
	for index := range strings.SplitSeq(call.Meta[ir.MetaScoped], ",") {
		if j, err := strconv.Atoi(index); err == nil && j >= 0 && j < len(call.Inputs) {
			within[call.Inputs[j]] = true
		}
	}
	for _, n := range nodes {
		if n.Unscoped() {
			continue
		}
		follows := false
		eachRead(n, func(name string) { follows = follows || within[name] })
		if !follows {
			n.After = append(n.After, call.After...)
		}
		for _, name := range n.Outputs {
			within[name] = true
		}
	}
}
