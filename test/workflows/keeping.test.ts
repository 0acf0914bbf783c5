// What a delete keeps and what a purge removes, through the deployed workflows on modelled machines.
import { type Fleet, startFleet } from '../support/fleet';
import { expectForgotten, type Keeping, keeping, named, SECRET, withFiles } from '../support/keeping';
import { apply, http, purge } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
let kept: Keeping;

beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  kept = keeping(fleet);
});
afterAll(() => fleet?.stop());

test.concurrent('the delete of a cluster that was never ready takes a last backup, and keeps what is marked Retain', async () => {
  await fleet.machineFaults('unready', [{ kind: 'never-joins', group: 'unready' }]);
  const { status, clusterId } = await fleet.tryApply('unready', named('unready', { timeouts: { bootstrap: '2m' } }));
  expect(status).toBe('failed');
  const [retained, other] = [await kept.claim(clusterId), await kept.claim(clusterId)];
  await kept.retain(retained);

  const { notes } = await kept.remove('unready');
  expect(await kept.existing(retained, other)).toEqual([retained]);
  expect(notes).toContainEqual(expect.stringMatching(`marked Retain: .*${retained}`));
  expect(notes).toContain(`The last backup is ${(await kept.backups('unready'))[0]}.`);
});

test.concurrent('with the control plane down, an empty listing of volumes neither deletes nor hides one', async () => {
  const id = await kept.create('down');
  const volume = await kept.claim(id);
  await kept.retain(volume);
  await kept.stopControlPlane('down');
  const listing = { service: 'ec2', action: 'DescribeVolumes', containing: `%2F${id}`, caller: 'Slipway-delete' };
  await fleet.faults([{ ...listing, when: 'empty', times: 1 }]);

  const { notes } = await kept.remove('down');
  expect(fleet.calls().filter(({ fault }) => fault)).toHaveLength(1);
  expect(await kept.existing(volume)).toEqual([volume]);
  expect(notes).toContainEqual(expect.stringMatching(`could not say .*${volume}`));
});

test.concurrent("copies of etcd's volume are reported, and outlive an apply and a purge", async () => {
  await kept.create('copied');
  const original = (await kept.record('copied')).state['etcd-volume/control-plane-1'].id;
  const copies = [await kept.lookalike(original, await kept.snapshotOf(original)), await kept.lookalike(original)];
  const { changes } = await fleet.plan('copied', named('copied'));

  const update = await apply(fleet, 'copied', named('copied'));
  expect(await kept.existing(...copies)).toEqual(copies);
  expect([changes, await kept.phase('copied')]).toEqual([[], 'ready']);
  const deletion = await purge(fleet, 'copied');
  expect(await kept.existing(original, ...copies)).toEqual(copies);
  for (const { notes } of [update, deletion]) {
    for (const id of copies) expect(notes).toContainEqual(expect.stringMatching(`${id} .* did not make it`));
  }
});

test.concurrent("a deleted cluster's spec, files, backups and volumes stay until a purge, which leaves nothing", async () => {
  const id = await kept.create('parted', withFiles(await kept.upload('parted', 'named by the spec')));
  const [upload] = await fleet.list('uploads/parted/');
  await kept.upload('parted', 'only planned');
  const volume = await kept.claim(id);
  await kept.retain(volume);
  await kept.remove('parted');
  expect(JSON.stringify((await kept.record('parted')).spec)).toContain(SECRET);
  const uploads = await fleet.list('uploads/parted/');
  const read = await http(fleet, 'GET', '/clusters/parted?deleted=true');
  expect((await http(fleet, 'DELETE', '/clusters/parted')).status).toBe(404);

  await purge(fleet, 'parted');
  expect(uploads).toEqual([upload]);
  await expectForgotten(kept, 'parted');
  expect(JSON.stringify(read.body.spec)).toContain(SECRET);
  expect(await kept.existing(volume)).toEqual([]);
  expect(await fleet.operations('parted')).toHaveLength(3);
  expect((await http(fleet, 'GET', '/clusters/parted?deleted=true')).status).toBe(404);
  expect(JSON.stringify((await http(fleet, 'GET', '/clusters?deleted=true')).body)).not.toContain('parted');
  expect((await http(fleet, 'POST', '/clusters/parted/diagnosis', {})).status).toBe(200);
  expect((await http(fleet, 'DELETE', '/clusters/parted?purge=true')).status).toBe(404);
});

test.concurrent('the uploads of a cluster that was only planned can be purged', async () => {
  await kept.upload('planned', 'a manifest');
  await kept.upload('planned-2', "a neighbour's");
  await purge(fleet, 'planned');
  expect(await fleet.list('uploads/planned')).toEqual([expect.stringContaining('/planned-2/')]);
  expect((await http(fleet, 'GET', '/clusters/planned')).status).toBe(404);
  expect((await fleet.cli('delete', 'planned', '--purge', '--yes', '--if-exists')).status).toBe(0);
});
