resource "terraform_data" "firewall" {
  input = { allow = local.network.cidr }
}

resource "terraform_data" "instance" {
  triggers_replace = local.network.subnet_ids["a"]
}

output "address" {
  value = "${terraform_data.instance.id}.db.example.com"
}

output "port" {
  value = 5432
}
