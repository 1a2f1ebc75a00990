include { path = find_in_parent_folders("root.hcl") }
terraform {
  source = "../module"
  extra_arguments "size" {
    commands  = ["plan", "apply"]
    arguments = ["-var-file=${get_terragrunt_dir()}/size.tfvars"]
  }
}
inputs = { name = file("name.txt"), zones = { north = [1, 2], south = [] } }
