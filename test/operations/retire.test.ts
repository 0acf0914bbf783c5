import { retireHandler } from '../../lib/operations/lifecycle/retire';
import { recordOf } from '../support/resources';

const mockRecord = recordOf();
jest.mock('../../lib/store/table/clusters', () => ({ getCluster: async () => mockRecord }));
jest.mock('../../lib/stack-settings', () => ({
  ...jest.requireActual('../../lib/stack-settings'),
  stackSettings: () => ({ bucket: 'bucket', region: 'us-east-1' }),
}));

/** One invocation of a stage whose call AWS answers with this error. */
function answering(name: string) {
  const poll = () => Promise.reject(Object.assign(new Error('No.'), { name, call: 'DescribeInstancesCommand' }));
  const input = { cluster: mockRecord.name, clusterId: mockRecord.id, instanceId: 'i-1', occasion: 'leaving' };
  return retireHandler([{ name: 'Drain', poll, permissions: () => [] }])({ step: 'Drain', execution: 'arn', input });
}

test('throttling is a wait', async () => {
  expect(await answering('RequestLimitExceeded')).toMatchObject({ status: 'waiting' });
});

test('a denial fails the state', async () => {
  await expect(answering('UnauthorizedOperation')).rejects.toMatchObject({ name: 'AccessDenied' });
});

test('any other error is tried again, since nothing starts the same retirement twice', async () => {
  await expect(answering('AuthFailure')).rejects.toMatchObject({ name: 'Interrupted' });
});
