data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

data "terraform_remote_state" "database" {
  backend = "local"
  config  = { path = "../database/terraform.tfstate" }
}

locals {
  network  = data.terraform_remote_state.network.outputs
  database = data.terraform_remote_state.database.outputs
}
