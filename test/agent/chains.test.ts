// From pieces that overlap, repeat, are missing or are damaged, a time gives exactly its data or is refused.
import fc from 'fast-check';
import { changesSince, inBatches } from '../../lib/agent/backup/changes';
import { readStored } from '../../lib/agent/stream/start';
import { findMoment } from '../../lib/inspect/backups/moment';
import { addPiece, needsPiece, newTally } from '../../lib/inspect/backups/tally';
import { changesFolder } from '../../lib/protocol/changes';
import { backupsPrefix, keys, newBackupId } from '../../lib/protocol/layout';
import { removePiecesBefore } from '../../lib/store/bucket/backup-expiry';
import { packPiece, readPiece } from '../../lib/store/bucket/pieces';
import { MemoryBucket, memberOn } from './memory';

jest.mock('../../lib/stack-settings', () => ({ stackSettings: () => ({ bucket: 'memory' }) }));

const ID = 'demo-abc123';
const FOLDER = changesFolder(backupsPrefix(ID), ID);
const LAST = 24;
/** Revision 7 is made at second 7. */
const timeOf = (second: number) => Date.UTC(2027, 0, 1) + second * 1000;
const inWords = (second: number) => new Date(timeOf(second)).toISOString();

async function addBackup(bucket, revision: number, more = {}, second = revision + 0.1) {
  const id = newBackupId(ID, new Date(timeOf(second)));
  const chain = { generation: 1, savedAt: inWords(second + 0.1), streamed: true };
  const facts = { sha256: 'x', kubernetesVersion: '1.34.3', podCidr: 'a', serviceCidr: 'b' };
  await bucket.write(keys.backup(id, 'snapshot.db.gz'), '');
  await bucket.write(keys.backup(id, 'pki.json'), '');
  const manifest = { id, takenAt: inWords(second), revision, chain, ...facts, ...more };
  await bucket.writeJson(keys.backup(id, 'manifest.json'), manifest);
  return id;
}

async function store(bucket, history, { after, through, until = through + 0.9, generation = 1, more = {} }) {
  const revisions = history
    .map((changes, index) => ({ revision: index + 1, at: timeOf(index + 1), changes, ...more[index + 1] }))
    .slice(after, through);
  const body = { formatVersion: 1, generation, after, through, pki: {}, revisions } as never;
  const { name, stored } = await packPiece(body, { until: timeOf(until), minor: '1.34' });
  await bucket.write(FOLDER + name, stored);
  return FOLDER + name;
}

function applied(data: Map<string, string>, changes) {
  for (const { key, value } of changes) value === undefined ? data.delete(key) : data.set(key, value);
  return data;
}
const dataAt = (history, revision: number) => applied(new Map(), history.slice(0, revision).flat());

/** As a restore does it, from the check to the replay. */
async function restore(bucket, history, at: string, damaged: string[] = []) {
  const moment = await findMoment({ bucket, root: backupsPrefix(ID), clusterId: ID }, at, damaged);
  const { manifest } = moment.base;
  const tally = newTally(manifest);
  for (const piece of moment.pieces) {
    if (!needsPiece(tally, piece)) continue;
    const body = await readPiece(bucket, piece);
    if (!body) return restore(bucket, history, moment.at, [...damaged, piece.key]);
    addPiece(tally, piece, body, moment.at);
  }
  const data = dataAt(history, manifest.revision);
  await inBatches(changesSince(bucket, manifest, moment.pieces, tally.revision), async (batch) => {
    expect(new Set(batch.map(({ key }) => key)).size).toBe(batch.length);
    applied(data, batch);
  });
  return data;
}

const change = fc.record({ key: fc.constantFrom('a', 'b', 'c'), value: fc.option(fc.string(), { nil: undefined }) });
const histories = fc.array(fc.uniqueArray(change, { minLength: 1, selector: ({ key }) => key }), {
  minLength: LAST,
  maxLength: LAST,
});
const pieces = fc.array(
  fc
    .record({
      after: fc.nat(LAST - 1),
      length: fc.integer({ min: 1, max: 9 }),
      fate: fc.constantFrom('kept', 'kept', 'kept', 'kept', 'repeated', 'damaged'),
    })
    .map(({ after, length, fate }) => ({ after, through: Math.min(LAST, after + length), fate })),
  { minLength: 4, maxLength: 16, size: 'max' },
);
const backups = fc.uniqueArray(fc.nat(LAST - 1), { minLength: 1, maxLength: 3 });

test('a time gives exactly its data if sound pieces lead to it, and else a refusal with a time that does', async () => {
  const outcomes = { restored: 0, refused: 0 };
  const property = fc.asyncProperty(histories, pieces, backups, fc.nat(LAST), async (history, cuts, bases, second) => {
    const bucket = new MemoryBucket();
    for (const revision of bases) await addBackup(bucket, revision);
    const sound = [];
    for (const [index, { fate, ...cut }] of cuts.entries()) {
      const key = await store(bucket, history, { ...cut, until: cut.through + 0.8 + index / 1000 });
      if (fate === 'repeated') await store(bucket, history, cut);
      if (fate === 'damaged') await bucket.write(key, 'damaged');
      else sound.push(cut);
    }

    const base = Math.max(-1, ...bases.filter((revision) => revision <= second));
    const holds = (revision) => sound.some(({ after, through }) => after < revision && revision <= through);
    const between = Array.from({ length: second - base }, (_, index) => base + 1 + index);
    const isCovered = second > base || sound.some(({ after, through }) => after <= base && base <= through);
    const isReachable = base >= 0 && between.every(holds) && isCovered;

    let outcome = await restore(bucket, history, inWords(second + 0.5)).catch((error) => error);
    outcomes[isReachable ? 'restored' : 'refused']++;
    if (isReachable) return void expect(outcome).toEqual(dataAt(history, second));

    // Damage is found only by reading, so a time that is offered may meet more of it.
    for (let tries = 0, nearest; !(outcome instanceof Map); tries++) {
      expect([outcome.code, tries < 20]).toEqual(['TimeNotRestorable', true]);
      nearest = /nearest time that works is (\S+Z)/.exec(outcome.message)[1];
      outcome = await restore(bucket, history, nearest).catch((error) => error);
      const revision = Math.floor((Date.parse(nearest) - timeOf(0)) / 1000);
      if (outcome instanceof Map) expect(outcome).toEqual(dataAt(history, revision));
    }
  });
  await fc.assert(property, { seed: 19, numRuns: 250 });
  expect(Math.min(outcomes.restored, outcomes.refused)).toBeGreaterThan(50);
});

