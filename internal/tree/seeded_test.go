package tree_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/orchestrator"
)

var (
	seed  = flag.Uint64("seed", 1, "the first seed of the generated trees")
	edits = flag.Int("edits", 4, "how many edits to hold against real plans")
)

// A sample is a generated tree. Each of its files holds a token, which an edit changes, and which
// finds its way into the resource and the output of every stack that uses the file.
type sample struct {
	*rand.Rand
	t   *testing.T
	dir string
	// users maps each file to the stacks that use it themselves.
	users     map[string][]string
	upstreams map[string]string
}

const token = "TOKEN"

// inert reports whether a file can change without changing a plan.
func inert(file string) bool { return path.Base(file) == ".terraform.lock.hcl" }

// use writes a file, and notes that a stack uses it. It returns its path as HCL.
func (s *sample) use(stack, file, text string) string {
	testkit.Write(s.t, filepath.Join(s.dir, file), text+"\n")
	s.users[file] = append(s.users[file], stack)
	return `"${get_repo_root()}/` + file + `"`
}

// either picks one of two names, so that stacks share some files and not others.
func (s *sample) either(format string) string { return fmt.Sprintf(format, s.IntN(2)) }

func newSample(t *testing.T, seed uint64) *sample {
	s := &sample{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, dir: testkit.Tree(t, ""), users: map[string][]string{}, upstreams: map[string]string{}}
	s.use("", "README.md", token)
	s.use("", "modules/unused/main.tf", "# "+token)
	var stacks []string
	for i := range 6 {
		name := fmt.Sprint("live/s", i)
		source := name
		if i == 2 {
			name, source = "live/bp/.terragrunt-stack/s2", "units/s2"
		}
		if i > 0 && s.IntN(2) == 0 {
			s.upstreams[name] = stacks[s.IntN(i)]
		}
		s.addStack(name, source)
		stacks = append(stacks, name)
	}
	commit(t, s.dir)
	must(t, generate(t, s.dir))
	return s
}

// addStack writes a stack's files into dir, which is not its name if it is generated.
func (s *sample) addStack(name, dir string) {
	var blocks, settings []string
	parts, upstream := []string{`"` + token + `"`}, `""`
	if s.upstreams[name] != "" {
		blocks, upstream = append(blocks, `dependency "up" { config_path = "${get_repo_root()}/`+s.upstreams[name]+`" }`), "dependency.up.outputs.all"
	}
	passed := `""`
	for _, feature := range []func(){
		func() {
			blocks = append(blocks, "include { path = "+s.use(name, s.either("root%d.hcl"), `inputs = { inherited = "`+token+`" }`)+" }")
		},
		func() { parts = append(parts, "file("+s.use(name, s.either("data/%d.txt"), token)+")") },
		func() {
			parts = append(parts, "templatefile("+s.use(name, s.either("data/%d.tpl"), token+" ${x}")+", { x = "+upstream+" })")
		},
		func() { passed = s.use(name, s.either("data/passed%d.txt"), token) },
		func() { s.use(name, dir+"/.terraform.lock.hcl", "# "+token) },
		func() {
			folder := path.Dir(s.use(name, s.either("sets/%d/a.txt"), token))
			parts = append(parts, fmt.Sprintf(`join("", [for f in fileset(%s", "*.txt") : file(%[1]s/${f}")])`, folder))
		},
		func() {
			file := s.either("settings/%d")
			s.use(name, file+".txt", token)
			config := s.use(name, file+".hcl", `locals { a = "`+token+`${file("`+path.Base(file)+`.txt")}" }`)
			parts = append(parts, "read_terragrunt_config("+config+").locals.a")
		},
		func() {
			file := s.use(name, s.either("vars/%d.tfvars"), `from_file = "`+token+`"`)
			settings = append(settings, "extra_arguments \"v\" {\ncommands = [\"plan\", \"apply\"]\nrequired_var_files = ["+file+"]\n}")
		},
		func() {
			file := s.either("vars/linked%d.tfvars")
			s.use(name, file, `from_link = "`+token+`"`)
			link(s.t, s.dir, dir+"/link.auto.tfvars", "../../"+file)
		},
	} {
		if s.IntN(2) == 0 {
			feature()
		}
	}
	if dir != name {
		values := s.use(name, "data/values.txt", token)
		s.use(name, "live/bp/terragrunt.stack.hcl", "unit \"s2\" {\nsource = \"../../"+dir+"\"\npath = \"s2\"\nvalues = { a = \""+token+"${file("+values+")}\" }\n}")
		parts = append(parts, "values.a")
	}
	s.use(name, dir+"/terragrunt.hcl", fmt.Sprintf("%s\nterraform {\nsource = \"${get_repo_root()}/modules//%s\"\n%s\n}\ninputs = { passed = %s, parts = [%s] }",
		strings.Join(blocks, "\n"), s.addModule(name), strings.Join(settings, "\n"), passed, strings.Join(append(parts, upstream), ", ")))
}

