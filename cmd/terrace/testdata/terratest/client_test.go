// Package client calls the program named terragrunt on PATH through Terratest's own helpers.
package client

import (
	"os"
	"strings"
	"testing"

	"github.com/gruntwork-io/terratest/modules/terragrunt"
	"github.com/stretchr/testify/require"
)

func TestEveryHelper(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("tree")))
	in := func(folder string, args ...string) *terragrunt.Options {
		// The variable has no effect, so each command warns of it.
		return &terragrunt.Options{TerragruntDir: dir + "/" + folder, TerraformArgs: args, EnvVars: map[string]string{"TG_STRICT_MODE": "true"}}
	}

	terragrunt.StackGenerateContext(t, ctx, in("live"))
	terragrunt.FormatAllContext(t, ctx, in("live"))
	terragrunt.HclValidateContext(t, ctx, in("live"))
	terragrunt.ValidateAllContext(t, ctx, in("live"))
	require.Contains(t, terragrunt.GraphContext(t, ctx, in("live")), `".terragrunt-stack/app" -> ".terragrunt-stack/net"`)
	require.Equal(t, 2, terragrunt.PlanAllExitCodeContext(t, ctx, in("live")))

	net := in("live/.terragrunt-stack/net")
	require.Contains(t, terragrunt.InitAndPlanContext(t, ctx, net), "Changes to Outputs")
	terragrunt.InitAndApplyContext(t, ctx, net)
	require.Equal(t, 0, terragrunt.PlanExitCodeContext(t, ctx, net))
	require.JSONEq(t, `"hello net"`, terragrunt.OutputJSONContext(t, ctx, net, "greeting"))

	terragrunt.ApplyAllContext(t, ctx, in("live"))
	terragrunt.StackRunContext(t, ctx, in("live", "plan", "-detailed-exitcode"))
	require.Equal(t, 2, strings.Count(terragrunt.OutputAllJSONContext(t, ctx, in("live")), `"greeting"`))
	require.Contains(t, terragrunt.RenderJSONContext(t, ctx, in("live/.terragrunt-stack/app")), `"name": "hello net"`)
	require.Contains(t, terragrunt.RenderContext(t, ctx, net), `name = "net"`)
	require.JSONEq(t, `{"app": {"greeting": "hello hello net"}}`, terragrunt.StackOutputJSONContext(t, ctx, in("live"), "app"))
	require.Contains(t, terragrunt.StackOutputContext(t, ctx, in("live"), "net"), `greeting = "hello net"`)
	require.ElementsMatch(t, []string{"app", "net"}, terragrunt.StackOutputListAllContext(t, ctx, in("live")))

	terragrunt.DestroyAllContext(t, ctx, in("live"))
	terragrunt.StackCleanContext(t, ctx, in("live"))
	require.NoDirExists(t, dir+"/live/.terragrunt-stack")
}