test('retention leaves every time from the oldest kept backup on as it was', async () => {
  const property = fc.asyncProperty(histories, fc.nat(LAST - 1), fc.nat(LAST), async (history, kept, second) => {
    const bucket = new MemoryBucket();
    for (let after = 0; after < LAST; after += 4) await store(bucket, history, { after, through: after + 4 });
    await removePiecesBefore({ bucket, folder: FOLDER }, [keys.backup(await addBackup(bucket, kept), 'manifest.json')]);
    const time = Math.max(kept, second);
    expect(await restore(bucket, history, inWords(time + 0.5))).toEqual(dataAt(history, time));
    expect(await bucket.list(FOLDER)).toHaveLength(LAST / 4 - Math.max(0, Math.ceil(kept / 4) - 1));
  });
  await fc.assert(property, { seed: 19, numRuns: 40 });
});

describe('with one change in each second', () => {
  const history = Array.from({ length: LAST }, (_, index) => [{ key: 'a', value: String(index + 1) }]);
  const refusal = (why: RegExp, nearest: number) => ({
    code: 'TimeNotRestorable',
    message: expect.stringMatching(`${why.source}.*nearest time that works is ${inWords(nearest)}`),
  });
  const valueAt = async (at: string) => (await restore(bucket, history, at)).get('a');
  const position = (revision: number, second: number, generation = 1) =>
    bucket.writeJson(keys.status(ID, 'control-plane-1'), {
      stream: { position: { generation, revision, until: inWords(second) } },
    });
  let bucket;
  beforeEach(async () => {
    bucket = new MemoryBucket();
    await addBackup(bucket, 2);
    await store(bucket, history, { after: 0, through: 6 });
  });

  test('`latest` is the last change', () => expect(valueAt('latest')).resolves.toBe('6'));

  test.each([
    ['a gap', () => store(bucket, history, { after: 8, through: 12 }), /after revision 6/],
    ['a piece that a member stored, and has gone', () => position(12, 13), /after revision 6/],
    ['a later generation that has stored nothing', () => position(1, 13, 2), /a restore/],
    [
      'a later chain with no backup',
      () => store(bucket, history, { after: 8, through: 9, generation: 2 }),
      /a restore/,
    ],
    [
      'a damaged piece',
      async () => bucket.write(await store(bucket, history, { after: 6, through: 9 }), ''),
      /damaged/,
    ],
    [
      'a newer backup that has lost its snapshot',
      async () => bucket.remove([keys.backup(await addBackup(bucket, 9), 'snapshot.db.gz')]),
      /damaged/,
    ],
  ])('`latest` is refused, and not made older, by %s', async (_, prepare, why) => {
    await prepare();
    await expect(valueAt('latest')).rejects.toMatchObject(refusal(why, 6.9));
  });

  test('a time after the last piece works only as far as a member has seen nothing change', async () => {
    await expect(valueAt(inWords(100))).rejects.toMatchObject(refusal(/later than/, 6.9));
    await position(6, 100);
    expect(await valueAt(inWords(100))).toBe('6');
    await expect(valueAt(inWords(101))).rejects.toMatchObject(refusal(/later than/, 100));
  });

  test('a backup that was still being saved is not used, since it may hold later changes', async () => {
    await addBackup(bucket, 5, { chain: { generation: 1, savedAt: inWords(5.5), streamed: true } }, 3.2);
    expect(await valueAt(inWords(4.5))).toBe('4');
  });

  test('a time at which no member watched is refused', async () => {
    const late = { at: timeOf(20), notBefore: timeOf(6.9) };
    await store(bucket, history, { after: 6, through: 8, until: 21, more: { 7: late, 8: late } });
    await expect(valueAt(inWords(18))).rejects.toMatchObject(refusal(/no member was watching/, 20));
    expect([await valueAt(inWords(6.9)), await valueAt(inWords(20))]).toEqual(['6', '8']);
  });

  test('a member that starts goes on from the last piece, and only failing that from a newer snapshot', async () => {
    await addBackup(bucket, 9);
    const { points, pieces } = await readStored(memberOn(bucket) as never, 1);
    expect([points.map(({ revision }) => revision), pieces]).toEqual([[6, 9], []]);
  });

  test("the first release's backup is a moment of its own, and no changes lead on from it", async () => {
    bucket = new MemoryBucket();
    await addBackup(bucket, 4, { chain: undefined });
    expect([await valueAt('latest'), await valueAt(inWords(4.1))]).toEqual(['4', '4']);
    await expect(valueAt(inWords(5))).rejects.toMatchObject(refusal(/no changes were streamed/, 4.1));
  });
});
