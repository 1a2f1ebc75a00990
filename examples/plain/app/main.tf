module "server" {
  source   = "../modules/server"
  for_each = local.network.subnet_ids

  subnet_id = each.value
  settings  = { host = local.database.address, port = local.database.port }
}

resource "terraform_data" "balancer" {
  input            = [for server in module.server : server.id]
  triggers_replace = local.network.vpc_id
}
