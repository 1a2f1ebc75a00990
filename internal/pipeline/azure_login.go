package pipeline

import "go.yaml.in/yaml/v3"

// azureLogIn returns the step that hands a service connection on to the engine, and the secrets that terrace's
// step then needs. The task logs out when it ends, so its own login is of no use to a later step.
func azureLogIn(connection string) ([]*yaml.Node, mapping) {
	if connection == "" {
		return nil, nil
	}
	s := script{
		"set -eo pipefail",
		`hand() { echo "##vso[task.setvariable variable=$1]$2"; }`,
		`hand ARM_CLIENT_ID "$servicePrincipalId"`,
		`hand ARM_TENANT_ID "$tenantId"`,
		`az account show --query id --output tsv | { read -r id; hand ARM_SUBSCRIPTION_ID "$id"; }`,
		`hand "terraceClientSecret;issecret=true" "${servicePrincipalKey:-}"`,
		// With the connection's id, the engine and the provider ask for new tokens as the old ones expire.
		`if [ -n "${idToken:-}" ]; then`,
		`  hand ARM_USE_OIDC true`,
		`  hand ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID "$AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"`,
		"fi",
	}
	step := mapping{{"task", text("AzureCLI@2")}, {"displayName", text("Take the service connection")}, {"inputs", mapping{
		{"azureSubscription", text(connection)}, {"addSpnToEnvironment", boolean(true)},
		{"scriptType", text("bash")}, {"scriptLocation", text("inlineScript")}, {"inlineScript", text(s.String())},
	}.node()}}
	return []*yaml.Node{step.node()}, mapping{{"ARM_CLIENT_SECRET", text("$(terraceClientSecret)")}, {"SYSTEM_ACCESSTOKEN", text("$(System.AccessToken)")}}
}
