package plan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/value"
)

// stack is a folder in which a test runs a real engine.
type stack struct {
	*testing.T
	engine, dir string
	env         process.Env
}

func eachEngine(t *testing.T, files string, test func(s *stack)) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		test(&stack{T: t, engine: engine, dir: testkit.Tree(t, files), env: testkit.Env()})
	})
}

func (s *stack) write(name, text string) { testkit.Write(s, filepath.Join(s.dir, name), text) }

func (s *stack) read(name string) []byte {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.Fatal(err)
	}
	return data
}

func (s *stack) try(args ...string) ([]byte, error) {
	return process.Output(s.Context(), process.Command{Path: s.engine, Args: args, Dir: s.dir, Env: s.env})
}

func (s *stack) run(args ...string) []byte {
	s.Helper()
	out, err := s.try(args...)
	if err != nil {
		s.Fatalf("%v: %v\n%s", args, err, out)
	}
	return out
}

// since reports whether the engine is of the given version or a later one.
func (s *stack) since(oldest string) bool {
	return s.version().GreaterThanOrEqual(version.Must(version.NewVersion(oldest)))
}

var versions memo.Map[string, *version.Version]

func (s *stack) version() *version.Version {
	s.Helper()
	v, err := versions.Get(s.engine, func() (*version.Version, error) {
		out, err := s.try("version")
		if err != nil {
			return nil, err
		}
		return version.NewVersion(strings.Fields(string(out))[1])
	})
	if err != nil {
		s.Fatal(err)
	}
	return v
}

// known reports whether ReadFile is meant to read this engine's changes to resources.
func (s *stack) known() bool {
	if !strings.HasSuffix(s.engine, "tofu") && knownTerraform.Check(s.version()) {
		return true
	}
	return knownEither.Check(s.version())
}

// readFile returns ReadFile's result. With an engine that is not known, it must refuse a plan that
// changes a resource, which is then read as terrace reads it.
func (s *stack) readFile(m made) *Plan {
	s.Helper()
	p, err := ReadFile(m.path)
	if !s.known() && errors.Is(err, errUnknownFormat) {
		p, err = FromJSONAndFile(m.shown, m.path)
	} else if !s.known() && err == nil && len(p.Changes)+len(p.Drift) > 0 {
		s.Fatalf("the changes by version %s were not left to the engine", s.version())
	}
	if err != nil {
		s.Fatal(err)
	}
	return p
}

// made is a plan in all the forms in which the engine gave it.
type made struct {
	path           string
	code           int
	destroy        bool
	printed, shown []byte
}

func (s *stack) makePlan(args ...string) made {
	s.Helper()
	m := made{path: filepath.Join(s.dir, "saved"), destroy: slices.Contains(args, "-destroy")}
	_ = os.Remove(m.path) // a failed plan must not pass for the one before
	var err error
	m.printed, err = s.try(append([]string{"plan", "-input=false", "-detailed-exitcode", "-out=saved"}, args...)...)
	m.code = process.ExitCode(err)
	if _, missing := os.Stat(m.path); missing != nil {
		s.Fatalf("plan %v: %v\n%s", args, err, m.printed)
	}
	m.shown = s.run("show", "-json", "saved")
	return m
}

// plan makes a plan, and holds every way to read it against the others and the exit code.
func (s *stack) plan(args ...string) *Plan {
	s.Helper()
	m := s.makePlan(args...)
	p := s.readFile(m)
	wantSame(s, p, s.fromJSON(m))
	return p
}

// planEitherWay is plan for one that ReadFile may leave to the engine.
func (s *stack) planEitherWay(args ...string) *Plan {
	s.Helper()
	m := s.makePlan(args...)
	shown := s.fromJSON(m)
	switch p, err := ReadFile(m.path); {
	case errors.Is(err, errUnknownFormat):
		s.Log(err)
	case err != nil:
		s.Fatal(err)
	default:
		wantSame(s, p, shown)
	}
	return shown
}

// fromJSON reads a plan as after errUnknownFormat, and checks it against all but ReadFile.
func (s *stack) fromJSON(m made) *Plan {
	s.Helper()
	p, err := FromJSONAndFile(m.shown, m.path)
	if err != nil {
		s.Fatal(err)
	}
	if p.Empty() != (m.code == 0) || p.Incomplete != (m.code == 1) {
		s.Errorf("the engine exited %d, but Empty is %v and Incomplete %v", m.code, p.Empty(), p.Incomplete)
	}
	untyped, err := FromJSONAndFile(m.shown, "")
	if err != nil {
		s.Fatal(err)
	}
	// The JSON of a destroy lacks the prior outputs, which an empty one leaves in place.
	whole := !p.Incomplete && (!m.destroy || !p.Empty())
	if found := Uncovered(untyped, p); len(found) > 0 && whole {
		s.Errorf("the JSON alone claims more than the plan file: %v", found)
	}
	wantSame(s, roundTrip(s, p), p)
	wantList(s, "scanned changes", actions(scan(m.printed).Changes()), actions(p.Changes)...)
	return p
}

