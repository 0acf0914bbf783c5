import { CreateTableCommand } from '@aws-sdk/client-dynamodb';
import { dynamodb } from '../../lib/aws/dynamodb';
import { STACK_SETTINGS_VARIABLE } from '../../lib/stack-settings';
import { clearBusy, liveMarks, markBusy, prepareMarks } from '../../lib/store/table/busy';
import { getCluster } from '../../lib/store/table/clusters';
import { releaseLease, saveState, takeLease } from '../../lib/store/table/lease';
import { getOperation, updateRunningOperation } from '../../lib/store/table/operations';
import { startEndpoint } from '../support/endpoint';
import { recordOf, testStack } from '../support/resources';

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

const operationOf = (cluster, id, lease) => ({
  cluster,
  id,
  lease,
  status: 'running',
  executions: [{ arn: id }],
  steps: [],
  notes: [],
});
const create = (operation) => takeLease(operation, { create: recordOf({}, { name: operation.cluster }) });

test('of operations that race for a name, one gets it and the others leave no trace', async () => {
  const operations = Array.from({ length: 8 }, (_, index) => operationOf('raced', `op-${index}`, 1));
  const won = await Promise.all(operations.map(create));
  expect(won.filter(Boolean)).toHaveLength(1);
  expect((await getCluster('raced')).leaseHolder).toBe(operations[won.indexOf(true)].id);
  expect(await Promise.all(operations.map(async ({ id }) => Boolean(await getOperation('raced', id))))).toEqual(won);
});

test('a lease whose reply was lost is still known to be taken', async () => {
  const fault = { service: 'dynamodb', action: 'TransactWriteItems', error: 'InternalServerError', status: 500 };
  endpoint.setFaults([{ ...fault, times: 1, when: 'after' }]);
  expect(await create(operationOf('lost', 'first', 1))).toBe(true);
});

test('an ended operation writes nothing, and the next waits for its step in flight', async () => {
  const [first, second] = [operationOf('fenced', 'first', 1), operationOf('fenced', 'second', 2)];
  await create(first);
  expect(await prepareMarks(first)).toBe(true);
  expect(await markBusy(first, 'Network', 120)).toMatchObject({ name: 'fenced' });
  expect(await takeLease(second, { update: {} })).toBe(false);
  expect(await releaseLease(first, { status: 'cancelled' }, { phase: 'failed' })).toBe(true);
  expect(await takeLease(second, { update: {} })).toBe(true);

  expect(await saveState(first, 'vpc', { id: 'late' })).toBe(false);
  expect(await updateRunningOperation(first, { notes: ['late'] })).toBe(false);
  expect(await releaseLease(first, { status: 'succeeded' }, { phase: 'ready' })).toBe(false);
  expect(await getCluster('fenced')).toMatchObject({ phase: 'failed', state: {}, leaseHolder: 'second' });

  expect(await markBusy(first, 'Identity', 120)).toBeUndefined();
  expect(await prepareMarks(second)).toBe(true);
  expect(await markBusy(second, 'Network', 120)).toBeUndefined();
  // Another stage gets its own mark, and sees the one that it must wait for.
  const holders = async (stage) => liveMarks(await markBusy(second, stage, 120)).map(({ operationId }) => operationId);
  expect((await holders('Preflight')).sort()).toEqual(['first', 'second']);
  await clearBusy(first, 'Network');
  expect(await holders('Network')).toEqual(['second', 'second']);
});
