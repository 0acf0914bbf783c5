// What a member holds of etcd's changes, and the times that it gives them. test/real judges the whole on real etcd.
import { isKept } from '../../lib/agent/backup/left-out';
import { Backlog, PIECE_BYTES } from '../../lib/agent/stream/backlog';
import { streamStatus } from '../../lib/agent/stream/status';
import { restoreTime } from '../../lib/spec/values/times';

const put = (key: string, value = 'dg==') => [{ key: btoa(key), value }];
const POD = put('/registry/pods/a/b');

test.each([
  ['a pod', '/registry/pods/a/b', { isUpdate: true }, true],
  ['a Lease that is renewed', '/registry/leases/a/b', { isUpdate: true }, false],
  ['a Lease that comes or goes', '/registry/leases/a/b', {}, true],
  ['an Event that expires', '/registry/events/a/b', {}, false],
  ["any key with one of etcd's leases", '/other', { expires: true }, false],
  ["the API server's note of its compaction", 'compact_rev_key', { isUpdate: true }, false],
])('the stream and %s', (_, key, event, kept) => {
  expect(isKept(key, { expires: false, isUpdate: false, ...event })).toBe(kept);
});

test('Leases call for no piece, and go with the next', () => {
  const backlog = new Backlog(10, 0);
  backlog.see(11, [], 1000, false);
  backlog.see(12, put('/registry/leases/a/b'), 2000, false);
  backlog.read({ askedAt: 3000, answeredAt: 3001, revision: 12 });
  expect([backlog.waiting(), backlog.storedUntil()]).toEqual([undefined, 3000]);
  backlog.see(13, POD, 4000, false);
  expect([backlog.waiting(), backlog.storedUntil()]).toEqual([{ since: 4000, doubtful: false }, 3999]);
  expect(backlog.cut()).toMatchObject({ after: 10, through: 13, revisions: [{ revision: 12 }, { revision: 13 }] });
});

test("while its own etcd is blocked, the other members' revisions give the times", () => {
  const backlog = new Backlog(10, 0);
  backlog.read({ askedAt: 1000, answeredAt: 1010, revision: 11 });
  backlog.read({ askedAt: 9000, answeredAt: 9010, revision: 11 });
  backlog.read({ askedAt: 9500, answeredAt: 9510, revision: 12 });
  expect(backlog.storedUntil()).toBe(0);
  for (const revision of [11, 12]) backlog.see(revision, POD, 60_000, true);
  expect(backlog.cut().revisions).toEqual([
    { revision: 11, at: 1010, changes: POD },
    { revision: 12, at: 9510, changes: POD },
  ]);
});

test('a change that nobody saw being made says so, and gives way to a member that did', () => {
  const backlog = new Backlog(10, 1000);
  backlog.see(11, POD, 60_000, true);
  expect(backlog.cut().revisions).toMatchObject([{ at: 60_000, notBefore: 1000 }]);
  expect([backlog.waiting().doubtful, backlog.storedUntil()]).toEqual([true, 1000]);
});

test('so does a Lease, since a replay stops at the first later change', () => {
  const backlog = new Backlog(10, 1000);
  backlog.see(11, put('/registry/leases/a/b'), 60_000, true);
  expect(backlog.cut().revisions).toMatchObject([{ notBefore: 1000 }]);
});

test('so do the changes that a frozen process finds, until it has caught up', () => {
  const backlog = new Backlog(10, 1000);
  for (const now of [1000, 25_000]) backlog.noteAwake(now);
  for (const revision of [11, 12]) backlog.see(revision, POD, 25_000, false);
  backlog.read({ askedAt: 25_100, answeredAt: 25_110, revision: 12 });
  backlog.see(13, POD, 26_000, false);
  expect(backlog.cut().revisions.map(({ notBefore }) => notBefore)).toEqual([1000, 1000, undefined]);
});

test('a piece that is cut while a member catches up claims no later time than it began at', () => {
  const backlog = new Backlog(10, 1000);
  backlog.read({ askedAt: 60_000, answeredAt: 60_010, revision: 5000 });
  backlog.see(11, POD, 60_020, true);
  expect(backlog.cut()).toMatchObject({ through: 11, until: 1000 });
});

test('a member that owes a piece is not up to date', () => {
  const backlog = new Backlog(10, 1000, 1000);
  backlog.read({ askedAt: 600_000, answeredAt: 600_010, revision: 10 });
  expect(backlog.storedUntil()).toBe(1000);
});

test("another's piece frees only what it holds, and one that leaves a gap is bridged", () => {
  const backlog = new Backlog(10, 0);
  for (const revision of [11, 12, 13, 14]) backlog.see(revision, revision < 14 ? POD : [], revision * 1000, false);
  backlog.noteStored({ after: 9, through: 11 }, 20_000);
  backlog.noteStored({ after: 13, through: 14 }, 20_000);
  expect(backlog.cut()).toMatchObject({ after: 11, through: 14, revisions: [{ revision: 12 }, { revision: 13 }] });

  const idle = new Backlog(10, 0);
  idle.see(14, [], 1000, false);
  idle.noteStored({ after: 13, through: 14 }, 2000);
  expect([idle.waiting()?.since, idle.cut()]).toMatchObject([2000, { after: 10, through: 14, revisions: [] }]);
});

test('a full piece ends with a whole revision, and claims no later time', () => {
  const backlog = new Backlog(0, 0);
  const large = put('/registry/secrets/a/b', 'x'.repeat(PIECE_BYTES / 2));
  for (const revision of [1, 2, 3]) backlog.see(revision, large, revision * 1000, false);
  expect(backlog.cut()).toMatchObject({ through: 2, until: 2999 });
});

test('a job that has never run, or is of an earlier generation, falls behind', () => {
  const position = { generation: 1, revision: 5, until: new Date().toISOString() };
  const since = Date.now() - 90_000;
  const behind = (noted, generation) => streamStatus(noted, generation, since).behindSeconds;
  expect(Math.min(behind(undefined, 1), behind(position, 2))).toBeGreaterThanOrEqual(90);
  expect(behind(position, 1)).toBeLessThan(60);
});

test.each([
  '2027-01-31T14:05:00Z',
  ' 2027-01-31t14:05:00z\n',
  '2027-01-31 15:05:00+01:00',
  '2027-01-31T14:05:00.000400Z',
])('the time %j', (text) => expect(restoreTime.parse(text)).toBe('2027-01-31T14:05:00.000Z'));

test.each([
  ['2027-01-31T14:05:00', 'no time zone'],
  ['2027-02-30T14:05:00Z', 'RFC 3339'],
  ['yesterday', 'RFC 3339'],
  ['', 'RFC 3339'],
])('%j is refused as a time', (text, why) => expect(restoreTime.safeParse(text).error.message).toContain(why));