// addModule gives a stack a module that calls another, which calls a third, which reads a file.
func (s *sample) addModule(stack string) string {
	n := s.IntN(3)
	name, middle, inner := fmt.Sprint("top", n), fmt.Sprint("middle", n), fmt.Sprint("inner", n%2)
	s.use(stack, "modules/"+name+"/main.tf", `
variable "parts" { type = list(string) }
variable "passed" {}
variable "inherited" { default = "" }
variable "from_file" { default = "" }
variable "from_link" { default = "" }
module "m" { source = "../`+middle+`" }
locals { all = sha1(jsonencode(["`+token+`", var.parts, var.passed == "" ? "" : file(var.passed), var.inherited, var.from_file, var.from_link, module.m.a, local.common])) }
resource "terraform_data" "it" { input = local.all }
output "all" { value = local.all }`)
	common := fmt.Sprintf("common/%d.tf", n/2)
	s.use(stack, common, `locals { common = "`+token+`" }`)
	link(s.t, s.dir, "modules/"+name+"/common.tf", "../../"+common)
	s.use(stack, "modules/"+middle+"/main.tf", `module "m" { source = "../`+inner+`" }`+"\n"+`output "a" { value = "`+token+`${module.m.a}" }`)
	s.use(stack, "modules/"+inner+"/main.tf", `output "a" { value = "`+token+`${file("${path.module}/../files/`+inner+`.txt")}" }`)
	s.use(stack, "modules/files/"+inner+".txt", token)
	return name
}

func (s *sample) files() []string { return slices.Sorted(maps.Keys(s.users)) }

// reached names the stacks that use a file, and those downstream.
func (s *sample) reached(file string) string {
	stacks := slices.DeleteFunc(slices.Clone(s.users[file]), func(name string) bool { return name == "" })
	for i := 0; i < len(stacks); i++ {
		for downstream, upstream := range s.upstreams {
			if upstream == stacks[i] {
				stacks = append(stacks, downstream)
			}
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(stacks))), " ")
}

// edited calls do while a file is edited, with what --changed selects.
func (s *sample) edited(file string, do func(selected string)) {
	full := filepath.Join(s.dir, file)
	was, err := os.ReadFile(full)
	must(s.t, err)
	testkit.Write(s.t, full, strings.ReplaceAll(string(was), token, "EDITED"))
	must(s.t, generate(s.t, s.dir))
	do(selected(s.t, filepath.Join(s.dir, "live"), api.Selection{Changed: "main"}))
	testkit.Write(s.t, full, string(was))
}

func short(names string) string { return strings.ReplaceAll(names, "live/", "") }

func TestChangedSelectsJustTheStacksThatUseAFile(t *testing.T) {
	for _, seed := range []uint64{*seed, *seed + 1} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newSample(t, seed)
			for _, file := range s.files() {
				s.edited(file, func(selected string) { expect(t, file, selected, short(s.reached(file))) })
			}
		})
	}
}

func TestChangedSelectsEveryStackWhosePlanDiffers(t *testing.T) {
	engine := testkit.Engine(t)
	s := newSample(t, *seed)
	run := func(args ...string) *orchestrator.Result {
		result, err := orchestrator.Run(t.Context(), orchestrator.Request{Dir: filepath.Join(s.dir, "live"), Args: args, NoEarlyStart: true,
			Settings: orchestrator.Settings{Engine: engine, Env: testkit.Env(), NoProviderCache: true}})
		must(t, err)
		return result
	}
	run("apply", "-auto-approve")
	files := s.files()
	for _, i := range s.Perm(len(files))[:min(*edits, len(files))] {
		s.edited(files[i], func(selected string) {
			var differ []string
			for _, stack := range run("plan").Stacks {
				if stack.Status != orchestrator.Unchanged {
					differ = append(differ, stack.Path)
				}
			}
			if slices.Sort(differ); !inert(files[i]) || len(differ) > 0 {
				expect(t, files[i], selected, strings.Join(differ, " "))
			}
		})
	}
}
