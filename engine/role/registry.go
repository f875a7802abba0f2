package role

import (
	"fmt"
	"strings"

	"bbnode/ir"
	"bbnode/ir/suggest"
)

// Registry is the components that a job may choose from. The first of a role is its default.
type Registry []Component

// Check refuses a component that is incomplete, or that has the role and name of another.
func (r Registry) Check() error {
	for i, c := range r {
		if c.Role == "" || c.Name == "" || c.Describe == nil {
			return fmt.Errorf("the component %q needs a Role, a Name and a Describe", c.Name)
		}
		if _, err := r[:i].Find(c.Role, c.Name); err == nil {
			return fmt.Errorf("two %s components are named %q; rename one", c.Role, c.Name)
		}
	}
	return nil
}

// Names lists the components of a role.
func (r Registry) Names(role ir.Role) []string {
	var names []string
	for _, c := range r {
		if c.Role == role {
			names = append(names, c.Name)
		}
	}
	return names
}

// Find is the component of that role and name. The empty name stands for the role's default.
func (r Registry) Find(role ir.Role, name string) (Component, error) {
	for _, c := range r {
		if c.Role == role && (name == "" || c.Name == name) {
			return c, nil
		}
	}
	names := r.Names(role)
	if len(names) == 0 {
		return Component{}, fmt.Errorf("this binary has no %s component; use one that registers %q", role, name)
	}
	return Component{}, fmt.Errorf("no %s component is named %q%s; this binary has %s",
		role, name, suggest.Hint(name, names), strings.Join(names, ", "))
}
