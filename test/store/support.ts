import { CreateTableCommand } from '@aws-sdk/client-dynamodb';
import { dynamodb } from '../../lib/aws/dynamodb';
import { STACK_SETTINGS_VARIABLE } from '../../lib/stack-settings';
import { startEndpoint } from '../support/endpoint';
import { testStack } from '../support/resources';

/** Gives the file's tests a table of their own. Returns a way to its endpoint. */
export function useEmptyTable() {
  let endpoint;
  beforeAll(async () => {
    endpoint = await startEndpoint();
    process.env[STACK_SETTINGS_VARIABLE] = JSON.stringify(testStack);
    await dynamodb().send(
      new CreateTableCommand({
        TableName: testStack.table,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }),
    );
  });
  afterAll(() => endpoint?.stop());
  return () => endpoint;
}
