package state

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// tableSpec is what a lock table should be like, according to Terragrunt's settings.
type tableSpec struct {
	tags      map[string]string
	encrypted bool // with a KMS key of the account, and not one that AWS owns
}

func (b bootstrap) ensureTable(ctx context.Context, spec tableSpec, update bool) error {
	t := task{step: "create table", name: b.table, session: b.session}
	created, err := b.stores.once(ctx, t, func() (bool, error) { return b.createTable(ctx, spec) })
	if err == nil && !created && update && spec.encrypted {
		t.step = "encrypt table"
		_, err = b.stores.once(ctx, t, func() (bool, error) { return true, b.encryptTable(ctx) })
	}
	if err != nil {
		return fmt.Errorf("cannot set up the lock table %s: %w", b.table, err)
	}
	return nil
}

// createTable returns false if the table was there before. Either way it can be used afterwards.
func (b bootstrap) createTable(ctx context.Context, spec tableSpec) (created bool, err error) {
	client, describe := b.tables(), &dynamodb.DescribeTableInput{TableName: &b.table}
	out, err := client.DescribeTable(ctx, describe)
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		_, err = client.CreateTable(ctx, spec.input(b.table))
		if created = err == nil; !created && !hasCode(err, "ResourceInUseException") {
			return false, err
		}
	case err != nil || out.Table == nil || out.Table.TableStatus != types.TableStatusCreating:
		return false, err
	}
	waiter := dynamodb.NewTableExistsWaiter(client, func(o *dynamodb.TableExistsWaiterOptions) { o.MinDelay, o.MaxDelay = readyPoll, 2*readyPoll })
	if err := waiter.Wait(ctx, describe, readyTimeout); err != nil {
		return false, err
	}
	if created {
		b.report(fmt.Sprintf("created the lock table %s in %s", b.table, b.options.Region))
	}
	return created, nil
}

func (t tableSpec) input(name string) *dynamodb.CreateTableInput {
	input := &dynamodb.CreateTableInput{
		TableName:            &name,
		BillingMode:          types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: aws.String(lockKey), AttributeType: types.ScalarAttributeTypeS}},
		KeySchema:            []types.KeySchemaElement{{AttributeName: aws.String(lockKey), KeyType: types.KeyTypeHash}},
	}
	for _, key := range slices.Sorted(maps.Keys(t.tags)) {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: aws.String(t.tags[key])})
	}
	if t.encrypted {
		input.SSESpecification = kmsEncryption()
	}
	return input
}

func kmsEncryption() *types.SSESpecification {
	return &types.SSESpecification{Enabled: aws.Bool(true), SSEType: types.SSETypeKms}
}

// encryptTable does not wait, since a table stays in use while its key changes.
func (b bootstrap) encryptTable(ctx context.Context) error {
	client := b.tables()
	out, err := client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &b.table})
	if err != nil || out.Table == nil {
		return err
	}
	if now := out.Table.SSEDescription; now != nil && now.Status != types.SSEStatusDisabled {
		return nil
	}
	if _, err := client.UpdateTable(ctx, &dynamodb.UpdateTableInput{TableName: &b.table, SSESpecification: kmsEncryption()}); err != nil {
		return err
	}
	b.report("set up encryption on the lock table " + b.table)
	return nil
}
