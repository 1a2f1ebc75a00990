package drift

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/value"
)

// importable gives, for common ARNs from their service on, the resource type and the id that its
// import takes. An id of "" is the ARN itself.
var importable = []struct{ pattern, kind, id string }{
	{`s3:::([^/]+)`, "aws_s3_bucket", "$1"},
	{`sqs:([^:]+):(\d+):(.+)`, "aws_sqs_queue", "https://sqs.$1.amazonaws.com/$2/$3"},
	{`sns:[^:]+:\d+:[^:]+`, "aws_sns_topic", ""},
	{`dynamodb:.*:table/([^/]+)`, "aws_dynamodb_table", "$1"},
	{`ec2:.*:(instance|vpc|subnet)/(.+)`, "aws_$1", "$2"},
	{`ec2:.*:(security-group|route-table|internet-gateway|network-interface|launch-template|vpc-endpoint)/(.+)`, "aws_$1", "$2"},
	{`ec2:.*:volume/(.+)`, "aws_ebs_volume", "$1"},
	{`ec2:.*:natgateway/(.+)`, "aws_nat_gateway", "$1"},
	{`ec2:.*:elastic-ip/(.+)`, "aws_eip", "$1"},
	{`ecr:.*:repository/(.+)`, "aws_ecr_repository", "$1"},
	{`eks:.*:cluster/(.+)`, "aws_eks_cluster", "$1"},
	{`iam::\d+:(role|user)/(?:.*/)?([^/]+)`, "aws_iam_$1", "$2"},
	{`iam::\d+:policy/.+`, "aws_iam_policy", ""},
	{`kms:.*:key/(.+)`, "aws_kms_key", "$1"},
	{`lambda:.*:function:([^:]+)`, "aws_lambda_function", "$1"},
	{`logs:.*:log-group:([^:]+)(?::\*)?`, "aws_cloudwatch_log_group", "$1"},
	{`rds:.*:db:(.+)`, "aws_db_instance", "$1"},
	{`route53:::hostedzone/(.+)`, "aws_route53_zone", "$1"},
	{`secretsmanager:.*:secret:.+`, "aws_secretsmanager_secret", ""},
	{`ssm:.*:parameter/.+`, "aws_ssm_parameter", ""},
}

func importPatterns() (patterns []*regexp.Regexp) {
	for _, form := range importable {
		patterns = append(patterns, regexp.MustCompile(`^arn:[^:]+:`+form.pattern+`$`))
	}
	return patterns
}

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// ImportRemedies returns the way to bring each of some unmanaged things under a stack.
func ImportRemedies(ids []string) [][]api.Remedy {
	all, patterns, taken := make([][]api.Remedy, len(ids)), importPatterns(), map[string]bool{}
	for i, id := range ids {
		kind, importID, title := "TYPE", id, "Manage it, with this in a stack's module and its resource type for TYPE"
		for j, pattern := range patterns {
			if form := importable[j]; pattern.MatchString(id) {
				kind, title = strings.ReplaceAll(pattern.ReplaceAllString(id, form.kind), "-", "_"), "Manage it, with this in a stack's module"
				if form.id != "" {
					importID = pattern.ReplaceAllString(id, form.id)
				}
				break
			}
		}
		address := kind + "." + nameFor(id)
		for n, first := 2, address; taken[address]; n++ {
			address = fmt.Sprintf("%s_%d", first, n)
		}
		taken[address] = true
		all[i] = []api.Remedy{
			{Title: title, Text: fmt.Sprintf("import {\n  to = %s\n  id = %s\n}", address, value.Literal(cty.StringVal(importID)).Bytes())},
			{Title: "Then, in the stack's folder, have the engine draft its block", Text: "terrace plan -generate-config-out=imported.tf"},
		}
	}
	return all
}

func nameFor(id string) string {
	id = strings.TrimRight(id, ":/*")
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(id[strings.LastIndexAny(id, ":/")+1:]), "_"), "_")
	if name == "" || name[0] <= '9' {
		return strings.TrimSuffix("imported_"+name, "_")
	}
	return name
}
