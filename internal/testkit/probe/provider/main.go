// Command provider is the provider that package probe describes.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terrace-iac/terrace/internal/testkit/probe"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	p := &provider{log: probe.Log(os.Getenv(probe.LogVariable)), stopped: make(chan struct{})}
	traits, err := os.ReadFile(filepath.Join(filepath.Dir(os.Args[0]), probe.TraitsFile))
	if err := errors.Join(err, json.Unmarshal(traits, &p.Traits), noteStart(p.log)); err != nil {
		return err
	}
	if p.Protocol == 5 {
		return tf5server.Serve(probe.Address, func() tfprotov5.ProviderServer { return protocol5{p: p} })
	}
	return tf6server.Serve(probe.Address, func() tfprotov6.ProviderServer { return protocol6{p: p} })
}

func noteStart(to probe.Log) error {
	origin := &probe.Origin{Provider: "probe", Parent: os.Getppid(), Sockets: os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), Env: os.Environ()}
	if info, err := os.Stat(origin.Sockets); err == nil {
		origin.SocketsMode = info.Mode().Perm()
	}
	var err error
	origin.Dir, err = os.Getwd()
	return errors.Join(err, to.Add(probe.Entry{Pid: os.Getpid(), Call: probe.Start, Origin: origin}))
}
