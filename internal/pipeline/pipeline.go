// Package pipeline writes the CI pipeline of a tree, for GitHub Actions, GitLab CI/CD, Azure Pipelines or Atlantis.
//
// Environments become stages (stage.go), stages become jobs (job.go), and each job has one shell
// script (script.go). Those are the same everywhere. A file for each system adds what only it has:
// triggers, locks, approvals, credentials and the way of artifacts.
package pipeline

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/terrace-iac/terrace/internal/diag"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/project"
)

// maxShards keeps a pipeline within what the systems accept.
const maxShards = 32

// System is a CI system.
type System struct {
	Name, Title string
	// About says in a few lines what the pipeline does.
	About string

	file string // its usual place, from the top of the repository
	top  string // the variable that holds the top of the checkout
	base string // the shell word for the commit on which a pull request builds
	// signalsShell is set if a cancel signals only the step's own shell, which passes nothing on.
	signalsShell bool
	// reserved lists the keys of a job on which order, locks and credentials rest.
	reserved []string
	document func(*Pipeline) (mapping, error)
}

// Systems returns the systems for which there is a pipeline.
func Systems() []System { return []System{github, gitlab, azure, atlantis} }

const aboutPipelines = "It checks and plans pull requests, plans and applies the main branch one environment after another,\nand looks for drift daily."

// Tree is what a pipeline needs to know of a tree.
type Tree struct {
	Project *project.Project
	// Folder is the project's root from the top of the repository, with slashes.
	Folder string
	Stacks []Stack
	// ReadsStates is set if a stack has a terraform_remote_state, whose edge depends on the values of settings.
	ReadsStates bool
}

// Stack is a stack and the paths of its upstreams.
type Stack struct {
	Path, Environment string
	Upstreams         []string
	// StateInCheckout is set if its state is a file that would go with the job's machine.
	StateInCheckout bool
}

// Pipeline is the pipeline of one tree on one system.
type Pipeline struct {
	// Shards is the number of jobs among which each plan is split.
	Shards int
	// Notes tell a person what was assumed, and what is left to do.
	Notes []string
	// Danger, unless empty, says why the pipeline must not run yet.
	Danger string
	// RestsOnValues is set if the order of its stages may depend on any value in a stack file.
	RestsOnValues bool

	system System
	folder string
	stages []*stage // in an order in which they can run
	// format is the version to write. An earlier one only serves to know a stored file.
	format int
	settings
}

// New works out the stages, and reads the project's ci block.
func New(system System, t Tree) (*Pipeline, error) {
	if len(t.Stacks) == 0 {
		return nil, fmt.Errorf("there is no stack in or below %s", t.Project.Root)
	}
	if err := checkName("folder", t.Folder); err != nil {
		return nil, err
	}
	p := &Pipeline{Shards: 1, RestsOnValues: t.ReadsStates, format: formatVersion, system: system, folder: t.Folder}
	var err error
	if p.stages, err = stagesOf(t); err != nil {
		return nil, err
	}
	body := hcl.EmptyBody()
	if t.Project.CI != nil {
		body = t.Project.CI.Body
	}
	if p.settings, err = readSettings(body, system, p.stages); err != nil {
		return nil, err
	}
	p.addNotes(t)
	return p, p.checkPaths(t)
}

// checkPaths fails if a change to a stack would start no run.
func (p *Pipeline) checkPaths(t Tree) error {
	for _, s := range t.Stacks {
		dir := path.Join(t.Folder, s.Path)
		if len(p.paths) > 0 && !slices.ContainsFunc(p.paths, func(name string) bool { return strings.HasPrefix(dir+"/", name+"/") }) {
			return diag.At(p.pathsRange, "A stack lies outside paths", fmt.Sprintf("A change to %s would start no run. Paths count from the top of the repository.", dir))
		}
	}
	return nil
}

func (p *Pipeline) addNotes(t Tree) {
	if len(t.Project.Environments) == 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("%s declares no environments, so the order comes from the folders' names (%s), and nothing waits for approval. "+
			"To change that, declare them with after and protected.", project.File, p.order()))
	}
	for _, e := range t.Project.Environments {
		if e.Protected && !slices.ContainsFunc(p.stages, func(s *stage) bool { return s.name == e.Name }) {
			p.Notes = append(p.Notes, fmt.Sprintf("No stack is in the protected environment %q, so nothing waits for its approval. Check its paths in %s.", e.Name, project.File))
		}
	}
	if p.system.Name != atlantis.Name && p.install == "" && len(p.everyJob.steps)+len(p.everyJob.job) == 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The pipeline installs neither terrace nor an engine. Unless your runners have both, set install in the ci block of %s.", project.File))
	}
	if local := lists.Filter(t.Stacks, func(s Stack) bool { return s.StateInCheckout }); len(local) > 0 {
		p.Danger = fmt.Sprintf("%d of %d stacks, such as %s, keep their state in the checkout, where it is lost when a job ends. "+
			"Give them a remote backend before this pipeline applies anything.", len(local), len(t.Stacks), local[0].Path)
	}
}

// File is the pipeline's place, from the top of the repository.
func (p *Pipeline) File() string { return p.file }

// Branch is the branch that is applied.
func (p *Pipeline) Branch() string { return p.branch }

// Text returns the pipeline's file.
func (p *Pipeline) Text() ([]byte, error) {
	if p.Shards < 1 || p.Shards > maxShards {
		return nil, fmt.Errorf("--shards must be from 1 to %d", maxShards)
	}
	document, err := p.system.document(p)
	if err != nil {
		return nil, err
	}
	body, err := encode(document)
	return append([]byte(p.header()), body...), err
}
