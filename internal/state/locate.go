package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/terrace-iac/terrace/internal/process"
)

// Location returns where a workspace's state lies, or the zero Location if the settings and env do
// not tell. A local backend's path and workspace_dir must be absolute.
func (c Backend) Location(workspace string, env process.Env) Location {
	l := locator{newSettings(c.Settings), cmp.Or(workspace, Default), env}
	if found := l.locate(c.Type); found.Known() && *l.err == nil {
		return found
	}
	return Location{}
}

// locator has a method for each backend, which returns no place if a setting is missing.
type locator struct {
	*settings
	workspace string
	env       process.Env
}

func (l locator) locate(backend string) Location {
	switch backend {
	case "local":
		if file := localPath(l.settings, l.workspace); file != "" {
			return Location{Place: realPath(file, danglingLinks)}
		}
	case "s3":
		return l.s3()
	case "gcs":
		return join("gs", l.text("bucket"), path.Join(strings.TrimLeft(l.text("prefix"), "/"), l.workspace+".tfstate"))
	case "azurerm":
		return l.azure()
	case "oss":
		return l.prefixed("oss", "env:")
	case "cos":
		return l.prefixed("cos", "")
	case "http":
		return l.http()
	case "consul":
		return l.consul()
	case "pg":
		return l.postgres()
	case "kubernetes":
		return l.kubernetes()
	case "remote", "cloud":
		return l.remote(backend == "cloud")
	}
	return Location{}
}

// setting returns a setting, or else the variable that stands in for it.
func (l locator) setting(name, variable string) string {
	return cmp.Or(l.text(name), l.env[variable])
}

// suffixed returns the name of a state whose workspaces are told apart by a suffix.
func (l locator) suffixed(name, separator string) string {
	if name == "" || isDefault(l.workspace) {
		return name
	}
	return name + separator + l.workspace
}

// join returns a URL of the parts, or no place if one is empty.
func join(scheme string, parts ...string) Location {
	if slices.Contains(parts, "") {
		return Location{}
	}
	return Location{Place: scheme + "://" + strings.Join(parts, "/")}
}

func at(place Location, server string) Location {
	place.Server = server
	return place
}

func (l locator) s3() Location {
	endpoint := s3Endpoints(l.settings, l.nested("endpoints"), l.env)[s3.ServiceID]
	if !strings.EqualFold(l.env["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"], "true") {
		endpoint = cmp.Or(endpoint, l.env["AWS_ENDPOINT_URL"])
	}
	place := join("s3", l.text("bucket"), s3Key(l.settings, l.workspace))
	return at(place, bucketNamespace(endpoint, s3Region(l.settings, l.env)))
}

// bucketNamespace says where the name of a bucket is unique: "" for AWS's public regions.
func bucketNamespace(endpoint, region string) string {
	host, rest := splitServer(endpoint)
	ofAWS := func(domain string) bool { return strings.HasSuffix(host, domain) }
	if endpoint != "" && !ofAWS(".amazonaws.com") && !ofAWS(".amazonaws.com.cn") && !ofAWS(".api.aws") {
		return host + rest
	}
	if name := partition(region); name != "aws" {
		return name
	}
	return ""
}

// splitServer returns the host and the path of a URL, whose scheme may be missing, in one spelling.
func splitServer(address string) (host, rest string) {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "#" + digest(address), ""
	}
	host = strings.ToLower(parsed.Hostname())
	if host == "localhost" || host == "::1" {
		host = "127.0.0.1"
	}
	if port := parsed.Port(); port != "" && port != "80" && port != "443" {
		host = net.JoinHostPort(host, port)
	}
	return host, strings.TrimRight(parsed.Path, "/")
}

// digest stands for text that tells places apart and may hold a secret.
func digest(text string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text)))
}

func (l locator) azure() Location {
	place := join("azurerm", l.text("storage_account_name"), l.text("container_name"), l.suffixed(l.text("key"), "env:"))
	if name := strings.ToLower(l.setting("environment", "ARM_ENVIRONMENT")); name != "public" {
		return at(place, name)
	}
	return place
}

func (l locator) prefixed(scheme, defaultPrefix string) Location {
	workspace := l.workspace
	if isDefault(workspace) {
		workspace = ""
	}
	return join(scheme, l.text("bucket"), path.Join(l.textOr("prefix", defaultPrefix), workspace, l.textOr("key", "terraform.tfstate")))
}

func (l locator) http() Location {
	address := l.setting("address", "TF_HTTP_ADDRESS")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || !isDefault(l.workspace) {
		return Location{}
	}
	host, rest := splitServer(address)
	place := join(parsed.Scheme, host+rest)
	query := parsed.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return isCredential(name) })
	if len(query) > 0 {
		place.Query = digest(query.Encode())
	}
	return place
}

// isCredential reports whether a query parameter says who asks, and not for which state.
func isCredential(name string) bool {
	name = strings.ToLower(name)
	return name == "sig" || strings.HasPrefix(name, "x-amz-") || strings.HasSuffix(name, "token") ||
		strings.HasSuffix(name, "password") || strings.HasSuffix(name, "signature")
}

func (l locator) consul() Location {
	host, rest := splitServer(cmp.Or(l.setting("address", "CONSUL_HTTP_ADDR"), "127.0.0.1:8500"))
	key := l.suffixed(strings.TrimPrefix(l.text("path"), "/"), "-env:")
	return at(join("consul", host+rest, key), l.text("datacenter"))
}

func (l locator) kubernetes() Location {
	suffix := l.text("secret_suffix")
	if suffix == "" {
		return Location{}
	}
	place := join("kubernetes", cmp.Or(l.setting("namespace", "KUBE_NAMESPACE"), "default"), "tfstate-"+l.workspace+"-"+suffix)
	if server := l.setting("host", "KUBE_HOST"); server != "" {
		host, rest := splitServer(server)
		return at(place, host+rest)
	}
	files := cmp.Or(l.setting("config_path", "KUBE_CONFIG_PATH"), strings.Join(l.list("config_paths"), ":"), l.env["KUBE_CONFIG_PATHS"])
	cluster := cmp.Or(l.setting("config_context_cluster", "KUBE_CTX_CLUSTER"), l.setting("config_context", "KUBE_CTX"))
	return at(place, strings.TrimSpace(expandHome(files, l.env)+" "+cluster))
}

// remote serves the remote backend and the cloud block, which reach the same workspaces.
func (l locator) remote(cloud bool) Location {
	host, organization, workspaces := l.text("hostname"), l.text("organization"), l.nested("workspaces")
	name := workspaces.text("name")
	if name == "" && !isDefault(l.workspace) && (cloud || workspaces.text("prefix") != "") {
		name = workspaces.text("prefix") + l.workspace
	}
	if cloud {
		host, organization = cmp.Or(host, l.env["TF_CLOUD_HOSTNAME"]), cmp.Or(organization, l.env["TF_CLOUD_ORGANIZATION"])
		name = cmp.Or(name, l.env["TF_WORKSPACE"])
	}
	host, _ = splitServer(cmp.Or(host, "app.terraform.io"))
	return join("remote", host, strings.ToLower(organization), strings.ToLower(name))
}
