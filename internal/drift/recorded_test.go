package drift

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/module"
	"github.com/terrace-iac/terrace/internal/plan"
	"github.com/terrace-iac/terrace/internal/state"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// recorded returns a plan that testdata/aws/record.sh made with the AWS provider.
func recorded(engine, name string) Stack {
	dir := filepath.Join("testdata", "aws")
	s := Stack{
		Plan:  must(plan.FromJSONAndFile(must(os.ReadFile(filepath.Join(dir, engine+"-"+name+".json"))), "")),
		State: must(state.Parse(must(os.ReadFile(filepath.Join(dir, engine+"-state.json"))))),
		Code:  map[string]*module.Resource{},
	}
	find := must((&module.Parser{}).Load(dir, engine == "tofu")).Resources(map[string]cty.Value{"edited": cty.BoolVal(name == "drifted")})
	for _, change := range s.Plan.Drift {
		s.Code[change.Address] = find(change.Address)
	}
	return s
}

func eachRecording(t *testing.T, name string, test func(t *testing.T, s Stack)) {
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) { test(t, recorded(engine, name)) })
	}
}

// lines has one for each attribute of each finding.
func lines(findings []Finding) (all []string) {
	for _, f := range findings {
		if len(f.Attributes) == 0 {
			all = append(all, string(f.Class)+" "+f.Address)
		}
		for _, a := range f.Attributes {
			all = append(all, string(f.Class)+" "+f.Address+" "+a.Path+": "+a.Before+" -> "+a.After)
		}
	}
	return all
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func TestCleanApplyHasNoFinding(t *testing.T) {
	eachRecording(t, "clean", func(t *testing.T, s Stack) {
		if len(s.Plan.Drift) < 10 || len(s.Plan.ChangedOutputs) == 0 {
			t.Fatalf("the recording has too little noise: %d resources, outputs %v", len(s.Plan.Drift), s.Plan.ChangedOutputs)
		}
		wantLines(t, lines(Classify(s)))
		wantLines(t, lines(Reverts(s.Plan, nil)))
	})
}

const port22 = `{"cidr_blocks":["0.0.0.0/0"],"from_port":22,"protocol":"tcp","to_port":22}`

var recordedReverts = []string{
	`would-revert aws_security_group.inline ingress[]: null -> ` + port22,
	`would-revert aws_sns_topic.deleted`,
	`would-revert aws_ssm_parameter.password value: (sensitive value) -> (sensitive value)`,
	`would-revert aws_subnet.retagged tags.Team: "web" -> "ops"`,
}

func TestClassesOfRecordedDrift(t *testing.T) {
	eachRecording(t, "drifted", func(t *testing.T, s Stack) {
		// aws_subnet.adopted is missing: its code has caught up with the change.
		wantLines(t, lines(Classify(s)), append(slices.Clone(recordedReverts),
			`silent aws_iam_policy.spare attachment_count: 0 -> 1`,
			`silent aws_iam_role.app managed_policy_arns[]: null -> "arn:aws:iam::123456789012:policy/spare"`,
			`silent aws_s3_bucket.plain versioning[0].enabled: false -> true`,
			// The group's own egress rule has these very values.
			`silent module.group["all"].aws_security_group.this ingress[]: null -> {"cidr_blocks":["0.0.0.0/0"],"from_port":0,"protocol":"-1","to_port":0}`,
			`silent module.group["port"].aws_security_group.this ingress[]: null -> `+port22,
			// The provider merges this one with the rule for 10.0.0.0/8.
			`silent module.group["range"].aws_security_group.this ingress[]: null -> {"cidr_blocks":["0.0.0.0/0"],"from_port":443,"protocol":"tcp","to_port":443}`,
			`unapplied aws_sns_topic.new[0]`,
			`unapplied aws_subnet.retagged tags.Tier: "1" -> "2"`,
			`ignored aws_ssm_parameter.rotated value: (sensitive value) -> (sensitive value)`,
			`ignored aws_vpc.main tags.Scanned: null -> "yes"`,
		)...)
		wantLines(t, lines(Reverts(s.Plan, nil)), recordedReverts...)
	})
}

func TestRemediesOfRecordedDrift(t *testing.T) {
	eachRecording(t, "drifted", func(t *testing.T, s Stack) {
		var all strings.Builder
		for _, f := range Classify(s) {
			all.WriteString(f.Detail + "\n")
			for _, remedy := range f.Remedies("envs/my app") {
				all.WriteString(remedy.Text + "\n")
				if _, diags := hclsyntax.ParseConfig([]byte(remedy.Text), "", hcl.InitialPos); diags.HasErrors() && !strings.HasPrefix(remedy.Text, "terrace ") {
					t.Errorf("%s: %v", remedy.Text, diags)
				}
			}
		}
		for _, want := range []string{
			"terrace apply -target=aws_subnet.retagged '--working-dir=envs/my app'\n",
			"tags = {\n  Team = \"ops\"\n  Tier = \"1\"\n}\n",
			"ingress {\n  cidr_blocks = [\"0.0.0.0/0\"]\n  from_port   = 22\n",
			"removed {\n  from = aws_security_group.inline\n",
			`terrace state rm module.group\[\"port\"].aws_security_group.this `,
			"# value holds a secret",
			"# ingress is made of separate resources. Add one for this, and import it:\n# " + port22,
			"creates it again, and with that changes terraform_data.follower\n",
		} {
			if !strings.Contains(all.String(), want) {
				t.Errorf("%q is missing from:\n%s", want, &all)
			}
		}
		if strings.Contains(all.String(), "-secret") {
			t.Errorf("a secret shows:\n%s", &all)
		}
	})
}

func TestRecordedStateHoldsNestedIDs(t *testing.T) {
	eachRecording(t, "clean", func(t *testing.T, s Stack) {
		var managed Managed
		managed.Add(s.State)
		_, rest, _ := strings.Cut(string(s.State.Resources[slices.IndexFunc(s.State.Resources, func(r state.Resource) bool {
			return r.Type == "aws_instance"
		})].Attributes), `"volume_id":"`)
		volume, _, _ := strings.Cut(rest, `"`)
		for id, want := range map[string]bool{
			"arn:aws:ec2:us-east-1:123456789012:volume/" + volume:    true,
			"arn:aws:ec2:us-east-1:123456789012:volume/vol-0123abcd": false,
			"arn:aws:s3:::logs":                       true,
			"arn:aws:sqs:us-east-1:123456789012:logs": false, // a bucket has that id
		} {
			if managed.Has(id) != want {
				t.Errorf("Has(%s) is not %t", id, want)
			}
		}
	})
}
