package stack

import (
	"fmt"
	"slices"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
)

// CodeFiles lists the files that decide what a stack does with these arguments. While its module is
// out of reach, those are its stack files.
func (l *Locator) CodeFiles(o *Outline, args engine.Args) ([]string, error) {
	files := append([]string{o.File}, o.Reads.Files...)
	if s, err := o.Located(); err == nil {
		code, err := s.Spec.List(s.Spec.Code(l.Modules, s.Module))
		if err != nil {
			return nil, fmt.Errorf("cannot list the stack's files: %w", err)
		}
		files = slices.Concat(files, code, o.VarFiles(args))
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// VarFiles returns every place where a var-file of the stack's, or of args, could be.
func (o *Outline) VarFiles(args engine.Args) []string {
	names := args.Values("var-file")
	for _, x := range o.ExtraArgs {
		named := append(engine.Args{"plan"}, x.Arguments...).Values("var-file")
		names = slices.Concat(names, x.RequiredVarFiles, x.OptionalVarFiles, named)
	}
	var files []string
	for _, name := range names {
		files = append(files, fsys.Abs(o.Folder(), name))
		if o.err == nil && o.located.Origin.Local {
			files = append(files, fsys.Abs(o.located.Spec.ModuleSource(), name))
		}
	}
	return files
}
