unit "net" {
  source = "../unit"
  path   = "net"
}

unit "app" {
  source = "../unit"
  path   = "app"

  autoinclude {
    dependency "net" {
      config_path = unit.net.path
    }
    inputs = { name = dependency.net.outputs.greeting }
  }
}
