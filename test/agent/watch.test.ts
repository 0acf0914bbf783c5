// The stream's watch and the replay, against real etcd.
import { randomBytes } from 'node:crypto';
import { applyChanges, REPLAY_FLAGS } from '../../lib/agent/backup/replay';
import { Compacted } from '../../lib/agent/stream/machine';
import { watch } from '../../lib/agent/stream/source';
import { withLoneEtcd } from '../../local-cloud/tools/lone-etcd';

async function sightings(etcd, after: number) {
  const { clusterId, revision } = await etcd.current();
  const seen = [];
  for await (const sighting of watch(etcd, clusterId, after, AbortSignal.timeout(60_000))) {
    seen.push(sighting);
    if (sighting.revision === revision) return seen;
  }
}

async function contents(etcd) {
  const entries = [];
  for await (const page of etcd.pagesUnder('', 2))
    entries.push(...page.map(({ key, value }) => [key, value.toString('base64')]));
  return Object.fromEntries(entries);
}

test('no revision is split, however large, and a replay of them gives the same data', () =>
  withLoneEtcd(async (etcd) => {
    const large = (key: string) => ({ key: btoa(key), value: randomBytes(450_000).toString('base64') });
    for (const turn of [1, 2, 3]) await etcd.apply([large(`/${turn}/a`), large(`/${turn}/b`), large(`/${turn}/c`)]);
    await etcd.put('/empty', '');
    await etcd.ctl(['del', '/2/', '--prefix']);
    const kept = await contents(etcd);
    const lease = (await etcd.ctl(['lease', 'grant', '600'])).split(' ')[1];
    await etcd.ctl(['put', '/expiring', 'value', `--lease=${lease}`]);

    const seen = await sightings(etcd, 1);
    expect(seen.map(({ revision, changes, wasMissed }) => [revision, changes.length, wasMissed])).toEqual(
      [3, 3, 3, 1, 3, 0].map((count, index) => [index + 2, count, true]),
    );
    await withLoneEtcd(async (scratch) => {
      expect(await applyChanges(scratch, seen.flatMap(({ changes }) => changes) as never)).toBe(13);
      expect(await contents(scratch)).toEqual(kept);
    }, REPLAY_FLAGS);
  }));

test("a watch says when etcd has compacted its start, and shows nothing of another cluster's etcd", () =>
  withLoneEtcd(async (etcd) => {
    for (const value of ['a', 'b']) await etcd.put('/key', value);
    await etcd.ctl(['del', '/key']);
    await etcd.ctl(['compact', '4', '--physical']);
    await expect(sightings(etcd, 1)).rejects.toBeInstanceOf(Compacted);
    expect(await sightings(etcd, 3)).toMatchObject([{ revision: 4, changes: [{ key: btoa('/key') }] }]);
    expect(await watch(etcd, 'other', 3, AbortSignal.timeout(60_000)).next()).toMatchObject({ done: true });
  }));
