package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	hcl1 "github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/parser"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
)

// hostSettings is what the engine's CLI configuration and the environment say about one registry.
type hostSettings struct {
	token     string
	tokenFrom string // the variable or file, for messages
	modules   string // the service's URL from a host block, which replaces discovery
}

// cliConfig is the part of a CLI configuration file that concerns registries. The engines still
// read those files as HCL 1, which accepts more than HCL 2 does.
type cliConfig struct {
	Credentials map[string]map[string]any `hcl:"credentials"`
	Hosts       map[string]*struct {
		Services map[string]any `hcl:"services"`
	} `hcl:"host"`
	OCI         map[string]*ociCredentials `hcl:"oci_credentials"`
	OCIDefaults *ociDefaults               `hcl:"oci_default_credentials"`
}

func readHostSettings(env process.Env, tofu bool, host svchost.Hostname) (hostSettings, error) {
	var settings hostSettings
	// This token names no host. The public registries need none, so they never see it.
	if host != tofuRegistry && host != terraformRegistry {
		settings.token, settings.tokenFrom = env["TG_TF_REGISTRY_TOKEN"], "TG_TF_REGISTRY_TOKEN"
	}
	for _, file := range engine.ConfigFiles(env, tofu) { // the later win
		config, err := readCLIConfig(file)
		if err != nil {
			return settings, err
		}
		for name, block := range config.Credentials {
			if token, ok := block["token"].(string); ok && sameHost(name, host) {
				settings.token, settings.tokenFrom = token, file
			}
		}
		for name, block := range config.Hosts {
			if service, ok := block.Services[modulesService].(string); ok && sameHost(name, host) {
				settings.modules = service
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		encoded, ok := strings.CutPrefix(name, "TF_TOKEN_")
		if ok && env[name] != "" && sameHost(strings.NewReplacer("__", "-", "_", ".").Replace(encoded), host) {
			settings.token, settings.tokenFrom = env[name], name
		}
	}
	settings.token = strings.TrimSpace(settings.token)
	return settings, nil
}

func sameHost(written string, host svchost.Hostname) bool {
	parsed, err := svchost.ForComparison(svchost.ForDisplay(written))
	return err == nil && parsed == host
}

func readCLIConfig(file string) (cliConfig, error) {
	var config cliConfig
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return config, err
	}
	if err := hcl1.Unmarshal(text, &config); err != nil {
		// The parser's message may quote a token.
		if at, ok := errors.AsType[*parser.PosError](err); ok {
			file = fmt.Sprintf("%s:%d", file, at.Pos.Line)
		}
		return config, fmt.Errorf("%s: the engine's CLI configuration is not valid", file)
	}
	return config, nil
}
