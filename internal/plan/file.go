package plan

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// errUnknownFormat is ReadFile's error for a plan that only the engine can be trusted to read.
var errUnknownFormat = errors.New("terrace cannot read the plan file by itself")

// maxFileSize bounds a plan file, and each file within it when unpacked.
const maxFileSize = 64 << 20

// ReadFile reads a saved plan without the engine. It fails for one that is encrypted, damaged or too
// large, uses a feature that is not known here, or cannot be trusted to say which of its values are
// secret, as with changes to resources by an untested engine version. The caller then gives the
// output of `show -json` to FromJSONAndFile.
func ReadFile(path string) (*Plan, error) {
	data, err := readLimited(path)
	if err != nil {
		return nil, err
	}
	p, err := parseFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", path, errUnknownFormat, err)
	}
	return p, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

func parseFile(data []byte) (*Plan, error) {
	t, err := openPlan(data, planLayout)
	if err != nil {
		return nil, err
	}
	if t.writer, err = t.identifyWriter(); err != nil {
		return nil, err
	}
	p := &Plan{Timestamp: t.text(planTimestamp)}
	if p.Changes, err = t.changes(planChanges); err != nil {
		return nil, err
	}
	if p.Drift, err = t.changes(planDrift); err != nil {
		return nil, err
	}
	outputs, err := t.outputFacts()
	if err != nil {
		return nil, err
	}
	p.finish(outputs)
	p.Refreshes, err = t.refreshes(p)
	return p, err
}

// outputsInFile reads just the outputs of a plan file, which may be of any engine version.
func outputsInFile(path string) (outputFacts, error) {
	data, err := readLimited(path)
	if err != nil {
		return outputFacts{}, err
	}
	t, err := openPlan(data, layout{data: numbers{planOutputs}, integers: numbers{planFormat, planErrored}, open: true})
	if err != nil {
		return outputFacts{}, err
	}
	return t.outputFacts()
}

func (t *tfplan) outputFacts() (facts outputFacts, err error) {
	facts.errored, facts.refused = t.flag(planErrored), t.writer.terraform && !t.flag(planApplyable)
	if facts.changes, err = t.outputChanges(); err != nil {
		return outputFacts{}, err
	}
	if facts.refreshed, err = t.stateOutputs(refreshedState); err != nil {
		return outputFacts{}, err
	}
	if facts.previous, err = t.stateOutputs(previousState); err != nil {
		return outputFacts{}, err
	}
	return facts, nil
}

func openPlan(data []byte, fields layout) (*tfplan, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errors.New("it is encrypted, damaged, or no plan")
	}
	t := &tfplan{files: files, budget: &budget{}}
	if data, err = t.unzip("tfplan"); err != nil {
		return nil, err
	}
	if t.message, err = fields.parse(data, t.budget); err != nil {
		return nil, err
	}
	if t.integer(planFormat) != knownFormat {
		return nil, fmt.Errorf("it has format version %d", t.integer(planFormat))
	}
	return t, nil
}

func (t *tfplan) unzip(name string) ([]byte, error) {
	i := slices.IndexFunc(t.files.File, func(file *zip.File) bool { return file.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("it has no %s", name)
	}
	file := t.files.File[i]
	if file.UncompressedSize64 > maxFileSize { // the zip reader holds a file to its stated size
		return nil, fmt.Errorf("its %s is larger than %d MiB", name, maxFileSize>>20)
	}
	entry, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return io.ReadAll(entry)
}

// refreshes decides Plan.Refreshes for a plan that is otherwise complete.
func (t *tfplan) refreshes(p *Plan) (bool, error) {
	refreshOnly := t.integer(planMode) == modeRefreshOnly
	switch {
	case refreshOnly && p.drifted():
		return true, nil
	case !p.Empty():
		return false, nil
	case t.writer.terraform:
		return t.flag(planApplyable), nil
	case refreshOnly:
		return t.refreshAlteredState()
	}
	return t.dropsData, nil
}
