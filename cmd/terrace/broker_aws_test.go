//go:build aws && unix

package main

import (
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

// moto keeps an account for each role that is assumed. The resources are of types with no random id.
const twoAWSAccounts = `
-- regions/terragrunt.hcl --
iam_role = "arn:aws:iam::111111111111:role/deployer"
-- regions/provider.tf --
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
  max_retries             = 1
}
provider "aws" {
  alias                   = "west"
  region                  = "eu-west-1"
  skip_metadata_api_check = true
  max_retries             = 1
}
-- regions/main.tf --
resource "aws_sns_topic" "deleted" { name = "deleted" }
resource "aws_cloudwatch_log_group" "found" { name = "found" }
-- regions/main.tf.next --
resource "aws_ssm_parameter" "east" {
  name           = "east"
  type           = "String"
  insecure_value = provider::aws::arn_parse(aws_cloudwatch_log_group.adopted.arn).account_id
}
resource "aws_ssm_parameter" "west" {
  provider       = aws.west
  name           = "west"
  type           = "String"
  insecure_value = provider::aws::arn_parse(aws_ssm_parameter.east.arn).region
}
removed {
  from = aws_cloudwatch_log_group.found
  lifecycle { destroy = false }
}
import {
  to = aws_cloudwatch_log_group.adopted
  id = "found"
}
resource "aws_cloudwatch_log_group" "adopted" { name = "found" }
-- other/terragrunt.hcl --
iam_role = "arn:aws:iam::222222222222:role/deployer"
-- other/main.tf --
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
  max_retries             = 1
}
resource "aws_ssm_parameter" "east" {
  name           = "east"
  type           = "String"
  insecure_value = "other"
}
`

// This is one story, because each bare command on this provider costs seconds.
func TestBrokerOnAWS(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		bothSides(t, engine, twoAWSAccounts, func(s *side) {
			s.env["AWS_ENDPOINT_URL"] = moto.Start(s)["AWS_ENDPOINT_URL"]
			s.installReal("aws")
			bare := s.bare
			s.bare = false // this only sets the scene
			s.run(byBroker, 0, "apply", "-auto-approve", "--working-dir", "regions")
			s.write("regions/main.tf", s.read("regions/main.tf.next"))
			s.bare = bare

			s.run(byBroker, 0, "run-all", "plan", "--out-dir", ".tmp/bundle", "--json-out-dir", ".tmp/json")
			s.holds(s.seeJSON("the plan of regions", s.read(".tmp/json/regions/tfplan.json")),
				`"importing"`, `"delete"`, "aws_sns_topic.deleted", `"insecure_value": "111111111111"`, `"region": "eu-west-1"`)
			s.holds(s.seeJSON("the plan of other", s.read(".tmp/json/other/tfplan.json")), "aws_ssm_parameter.east")

			s.run(byBroker, 0, "run-all", "apply", "--non-interactive", "--out-dir", ".tmp/bundle")
			state := s.seeState("regions")
			s.holds(state, "ssm:us-east-1:111111111111:parameter/east", "ssm:eu-west-1:111111111111:parameter/west",
				`"insecure_value": "us-east-1"`, `"name": "adopted"`)
			s.lacks(state, "aws_sns_topic")
			s.holds(s.seeState("other"), "ssm:us-east-1:222222222222:parameter/east")
		})
	})
}
