//go:build aws

package orchestrator_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/testkit/moto"
)

func TestThePlanOfPlainRootsOnS3EqualsThatOfOneState(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		env := moto.Start(t)
		create, err := http.NewRequestWithContext(t.Context(), http.MethodPut, env["AWS_ENDPOINT_URL"]+"/states", nil)
		if err != nil {
			t.Fatal(err)
		}
		answer, err := http.DefaultClient.Do(create)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		const settings = "{\nbucket = \"states\"\nkey = \"%s.tfstate\"\nregion = \"us-east-1\"\nuse_path_style = true\n}"
		localRead := regexp.MustCompile(`"local"\s+config  = \{ path = "\.\./(\w+)/terraform.tfstate" \}`)
		comparePlainExample(t, engine, env, func(root, code string) string {
			code = strings.Replace(code, `backend "local" {}`, `backend "s3" `+fmt.Sprintf(settings, root), 1)
			if code = localRead.ReplaceAllString(code, "\"s3\"\nconfig = "+fmt.Sprintf(settings, "${1}")); strings.Contains(code, `"local"`) {
				t.Fatalf("a local state is left in:\n%s", code)
			}
			return code
		})
	})
}
