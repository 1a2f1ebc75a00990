variable "name" {}

output "greeting" {
  value = "hello ${var.name}"
}
