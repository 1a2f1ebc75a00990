// Package state knows the backends that hold states: how to tell the engine about one, where in it a
// state lies, how to read and move that, and how to make a bucket for it.
//
// Local and S3 states can be read without the engine. That is only a short cut: whatever it cannot
// do exactly as the engine would ends in ErrNeedsEngine.
package state

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Backend is one as in remote_state, or in a backend block.
type Backend struct {
	Type     string
	Settings map[string]cty.Value // known and unmarked
}

// ForEngine returns c without the settings that only Terragrunt knows, and with lock_table under
// its present name.
func (c Backend) ForEngine() Backend {
	kept := maps.Clone(c.Settings)
	for _, name := range provisioningKeys(c.Type) {
		delete(kept, name)
	}
	if table, ok := kept["lock_table"]; ok && c.Type == "s3" {
		delete(kept, "lock_table")
		if !table.IsNull() && !table.RawEquals(cty.StringVal("")) {
			kept["dynamodb_table"] = table
		}
	}
	return Backend{Type: c.Type, Settings: kept}
}

// Provisioning returns the settings that ForEngine leaves out.
func (c Backend) Provisioning() map[string]cty.Value {
	kept, names := maps.Clone(c.Settings), provisioningKeys(c.Type)
	maps.DeleteFunc(kept, func(name string, _ cty.Value) bool { return !slices.Contains(names, name) })
	return kept
}

// provisioningKeys lists the settings that tell Terragrunt how to make a store, which an engine
// would reject.
func provisioningKeys(backend string) []string {
	switch backend {
	case "s3":
		return []string{
			"accesslogging_bucket_name", "accesslogging_bucket_tags",
			"accesslogging_target_object_partition_date_source", "accesslogging_target_prefix",
			"bucket_sse_algorithm", "bucket_sse_kms_key_id",
			"disable_aws_client_checksums", "disable_bucket_update",
			"dynamodb_table_tags", "s3_bucket_tags",
			"enable_bucket_root_access", "enable_lock_table_ssencryption",
			"skip_accesslogging_bucket_acl", "skip_accesslogging_bucket_enforced_tls", "skip_accesslogging_bucket_policy",
			"skip_accesslogging_bucket_public_access_blocking", "skip_accesslogging_bucket_ssencryption",
			"skip_bucket_accesslogging", "skip_bucket_enforced_tls", "skip_bucket_public_access_blocking",
			"skip_bucket_root_access", "skip_bucket_ssencryption", "skip_bucket_versioning",
		}
	case "gcs":
		return []string{
			"enable_bucket_policy_only", "gcs_bucket_labels", "location", "project",
			"skip_bucket_creation", "skip_bucket_versioning",
		}
	case "azurerm":
		return []string{
			"access_tier", "account_kind", "account_replication_type", "account_tier",
			"allow_blob_public_access", "assign_blob_data_role", "enable_soft_delete", "location",
			"minimum_tls_version", "msi_resource_id", "principal_id",
			"skip_container_creation", "skip_resource_group_creation", "skip_storage_account_creation",
			"skip_versioning", "soft_delete_retention_days", "tags",
		}
	}
	return nil
}

func isDefault(workspace string) bool { return workspace == "" || workspace == Default }
