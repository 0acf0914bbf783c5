// What validation, the sweep's metrics and preflight make of etcd's sizes and alarms.
import { quotaProblems } from '../../lib/inspect/decision/etcd-quota';
import { spaceFindings, spaceOf } from '../../lib/inspect/validation/etcd-space';
import { etcdTotals } from '../../lib/operations/sweep/etcd-totals';
import { MIB } from '../../lib/protocol/etcd-space';

const CLUSTER = { name: 'demo', resolved: { agentFeatures: ['defrag'] } };

/** Of two members with a quota of 100 MiB, the second is the fuller. */
const etcdOf = (sizeMiB: number, ...alarms: string[]) => ({
  quorum: true,
  members: [1, sizeMiB].map((size, index) => ({
    name: `control-plane-${index + 1}`,
    healthy: true,
    space: { sizeBytes: size * MIB, inUseBytes: MIB, quotaBytes: 100 * MIB },
  })),
  alarms: alarms.map((type) => ({ type })),
});
const saying = (words: RegExp) => [{ kind: 'EtcdSpace', message: expect.stringMatching(words) }];

test('the fullest member is warned of from 80% on, and the alarm is a failure', () => {
  expect(spaceFindings(CLUSTER, etcdOf(79))).toEqual({ failures: [], warnings: [] });
  expect(spaceFindings(CLUSTER, etcdOf(80))).toMatchObject({ failures: [], warnings: saying(/control-plane-2.*80%/) });
  expect(spaceFindings(CLUSTER, etcdOf(99, 'NOSPACE'))).toMatchObject({
    failures: saying(/slipway defrag demo/),
    warnings: [],
  });
});

test("a full etcd is named though the first release's agent gives no alarm, with a remedy that works there", () => {
  const etcd = { quorum: true, members: [{ name: 'control-plane-1', healthy: false }] };
  expect(spaceFindings({ name: 'demo', resolved: {} }, etcd).failures).toMatchObject(saying(/by hand/));
});

test('the metrics count the clusters, and give the fullest', () => {
  const verdicts = [etcdOf(10), etcdOf(85), etcdOf(99.6, 'NOSPACE'), etcdOf(10, 'CORRUPT')].map((etcd) => ({
    ...spaceFindings(CLUSTER, etcd),
    etcd: spaceOf(etcd),
  }));
  expect(etcdTotals(verdicts)).toEqual({ etcdNearlyFull: 2, etcdAlarms: 2, etcdQuotaUsed: 99 });
});

test.each([
  ['below the database', etcdOf(60), 50, 0, true],
  ['just above the database', etcdOf(60), 62, 0, true],
  ['lower, with room', etcdOf(60), 80, 0, false],
  ['unchanged on a full etcd', etcdOf(99, 'NOSPACE'), 100, 0, false],
  ['raised too little for a full etcd', etcdOf(99, 'NOSPACE'), 102, 0, true],
  ['raised enough for a full etcd', etcdOf(99, 'NOSPACE'), 128, 0, false],
  ['below what a stale status says', etcdOf(60), 50, 3600, false],
])('preflight and a quota that is %s', (_, etcd, quotaMiB, age, isRefused) => {
  const status = { etcd, takenAt: new Date(Date.now() - age * 1000).toISOString() };
  const problems = quotaProblems({ name: 'demo', spec: { controlPlane: { etcd: { quotaMiB } } } }, [status]);
  expect(problems.map(({ path }) => path)).toEqual(isRefused ? ['spec.controlPlane.etcd.quotaMiB'] : []);
});

test('a full etcd refuses a roll, unless the same apply gives it room', () => {
  const statuses = [{ etcd: etcdOf(99, 'NOSPACE'), takenAt: new Date().toISOString() }];
  const rollWith = (quotaMiB: number) =>
    quotaProblems({ name: 'demo', spec: { controlPlane: { etcd: { quotaMiB } } } }, statuses, true);
  expect(rollWith(100)).toMatchObject([{ message: expect.stringContaining('slipway defrag demo') }]);
  expect(rollWith(128)).toEqual([]);
});
