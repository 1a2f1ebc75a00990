variable "subnet_id" {
  type = string
}

variable "settings" {
  type = object({ host = string, port = number })
}

resource "terraform_data" "server" {
  input            = var.settings
  triggers_replace = var.subnet_id
}

output "id" {
  value = terraform_data.server.id
}