// apply applies the last plan, and checks its outputs against the state before and after.
func (s *stack) apply(p *Plan) {
	s.Helper()
	wantList(s, "prior outputs", outputLines(p.PriorOutputs), outputLines(s.stateOutputs())...)
	if !p.Empty() {
		s.run("apply", "-input=false", "saved")
	}
	after := s.stateOutputs()
	if found := outputsBeyond(p, &Plan{Outputs: after}); len(found) > 0 {
		s.Errorf("the state's outputs are not as planned: %v", found)
	}
	for name, real := range after {
		planned := p.Outputs[name]
		if real.IsMarked() && !planned.IsMarked() || real.Type().TestConformance(planned.Type()) != nil {
			s.Errorf("output %s was planned as %#v and is %#v", name, planned, real)
		}
	}
}

func (s *stack) stateOutputs() map[string]cty.Value {
	s.Helper()
	var state struct{ Outputs map[string]storedValue }
	if data, err := os.ReadFile(filepath.Join(s.dir, "terraform.tfstate")); !errors.Is(err, os.ErrNotExist) {
		if err := decodeJSON(data, &state); err != nil {
			s.Fatal(err)
		}
	}
	outputs, err := loadValues(state.Outputs)
	if err != nil {
		s.Fatal(err)
	}
	return outputs
}

func outputLines(outputs map[string]cty.Value) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		lines = append(lines, fmt.Sprintf("%s = %s %#v", name, value.JSON(outputs[name]), outputs[name].Type()))
	}
	return lines
}

func scan(printed []byte) *Scanner {
	var s Scanner
	for line := range bytes.Lines(printed) {
		s.Line(string(line))
	}
	return &s
}

// actions gives a sorted "ADDRESS ACTION" for each change.
func actions(changes []Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, c.Address+" "+string(c.Action))
	}
	slices.Sort(lines)
	return lines
}

func find(t testing.TB, changes []Change, address string) Change {
	t.Helper()
	i := slices.IndexFunc(changes, func(c Change) bool { return c.Address == address })
	if i < 0 {
		t.Fatalf("no change to %s among %q", address, actions(changes))
	}
	return changes[i]
}

func wantList(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n  %s\nwant:\n  %s", what, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func wantValue(t testing.TB, what string, got, want cty.Value) {
	t.Helper()
	if isMissing(got) || !got.RawEquals(want) {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

// unrefined leaves only the type of each unknown. What more is known differs between engines.
func unrefined(v cty.Value) cty.Value {
	v, _ = cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		if part.IsKnown() {
			return part, nil
		}
		return cty.UnknownVal(part.Type()).WithSameMarks(part), nil
	})
	return v
}

func wantShown(t testing.TB, v cty.Value, member, want string) {
	t.Helper()
	if got := value.Display(value.Members(v)[member]); string(got) != want {
		t.Errorf("%s is %s, want %s", member, got, want)
	}
}

type failer interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

func roundTrip(t failer, p *Plan) *Plan {
	t.Helper()
	data, err := p.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	back, err := Unmarshal(data)
	if err != nil {
		t.Fatal(err)
	}
	return back
}

// wantSame compares two plans in every field, with types and marks, and without Marshal's help.
func wantSame(t failer, a, b *Plan) {
	t.Helper()
	x, y := fields(a), fields(b)
	for _, key := range keysOfBoth(x, y) {
		if isMissing(x[key]) || isMissing(y[key]) || !x[key].RawEquals(y[key]) {
			t.Errorf("the plans differ in %s:\n%#v\n%#v", key, x[key], y[key])
		}
	}
}

func fields(p *Plan) map[string]cty.Value {
	all := map[string]cty.Value{"flags": cty.StringVal(fmt.Sprint(p.ChangedOutputs, p.Incomplete, p.Refreshes))}
	for list, changes := range map[string][]Change{"change": p.Changes, "drift": p.Drift, "invocation": p.Invocations} {
		for i, c := range changes {
			key := fmt.Sprintln(list, i, c.Address, c.PreviousAddress, c.Deposed, c.Action, c.ImportID, c.Tainted)
			all[key+"before"], all[key+"after"] = c.Before, c.After
		}
	}
	for name, v := range p.Outputs {
		all["output "+name] = v
	}
	for name, v := range p.PriorOutputs {
		all["prior output "+name] = v
	}
	return all
}
