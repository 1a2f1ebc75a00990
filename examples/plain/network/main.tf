variable "cidr" {
  type = string
}

resource "terraform_data" "vpc" {
  triggers_replace = var.cidr
}

resource "terraform_data" "subnet" {
  for_each = { a = 0, b = 1 }

  triggers_replace = [terraform_data.vpc.id, cidrsubnet(var.cidr, 8, each.value)]
}

output "cidr" {
  value = var.cidr
}

output "vpc_id" {
  value = terraform_data.vpc.id
}

output "subnet_ids" {
  value = { for zone, subnet in terraform_data.subnet : zone => subnet.id }
}
