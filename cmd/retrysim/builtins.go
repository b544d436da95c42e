package main

import (
	"fmt"
	"strings"

	"github.com/retrysim/retrysim/actors/scenario"
)

type listCommand struct{}

func (listCommand) Run(e *env) error {
	var list strings.Builder
	for _, name := range scenario.Builtins() {
		// Not Load, which would prefer a file of that name.
		source, err := scenario.Source(name)
		if err != nil {
			return err
		}
		s, err := scenario.Parse(name, source, scenario.Options{})
		if err != nil {
			return err
		}
		fmt.Fprintf(&list, "%-16s %s\n", name, s.About)
		var variants []string
		for _, v := range s.Variants {
			variants = append(variants, v.Name)
		}
		if variants != nil {
			fmt.Fprintf(&list, "%-16s variants: %s\n", "", strings.Join(variants, ", "))
		}
	}
	_, err := fmt.Fprint(e.stdout, list.String())
	return err
}

type showCommand struct {
	Name string `arg:"" help:"A built-in's name."`
}

func (c *showCommand) Run(e *env) error {
	source, err := scenario.Source(c.Name)
	if err != nil {
		return err
	}
	_, err = e.stdout.Write(source)
	return err
}
