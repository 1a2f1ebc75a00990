package drift

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace-iac/terrace/internal/state"
)

func TestParseInventory(t *testing.T) {
	for _, printed := range []string{
		"a\nb c", "\ufeffb c\r\n\r\n a \r\na\r\n", "\ufeff\n[\r\n \"b c\", \"a\", null]\r\n", "\"a\"\n\"b c\"\n", "\xff\xfea\x00\n\x00b\x00 \x00c\x00",
	} {
		if ids, err := ParseInventory([]byte(printed)); err != nil || !slices.Equal(ids, []string{"a", "b c"}) {
			t.Errorf("%q: got %q, %v", printed, ids, err)
		}
	}
	for printed, want := range map[string]string{
		`{"ids": []}`: "JSON array", `[{"id": "a"}]`: "JSON array", `["a"`: "JSON array", `["a"]["b"]`: "JSON array",
		"a\nb\tc": "line 2 has a tab", `["a\u001b[0m"]`: "item 1 has a tab or another control", `"a",`: "line 1 has a stray quote", "\xfc": "UTF-8",
		"Logged in.\n[\"a\", \"b\"]": "line 2 begins JSON", "a\nnull": "line 2 is null",
	} {
		if _, err := ParseInventory([]byte(printed)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", printed, err, want)
		}
	}
}

func TestManaged(t *testing.T) {
	var m Managed
	m.Add(&state.State{Resources: []state.Resource{
		{Managed: true, Attributes: []byte(`{"id": "Main", "description": "words", "arn": "arn:aws:logs:r:1:log-group:app",
			"os_disk": [{"managed_disk_id": "/subscriptions/1/resourceGroups/RG/disks/d"}],
			"self_link": "https://www.googleapis.com/compute/v1/projects/p/zones/z/instances/i"}`)},
		{Attributes: []byte(`{"id": "only-read"}`)},
	}})
	for id, want := range map[string]bool{
		"Main": true, "main": false, "words": false, "only-read": false,
		"arn:aws:logs:r:1:log-group:app:*": true, "arn:aws:logs:other:1:log-group:app": false,
		"/subscriptions/1/resourcegroups/rg/disks/D": true, "/subscriptions/1/resourceGroups/RG": false,
		"//compute.googleapis.com/projects/p/zones/z/instances/i": true, "projects/p/zones/z/instances/j": false,
	} {
		if m.Has(id) != want {
			t.Errorf("Has(%s) is not %t", id, want)
		}
	}
}

func TestImportBlocks(t *testing.T) {
	cases := [][3]string{
		{"arn:aws:s3:::my.logs", "aws_s3_bucket.my_logs", "my.logs"},
		{"arn:aws:s3:::my-logs", "aws_s3_bucket.my_logs_2", "my-logs"},
		{"arn:aws:s3:::my-logs-2", "aws_s3_bucket.my_logs_2_2", "my-logs-2"},
		{"arn:aws:sqs:eu-west-1:1:jobs", "aws_sqs_queue.jobs", "https://sqs.eu-west-1.amazonaws.com/1/jobs"},
		{"arn:aws:ec2:r:1:security-group/sg-1", "aws_security_group.sg_1", "sg-1"},
		{"arn:aws:iam::1:role/team/2nd", "aws_iam_role.imported_2nd", "2nd"},
		{"arn:aws:sns:r:1:alerts", "aws_sns_topic.alerts", "arn:aws:sns:r:1:alerts"},
		{`"${file("x")}" %{ /`, "TYPE.file_x", `"${file("x")}" %{ /`},
	}
	var ids []string
	for _, c := range cases {
		ids = append(ids, c[0])
	}
	for i, remedies := range ImportRemedies(ids) {
		file, diags := hclsyntax.ParseConfig([]byte(remedies[0].Text), "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		id, _ := file.Body.(*hclsyntax.Body).Blocks[0].Body.Attributes["id"].Expr.Value(nil)
		if !strings.Contains(remedies[0].Text, "to = "+cases[i][1]+"\n") || text(id) != cases[i][2] {
			t.Errorf("want %q, got:\n%s", cases[i], remedies[0].Text)
		}
	}
}
