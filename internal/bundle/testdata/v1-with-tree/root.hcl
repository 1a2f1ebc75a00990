generate "note" {
  path      = "note.tf"
  if_exists = "overwrite"
  contents  = "# ${path_relative_to_include()}"
}
