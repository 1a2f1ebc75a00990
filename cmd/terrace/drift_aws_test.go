//go:build aws

package main

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

func TestDriftOnAWS(t *testing.T) {
	runScripts(t, "drift_aws", func(t testing.TB) process.Env {
		return moto.Start(t).With(process.Env{"TF_CLI_CONFIG_FILE": cmp.Or(os.Getenv("TERRACE_TEST_CLI_CONFIG"), os.Getenv("TF_CLI_CONFIG_FILE"))})
	})
}

func init() {
	// byhand SERVICE METHOD PATH BODY sends one request to the script's moto server.
	scriptCommands["byhand"] = func(ts *testscript.TestScript, _ bool, args []string) {
		req, err := http.NewRequest(args[1], ts.Getenv("AWS_ENDPOINT_URL")+args[2], strings.NewReader(args[3]))
		ts.Check(err)
		req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=testing/20250101/us-east-1/"+args[0]+"/aws4_request, SignedHeaders=host, Signature=0")
		if args[1] == http.MethodPost {
			req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		answer, err := http.DefaultClient.Do(req)
		ts.Check(err)
		defer answer.Body.Close()
		if body, _ := io.ReadAll(answer.Body); answer.StatusCode >= http.StatusMultipleChoices {
			ts.Fatalf("%s: %s", answer.Status, body)
		}
	}
	// resourceid VARIABLE STACK ADDRESS sets a variable to a resource's id.
	scriptCommands["resourceid"] = func(ts *testscript.TestScript, _ bool, args []string) {
		resources := readState(ts, args[1]).Resources
		var attributes struct{ ID string }
		ts.Check(json.Unmarshal(resources[slices.IndexFunc(resources, func(r state.Resource) bool { return r.Address == args[2] })].Attributes, &attributes))
		ts.Setenv(args[0], attributes.ID)
	}
}
