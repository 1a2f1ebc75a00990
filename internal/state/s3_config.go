package state

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/terrace-iac/terrace/internal/cloud"
	"github.com/terrace-iac/terrace/internal/process"
)

const customerKeyBytes = 32

// s3Config is what the engines make of an s3 backend's settings and their environment.
type s3Config struct {
	bucket, key, table string
	pathStyle          bool
	customerKey        []byte
	allowed, forbidden []string // account ids
	skipAccountLookup  bool
	skipTableChecksums bool

	env     process.Env
	options cloud.Options
	unknown []string // settings that are set and not understood
}

func parseS3(c Backend, workspace string, env process.Env) (s3Config, error) {
	s := newSettings(c.ForEngine().Settings)
	// These bear on writing and on the engine's own checks, not on what a read returns.
	s.ignore("acl", "kms_key_id", "use_lockfile", "state_tags", "lock_tags", "iam_endpoint",
		"skip_credentials_validation", "skip_region_validation", "skip_s3_checksum")
	newStyle, oldStyle := s.flag("use_path_style"), s.flag("force_path_style")
	config := s3Config{
		bucket: s.text("bucket"), key: s3Key(s, workspace), table: s.text("dynamodb_table"),
		pathStyle:   newStyle || oldStyle,
		customerKey: customerKey(s, env),
		allowed:     s.list("allowed_account_ids"), forbidden: s.list("forbidden_account_ids"),

		skipAccountLookup:  s.flag("skip_requesting_account_id"),
		skipTableChecksums: newSettings(c.Settings).flag("disable_aws_client_checksums"),

		env: s3Env(s, env), options: s3Options(s, env),
	}
	config.unknown = s.unasked()
	switch {
	case *s.err != nil:
		return config, *s.err
	case config.bucket == "":
		return config, errors.New("the s3 backend has no bucket; set one in its config")
	case config.options.Region == "":
		return config, errors.New("the s3 backend has no region; set one in its config, or AWS_REGION")
	case (config.options.AccessKey == "") != (config.options.SecretKey == ""):
		return config, errors.New("the s3 backend has only one of access_key and secret_key; set both or neither")
	}
	return config, nil
}

// s3Key returns "" if there is no key. The engines clean that of a workspace, and no other.
func s3Key(s *settings, workspace string) string {
	key, prefix := s.text("key"), s.textOr("workspace_key_prefix", "env:")
	if key == "" || isDefault(workspace) {
		return key
	}
	return path.Join(prefix, workspace, key)
}

func s3Region(s *settings, env process.Env) string {
	return cmp.Or(s.text("region"), env["AWS_REGION"], env["AWS_DEFAULT_REGION"])
}

// s3Endpoints returns what the engines put before the SDK's own sources of endpoints.
func s3Endpoints(s, endpoints *settings, env process.Env) map[string]string {
	endpoints.ignore("iam")
	find := func(service, oldSetting string) string {
		upper := strings.ToUpper(service)
		return cmp.Or(endpoints.text(service), s.text(oldSetting), env["AWS_ENDPOINT_URL_"+upper], env["AWS_"+upper+"_ENDPOINT"])
	}
	found := map[string]string{
		s3.ServiceID:       find("s3", "endpoint"),
		dynamodb.ServiceID: find("dynamodb", "dynamodb_endpoint"),
		sts.ServiceID:      find("sts", "sts_endpoint"),
	}
	for service, address := range found {
		if address != "" && !strings.Contains(address, "://") {
			found[service] = "https://" + address
		}
	}
	return found
}

func s3Options(s *settings, env process.Env) cloud.Options {
	files := func(paths ...string) (expanded []string) {
		for _, path := range paths {
			if path != "" {
				expanded = append(expanded, expandHome(path, env))
			}
		}
		return expanded
	}
	options := cloud.Options{
		Region: s3Region(s, env), STSRegion: s.text("sts_region"), Profile: s.text("profile"),
		AccessKey: s.text("access_key"), SecretKey: s.text("secret_key"), Token: s.text("token"),
		ConfigFiles:      files(s.list("shared_config_files")...),
		CredentialsFiles: files(s.list("shared_credentials_files")...),
		Endpoints:        s3Endpoints(s, s.nested("endpoints"), env),
		Roles:            s3Roles(s, env),
	}
	// The old setting counts only where nothing else names the file.
	old := files(s.text("shared_credentials_file"))
	if options.CredentialsFiles == nil && env["AWS_SHARED_CREDENTIALS_FILE"] == "" {
		options.CredentialsFiles = old
	}
	return options
}

// s3Env returns env with the settings that are another spelling of a variable.
func s3Env(s *settings, env process.Env) process.Env {
	over := process.Env{}
	for name, variable := range map[string]string{
		"custom_ca_bundle":                   "AWS_CA_BUNDLE",
		"ec2_metadata_service_endpoint":      "AWS_EC2_METADATA_SERVICE_ENDPOINT",
		"ec2_metadata_service_endpoint_mode": "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
		"max_retries":                        "AWS_MAX_ATTEMPTS",
		"retry_mode":                         "AWS_RETRY_MODE",
		"skip_metadata_api_check":            "AWS_EC2_METADATA_DISABLED",
		"use_dualstack_endpoint":             "AWS_USE_DUALSTACK_ENDPOINT",
		"use_fips_endpoint":                  "AWS_USE_FIPS_ENDPOINT",
	} {
		if text := s.text(name); text != "" {
			over[variable] = expandHome(text, env)
		}
	}
	// No setting turns on a metadata service that the environment turned off.
	if !s.flag("skip_metadata_api_check") {
		delete(over, "AWS_EC2_METADATA_DISABLED")
	}
	return env.With(over)
}

