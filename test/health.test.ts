import { assessHealth } from '../lib/health';
import { commandsIn, usageErrorOf } from './support/hints';

const NOW = Date.parse('2026-01-02T00:00:00Z');
const minutesAgo = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const finding = (kind, name = '') => ({ kind, name, message: `${kind} is wrong` });
const valid = {
  valid: true,
  checkedAt: minutesAgo(1),
  statusAt: minutesAgo(2),
  newestBackupAt: minutesAgo(30),
  failures: [],
  warnings: [],
};
const invalid = (...failures) => ({ ...valid, valid: false, failures });
const failure = (fields = {}) => ({
  operation: 'op-1',
  kind: 'update',
  status: 'failed',
  endedAt: minutesAgo(3),
  error: { code: 'BootFailed', message: 'It broke.', hint: 'Run `slipway apply`. Run `slipway diagnose` for logs.' },
  ...fields,
});
const health = (facts) =>
  assessHealth({ name: 'demo', phase: 'ready', changing: false, pending: [], check: valid, ...facts }, NOW);

test("a recent check gives its verdict, its time and that of the members' status", () => {
  expect(health({})).toMatchObject({ state: 'valid', checkedAt: valid.checkedAt, statusAt: valid.statusAt });
  expect(health({}).next).toBeUndefined();
});

test.each([
  ['during an operation', { phase: 'updating', changing: true }, 'changing'],
  ['after an operation that changed the cluster', { check: { ...valid, outdated: true } }, 'unknown'],
  ['after a failure under the first release', { phase: 'failed', pending: [finding('Pending', 'delete')] }, 'invalid'],
  ['when sweeps have stopped', { check: { ...valid, checkedAt: minutesAgo(12) } }, 'unknown'],
])('a valid check is not believed %s, though its backup is still known', (_, facts, state) => {
  expect(health(facts)).toMatchObject({ state, newestBackupAt: valid.newestBackupAt });
});

test("a check lasts as long as the stack's own sweeps allow", () => {
  const check = { ...valid, checkedAt: minutesAgo(100) };
  expect(health({ check, sweepMinutes: 60 }).state).toBe('valid');
  expect(health({ check, sweepMinutes: 30 })).toMatchObject({ state: 'unknown', checkedAt: check.checkedAt });
});

test('failures that are too old are not counted either', () => {
  const check = { ...invalid(finding('Node')), checkedAt: minutesAgo(60) };
  expect(health({ phase: 'degraded', check })).toMatchObject({ state: 'unknown', failures: 0 });
});

test('the summary is the likeliest cause, and the count includes what was not stored', () => {
  const more = { kind: 'More', name: '', message: '40 more, which `slipway validate` lists' };
  const check = invalid(finding('Drift'), finding('Status'), finding('Boot'), more);
  expect(health({ check })).toMatchObject({ state: 'invalid', summary: 'Boot is wrong', failures: 43 });
});

test('a failure is shown for a day, or for as long as it leaves the cluster unfinished', () => {
  const lastFailure = failure({ endedAt: minutesAgo(25 * 60) });
  expect(health({ lastFailure }).lastFailure).toBeUndefined();
  expect(health({ lastFailure, phase: 'failed' }).lastFailure.operation).toBe('op-1');
});

const full = { ...finding('EtcdSpace'), message: 'etcd is full; run `slipway defrag demo`' };
const unfinished = (what, lastFailure) => ({ phase: 'failed', pending: [finding('Pending', what)], lastFailure });

test.each([
  [{ changing: true }, 'slipway operations demo --follow'],
  [{ check: invalid(full) }, 'slipway defrag demo'],
  [{ check: invalid(full), busy: true }, 'slipway operations demo --follow'],
  [{ check: undefined }, 'slipway validate demo'],
  [{ check: invalid(finding('Node')) }, 'slipway diagnose demo'],
  [{ lastFailure: failure() }, 'slipway operations demo op-1'],
  [{ phase: 'deleted', lastFailure: failure() }, 'slipway diagnose demo --operation op-1'],
  [unfinished('update', failure()), 'slipway diagnose demo --operation op-1'],
  [unfinished('update', failure({ status: 'cancelled' })), 'slipway get demo --spec | slipway apply -f -'],
  [unfinished('restore', failure({ status: 'cancelled' })), 'slipway diagnose demo'],
  [unfinished('delete', failure()), 'slipway delete demo --yes'],
])('the next command is one that the CLI takes, and the hint does not repeat it (%#)', (facts, command) => {
  const { next, lastFailure } = health(facts);
  expect(next).toBe(command);
  expect(usageErrorOf(next)).toBeUndefined();
  expect(commandsIn(lastFailure?.error.hint ?? '')).toEqual(lastFailure ? ['slipway apply -f FILE'] : []);
});
