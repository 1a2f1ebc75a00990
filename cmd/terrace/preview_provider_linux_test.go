package main

import (
	"fmt"
	"net"
	"sync/atomic"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit/strict"
)

// countCalls listens on loopback, as a default cluster would.
func countCalls(t *testing.T) (address string, calls *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	calls = &atomic.Int32{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), calls
}

const cluster = `variable "generation" { default = 0 }
resource "terraform_data" "cluster" { triggers_replace = var.generation }
output "host" { value = "https://${terraform_data.cluster.id}" }`

func TestAProviderWithUnknownSettingsReachesNothing(t *testing.T) {
	strictTest(t, func(e *strictEstate) {
		e.write("tree/cluster/terragrunt.hcl", "")
		e.write("tree/cluster/main.tf", cluster)
		e.write("tree/app/terragrunt.hcl", `dependency "cluster" { config_path = "../cluster" }
			generate "provider" {
				path      = "provider.tf"
				if_exists = "overwrite"
				contents  = "provider \"strict\" { host = \"${dependency.cluster.outputs.host}\" }"
			}`)
		e.write("tree/app/main.tf", fmt.Sprintf("terraform {\nrequired_providers {\nstrict = { source = %q }\n}\n}\n", strict.Address)+
			`resource "strict_thing" "it" { label = "it" }`)
		const deferred = `the configuration of provider "strict" must be known first`
		e.all("plan", "--no-provider-broker").exits(0, deferred)

		address, calls := countCalls(e.T)
		e.env[strict.DefaultVariable] = address
		if e.all("plan").exits(0, deferred); calls.Load() > 0 {
			e.Fatal("the provider has reached its default")
		}

		delete(e.env, strict.DefaultVariable)
		e.all("plan", "--out-dir", "../plans").exits(0, "strict_thing.it will be created", "previewed")
		e.all("apply", "--out-dir", "../plans").exits(0)
		e.finished("it()")

		// With known settings it may call whom it likes. With an object to read, it must have them.
		e.env[strict.DefaultVariable] = address
		if e.finished("it()"); calls.Load() == 0 {
			e.Fatal("the provider calls no one, so this test could not see a call")
		}
		delete(e.env, strict.DefaultVariable)
		e.write("tree/cluster/terragrunt.hcl", "inputs = { generation = 1 }")
		e.all("plan").exits(0, deferred)
	})
}