func s3Roles(s *settings, env process.Env) []cloud.Assumption {
	var roles []cloud.Assumption
	if s.has("assume_role_with_web_identity") {
		web := s.nested("assume_role_with_web_identity")
		role := assumption(web)
		role.ARN, role.SessionName = cmp.Or(role.ARN, env["AWS_ROLE_ARN"]), cmp.Or(role.SessionName, env["AWS_ROLE_SESSION_NAME"])
		role.Token = web.text("web_identity_token")
		role.TokenFile = expandHome(cmp.Or(web.text("web_identity_token_file"), env["AWS_WEB_IDENTITY_TOKEN_FILE"]), env)
		if role.Token == "" && role.TokenFile == "" {
			web.fail("web_identity_token", "set, or else web_identity_token_file")
		}
		roles = append(roles, role)
	}
	role := oldAssumption(s)
	if s.has("assume_role") {
		role = assumption(s.nested("assume_role"))
	}
	if role.ARN != "" {
		roles = append(roles, role)
	}
	return roles
}

func assumption(s *settings) cloud.Assumption {
	duration, err := time.ParseDuration(cmp.Or(s.text("duration"), "0s"))
	if err != nil {
		s.fail("duration", `a duration such as "1h30m"`)
	}
	return cloud.Assumption{
		ARN: s.text("role_arn"), SessionName: s.text("session_name"), Duration: duration,
		ExternalID: s.text("external_id"), SourceIdentity: s.text("source_identity"),
		Policy: strings.TrimSpace(s.text("policy")), PolicyARNs: s.list("policy_arns"),
		Tags: s.pairs("tags"), TransitiveTagKeys: s.list("transitive_tag_keys"),
	}
}

// oldAssumption reads the settings that came before assume_role, which OpenTofu still takes.
func oldAssumption(s *settings) cloud.Assumption {
	seconds, err := strconv.Atoi(s.textOr("assume_role_duration_seconds", "0"))
	if err != nil {
		s.fail("assume_role_duration_seconds", "a whole number")
	}
	return cloud.Assumption{
		ARN: s.text("role_arn"), SessionName: s.text("session_name"), Duration: time.Duration(seconds) * time.Second,
		ExternalID: s.text("external_id"),
		Policy:     strings.TrimSpace(s.text("assume_role_policy")), PolicyARNs: s.list("assume_role_policy_arns"),
		Tags: s.pairs("assume_role_tags"), TransitiveTagKeys: s.list("assume_role_transitive_tag_keys"),
	}
}

// customerKey returns nil without encrypt, since the engines then do not send the key.
func customerKey(s *settings, env process.Env) []byte {
	text := cmp.Or(s.text("sse_customer_key"), env["AWS_SSE_CUSTOMER_KEY"])
	if !s.flag("encrypt") || text == "" {
		return nil
	}
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != customerKeyBytes {
		s.fail("sse_customer_key", "256 bits in base64, as must AWS_SSE_CUSTOMER_KEY")
	}
	return key
}

func expandHome(path string, env process.Env) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if home := cmp.Or(env["HOME"], env["USERPROFILE"]); ok && home != "" {
		return filepath.Join(home, rest)
	}
	return path
}

// inexact returns why the engine might read another state than terrace would, or nil.
func (c s3Config) inexact() error {
	files := slices.Concat(c.options.ConfigFiles, c.options.CredentialsFiles)
	for _, variable := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		files = append(files, c.env[variable])
	}
	for _, role := range c.options.Roles {
		files = append(files, role.TokenFile)
	}
	for _, file := range files {
		if file != "" && (!filepath.IsAbs(file) || strings.Contains(file, "$")) {
			return fmt.Errorf("the path %q depends on where the engine runs", file)
		}
	}
	switch {
	case len(c.unknown) > 0:
		return fmt.Errorf("it has the setting %q", c.unknown[0])
	case c.key == "":
		return errors.New("it has no key")
	case c.skipAccountLookup && len(c.allowed)+len(c.forbidden) > 0:
		return errors.New("it limits the accounts and also has skip_requesting_account_id")
	case c.env["AWS_SHARED_CONFIG_FILE"] != "" || c.env["AWS_METADATA_URL"] != "":
		return errors.New("the engines differ on AWS_SHARED_CONFIG_FILE and AWS_METADATA_URL")
	}
	return nil
}

// partition returns the part of AWS that a region is in, as ARNs name it.
func partition(region string) string {
	for prefix, name := range map[string]string{
		"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc",
		"us-iso-": "aws-iso", "us-isob-": "aws-iso-b", "eu-isoe-": "aws-iso-e", "us-isof-": "aws-iso-f",
	} {
		if strings.HasPrefix(region, prefix) {
			return name
		}
	}
	return "aws"
}
