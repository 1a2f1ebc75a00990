variable "name" {}
variable "zones" {}
variable "size" {}
module "child" { source = "./child" }
resource "terraform_data" "it" { input = [var.name, var.zones, var.size] }
