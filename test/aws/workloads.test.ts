// What the checks with pods make of their answers. The cluster and STS are mocks, and the clock moves only in waits.
import { STS } from '@aws-sdk/client-sts';
import { dns, role, roleWithNewKey } from './workloads';

jest.mock('node:timers/promises', () => ({
  setTimeout: async (milliseconds) => jest.setSystemTime(Date.now() + milliseconds),
}));
beforeEach(() => jest.useFakeTimers());
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

function clusterWith(phase, log) {
  return jest.fn(async (_method, path) => {
    if (path.includes('/events')) return JSON.stringify({ items: [{ message: 'Back-off restarting' }] });
    return path.includes('/log') ? log : JSON.stringify({ status: { phase } });
  });
}

test("a pod's failure has its log and its events, and the pod goes even if the first try is lost", async () => {
  const cluster = clusterWith('Running', "wget: bad address 'web'");
  const deleted = jest.fn().mockRejectedValueOnce(new Error('read ECONNRESET')).mockResolvedValue('{}');
  const api = (method, path) => (method === 'DELETE' ? deleted(path) : cluster(method, path));
  await expect(dns().verify(api)).rejects.toThrow(/is Running.* bad address 'web' Its events: Back-off restarting/);
  expect(deleted).toHaveBeenCalledTimes(2);
});

describe('after a rotation', () => {
  const signedBy = (kid) =>
    clusterWith('Succeeded', `arn:role\n${Buffer.from(JSON.stringify({ kid })).toString('base64url')}.e30.e30`);
  let sts;
  let learnt;

  beforeEach(async () => {
    sts = jest.spyOn(STS.prototype, 'assumeRoleWithWebIdentity');
    sts.mockResolvedValue({ SubjectFromWebIdentityToken: 'system:serviceaccount:default:check' });
    learnt = { made: [] };
    await role(learnt).verify(signedBy('old'));
  });

  test('a token of the new key passes, and one of the old key does not', async () => {
    await roleWithNewKey(learnt).verify(signedBy('new'));
    await expect(roleWithNewKey(learnt).verify(signedBy('old'))).rejects.toThrow('still signed with the old key');
  });

  test('STS that learns the new key late refutes the assumption', async () => {
    sts.mockRejectedValueOnce(Object.assign(new Error('No such key.'), { name: 'InvalidIdentityTokenException' }));
    await expect(roleWithNewKey(learnt).verify(signedBy('new'))).rejects.toMatchObject({
      status: 'refuted',
      message: expect.stringContaining('about 5 s'),
    });
  });
});
