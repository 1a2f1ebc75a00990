package job

import (
	"context"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/secret"
	"github.com/terrace-iac/terrace/internal/stack"
)

// SecretPlaces returns where secrets lie in the state of the stack in dir, as earlier runs, git and the code
// tell. It needs no working copy. s is nil for a stack that is gone.
func (r *Runner) SecretPlaces(ctx context.Context, dir string, s *stack.Located) secret.Places {
	noted := r.placesFile(dir).Read()
	if s == nil {
		return noted
	}
	j := &Job{r: r, Located: s, secrets: &secret.Masker{}, inputs: r.markedInputs(ctx, s), recorded: noted}
	j.recallSecrets(ctx)
	states := r.secretReads(ctx, s.States)
	if len(states) == 0 && !cty.ObjectVal(j.inputs).ContainsMarked() {
		return j.recorded
	}
	return j.recorded.With(s.Module.FlowOf(j.inputs, module.FlowOptions{BeforeInit: true, States: states}).Places)
}

// NoteSecretPlaces adds to those of the stack in dir, whose state is about to get another's objects.
func (r *Runner) NoteSecretPlaces(dir string, places secret.Places) error {
	if !places.HasSecret() {
		return nil
	}
	file := r.placesFile(dir)
	return file.Write(file.Read().With(places))
}
