// When members defragment, and in which order. test/real judges the effect on real etcd.
import { isWorthDefragmenting } from '../../lib/agent/etcd/defrag-schedule';
import { defragmentInTurn } from '../../lib/agent/etcd/reclaim';
import { MIB } from '../../lib/protocol/etcd-space';

test.each([
  ['half free, among three', 400, 150, 3, true],
  ['half free, where it would pause the only member', 400, 150, 1, false],
  ['half free, but little', 100, 20, 3, false],
  ['near the quota with some free, on the only member', 1700, 1400, 1, true],
  ['near the quota, and all data', 1700, 1650, 3, false],
])('a database that is %s', (_, size, inUse, members, isWorth) => {
  const space = { sizeBytes: size * MIB, inUseBytes: inUse * MIB, quotaBytes: 2048 * MIB };
  expect(isWorthDefragmenting(space, members)).toBe(isWorth);
});

/** Three servers, of which `a` leads at first. */
function trio(whileDefragmenting: (name: string, cluster: { leader: string }) => void) {
  const cluster = { leader: 'a', tried: [] };
  const servers = ['a', 'b', 'c'].map((name) => ({
    name,
    etcd: {
      state: async () => ({ leader: cluster.leader === name, space: { sizeBytes: MIB } }),
      hasQuorum: async () => true,
      async ctl() {
        cluster.tried.push(name);
        whileDefragmenting(name, cluster);
      },
    },
  }));
  return { tried: cluster.tried, run: () => defragmentInTurn(servers, { compact: false }) };
}

test('the leader goes last, also when the lead moves meanwhile', async () => {
  const [steady, moving] = [trio(() => {}), trio((_, cluster) => Object.assign(cluster, { leader: 'c' }))];
  await Promise.all([steady.run(), moving.run()]);
  expect([steady.tried.join(''), moving.tried.join('')]).toEqual(['bca', 'bac']);
});

test('no member is tried after one has failed', async () => {
  const { tried, run } = trio(() => {
    throw new Error('no space left on device');
  });
  await expect(run()).rejects.toMatchObject({ code: 'DefragFailed', message: expect.stringContaining('no space') });
  expect(tried).toEqual(['b']);
});
