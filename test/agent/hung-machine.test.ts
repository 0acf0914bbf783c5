import { tmpdir } from 'node:os';
import { Progress } from '../../lib/agent/base/progress';
import { keys } from '../../lib/protocol/layout';

test('a machine whose boot phase hangs sends its logs, without their secrets', async () => {
  const stored = {};
  const bucket = { writeJson: async (key, value) => Object.assign(stored, { [key]: value }) };
  const host = { root: `${tmpdir()}/slipway-no-such-root`, logs: async () => ({ agent: 'apt is stuck, token=hush' }) };
  const progress = new Progress(host, { bucket, clusterId: 'c', instanceArn: 'arn' }, { instanceId: 'i-1' });
  jest.useFakeTimers();
  jest.spyOn(console, 'error').mockImplementation(() => {});

  await progress.phase('install', () => jest.advanceTimersByTimeAsync(61_000));
  expect(stored[keys.logs('c', 'arn')]).toEqual({ agent: 'apt is stuck, token=[removed]' });
  expect(jest.getTimerCount()).toBe(0);
  jest.useRealTimers();
});
