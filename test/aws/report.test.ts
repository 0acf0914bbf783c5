// How the check of a real account goes on, and what its report then says.
import { unseenIn } from './audit';
import { checksOf } from './checks';
import { assumptions, reportOf } from './report';
import { runChecks, Verdict } from './runner';

const failing = (error) => () => Promise.reject(error);

test('each assumption in the manual names a check', () => {
  const names = checksOf({ folder: '' }).map(({ name }) => name);
  expect(assumptions().length).toBeGreaterThan(10);
  expect(
    assumptions()
      .flatMap(({ checks }) => checks)
      .filter((check) => !names.includes(check)),
  ).toEqual([]);
});

test('a failure stops only what depends on it, and only a check that passed on AWS confirms an assumption', async () => {
  const results = await runChecks(
    [
      { name: 'create', run: async () => undefined },
      { name: 'timings', run: failing(new Verdict('refuted', 'Too late.')) },
      { name: 'rotation', after: ['create'], run: failing(new Error('It | broke\nbadly.')) },
      { name: 'pod-role-after-rotation', after: ['rotation'], run: failing(new Error('It ran.')) },
      { name: 'delete', run: async () => 'Gone.' },
    ],
    () => undefined,
  );
  expect(results.map(({ status }) => status)).toEqual(['passed', 'refuted', 'failed', 'not run', 'passed']);

  const run = { heading: '', isAws: true, isFinished: false, results, durations: [] };
  for (const row of [
    'NOT FINISHED. So far 3 passed, 1 failed, 1 not run',
    '| rotation | failed | 0 | It broke badly. |',
    '| create | held |',
    '| timings | wrong |',
    '| rotation | in doubt: its check failed |',
    '| pod-role-after-rotation, pod-role | not tried |',
    '| delete, load-balancer, volume | not tried |',
    '| volume | not tried |',
  ])
    expect(reportOf(run)).toContain(row);
  expect(reportOf({ ...run, isAws: false })).not.toMatch(/\| (held|wrong) \|/);
});

test('the report says how to clean up for as long as the stack may be there', () => {
  const reportAfter = (...passed) => {
    const results = passed.map((name) => ({ name, status: 'passed', seconds: 0, detail: '' }));
    return reportOf({ heading: '', isAws: true, isFinished: false, cleanUp: 'Remove it.', results, durations: [] });
  };
  expect(reportAfter()).not.toContain('Remove it.');
  expect(reportAfter('quotas')).toContain('Remove it.');
  expect(reportAfter('quotas', 'deploy', 'undeploy')).not.toContain('Remove it.');
});

test("an audit that sees a running cluster's objects alone is blind to what costs money", () => {
  const balancer = 'arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/net/api/1';
  const costly = ['i-1', 'nat-1', 'eipalloc-1', 'vol-1', balancer];
  expect(unseenIn(['s3://bucket/clusters/a/key'], [])).toHaveLength(5);
  expect(unseenIn(costly, ['vol-1', 'vol-2', 'a0f3'])).toEqual(['vol-2', 'a0f3']);
  expect(unseenIn(costly, ['vol-1'])).toEqual([]);
});
