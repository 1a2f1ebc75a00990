inputs = {
  name = "net"
}
