package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The ids by which terrace and Terragrunt both know these statements.
const (
	tlsStatement  = "EnforcedTLS"
	rootStatement = "RootAccess"
)

type statement struct {
	Sid, Effect string
	Principal   json.RawMessage
	Action      string
	Resource    []string
	Condition   json.RawMessage `json:",omitempty"`
}

func (b bucket) ensurePolicy(ctx context.Context) (bool, error) {
	wanted, err := b.statements(ctx)
	if err != nil {
		return false, err
	}
	policy := `{"Version":"2012-10-17"}`
	out, err := b.client.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &b.spec.name})
	if err == nil {
		policy = aws.ToString(out.Policy)
	} else if !hasCode(err, "NoSuchBucketPolicy") {
		return false, err
	}
	merged, err := withStatements(policy, wanted)
	if err != nil || merged == policy {
		return false, err
	}
	_, err = b.client.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: &b.spec.name, Policy: &merged})
	return true, err
}

func (b bucket) statements(ctx context.Context) ([]statement, error) {
	prefix := "arn:" + partition(b.options.Region)
	resources := []string{prefix + ":s3:::" + b.spec.name, prefix + ":s3:::" + b.spec.name + "/*"}
	var wanted []statement
	if b.spec.tlsOnly {
		wanted = append(wanted, statement{
			Sid: tlsStatement, Effect: "Deny", Principal: json.RawMessage(`{"AWS":"*"}`), Action: "s3:*", Resource: resources,
			Condition: json.RawMessage(`{"Bool":{"aws:SecureTransport":"false"}}`),
		})
	}
	if b.spec.rootAccess {
		caller, err := b.session.Caller(ctx)
		if err != nil {
			return nil, err
		}
		root := encode(map[string][]string{"AWS": {prefix + ":iam::" + caller.Account + ":root"}})
		wanted = append(wanted, statement{Sid: rootStatement, Effect: "Allow", Principal: root, Action: "s3:*", Resource: resources})
	}
	return wanted, nil
}

// withStatements adds to a policy those statements whose id it lacks, and keeps everything else.
// If it lacks none, the result is the very same text.
func withStatements(policy string, wanted []statement) (string, error) {
	var document map[string]json.RawMessage
	if json.Unmarshal([]byte(policy), &document) != nil || document == nil {
		return "", errors.New("its present policy is not a JSON object")
	}
	var statements []map[string]json.RawMessage
	if list := document["Statement"]; list != nil {
		if bytes.HasPrefix(list, []byte("{")) { // a lone statement needs no list
			list = slices.Concat([]byte("["), list, []byte("]"))
		}
		if json.Unmarshal(list, &statements) != nil {
			return "", errors.New("the Statement of its present policy is not a list of objects")
		}
	}
	var merged []json.RawMessage
	ids := map[string]bool{}
	for _, s := range statements {
		merged, ids[string(s["Sid"])] = append(merged, encode(s)), true
	}
	for _, s := range wanted {
		if !ids[string(encode(s.Sid))] {
			merged = append(merged, encode(s))
		}
	}
	if len(merged) == len(statements) {
		return policy, nil
	}
	document["Statement"] = encode(merged)
	return string(encode(document)), nil
}

// encode is for values made of strings and of JSON that has been parsed, which always encode.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
