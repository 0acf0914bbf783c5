import { clearBusy, liveMarks, markBusy, prepareMarks } from '../../lib/store/table/busy';
import { getCluster } from '../../lib/store/table/clusters';
import { releaseLease, saveState, takeLease } from '../../lib/store/table/lease';
import { getOperation, updateRunningOperation } from '../../lib/store/table/operations';
import { recordOf } from '../support/resources';
import { useEmptyTable } from './support';

const endpoint = useEmptyTable();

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
  endpoint().setFaults([{ ...fault, times: 1, when: 'after' }]);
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
