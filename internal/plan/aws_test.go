//go:build aws

package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
	"github.com/terrace-iac/terrace/internal/value"
)

const onAWS = `
-- main.tf --
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
  max_retries             = 1
}
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "s" {
  vpc_id     = aws_vpc.v.id
  cidr_block = local.same
  tags       = { name = local.name }
}
resource "aws_security_group" "g" {
  vpc_id      = aws_vpc.v.id
  description = local.same
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["10.5.0.0/16", local.cidr]
  }
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["10.9.0.0/16"]
  }
  dynamic "egress" {
    for_each = split(",", local.cidr)
    content {
      from_port   = 0
      to_port     = 0
      protocol    = "-1"
      cidr_blocks = [egress.value]
    }
  }
}
resource "aws_ssm_parameter" "p" {
  name  = local.name
  type  = "SecureString"
  value = "hunter2"
}
resource "aws_cloudwatch_metric_alarm" "a" {
  count               = fileexists("with-alarm") ? 1 : 0 # moto cannot create one
  alarm_name          = "a"
  comparison_operator = "GreaterThanThreshold"
  evaluation_periods  = 1
  metric_name         = "m"
  namespace           = "n"
  period              = 60
  statistic           = "Sum"
  threshold           = 0.1
  alarm_actions       = ["arn:aws:sns:us-east-1:123456789012:m", "arn:aws:sns:us-east-1:123456789012:${local.name}"]
}
resource "aws_dynamodb_table" "t" {
  name         = "t${replace(local.same, "/", "-")}"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "k"
  tags         = { name = local.name }
  attribute {
    name = "k"
    type = "S"
  }
}
data "aws_iam_policy_document" "d" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["arn:aws:s3:::${local.name}"]
  }
}
resource "aws_iam_policy" "p" { policy = data.aws_iam_policy_document.d.json }
output "subnet" { value = aws_subnet.s }
output "table" { value = aws_dynamodb_table.t }
output "ipv6" { value = aws_subnet.s.ipv6_cidr_block }
output "ingress" { value = aws_security_group.g.ingress }
`

func TestWithTheAWSProvider(t *testing.T) {
	withProviders(t, onAWS, func(s *stack) {
		s.env = moto.Start(s).With(process.Env{"TF_CLI_CONFIG_FILE": s.env["TF_CLI_CONFIG_FILE"]})
		inputs := func(same, name, cidr string) {
			s.write("inputs.tf", fmt.Sprintf("locals {\nsame = %s\nname = %s\ncidr = %s\n}", same, name, cidr))
		}
		const unknown, same = "tostring(jsondecode(timestamp()))", `"10.0.1.0/24"`
		inputs(same, `"old"`, `"10.6.0.0/16"`)
		s.run("apply", "-auto-approve")

		s.write("with-alarm", "")
		inputs(unknown, unknown, unknown)
		review := s.planEitherWay()
		if strings.HasSuffix(s.engine, "tofu") { // its read is left to the engine, so compare the readers without it
			s.plan("-target=aws_cloudwatch_metric_alarm.a", "-target=aws_dynamodb_table.t", "-target=aws_security_group.g",
				"-target=aws_ssm_parameter.p", "-target=aws_subnet.s")
		}
		wantList(s, "previewed changes", actions(review.Changes),
			"aws_cloudwatch_metric_alarm.a[0] create", "aws_dynamodb_table.t replace", "aws_iam_policy.p update",
			"aws_security_group.g replace", "aws_ssm_parameter.p replace", "aws_subnet.s replace",
			"data.aws_iam_policy_document.d read")
		wantShown(s, find(s, review.Changes, "aws_ssm_parameter.p").After, "value", `"`+value.SensitiveText+`"`)
		wantShown(s, find(s, review.Drift, "aws_vpc.v").After, "tags", `{}`)

		inputs(same, `"a"`, `"10.1.0.0/16"`)
		actual := s.plan()
		wantList(s, "real changes", actions(actual.Changes),
			"aws_cloudwatch_metric_alarm.a[0] create", "aws_dynamodb_table.t update", "aws_iam_policy.p update",
			"aws_security_group.g update", "aws_ssm_parameter.p replace", "aws_subnet.s update")
		if found := Uncovered(review, actual); len(found) > 0 {
			s.Errorf("not covered:\n%s", report(found))
		}
	})
}
