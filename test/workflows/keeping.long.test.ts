// Volumes and backups through restores, rollbacks and changes of mind, on modelled machines.
import { type Fleet, startFleet } from '../support/fleet';
import { expectForgotten, type Keeping, keeping, named, withFiles } from '../support/keeping';
import { apply, ended, http, operationNow, purge, specOf, start, succeed, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
let kept: Keeping;

beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  kept = keeping(fleet);
});
afterAll(() => fleet?.stop());

const faults = new Set<object>();

/** Fails one cluster's calls until the function that it gives is called. */
async function hold(service: string, action: string, containing: string) {
  const fault = { service, action, containing, caller: 'Slipway-delete' };
  await fleet.faults([...faults.add(fault)]);
  return () => faults.delete(fault) && fleet.faults([...faults]);
}

/** Starts a delete, and cancels it once that step waits for AWS. */
async function cancelledIn(step: string, name: string, query = '') {
  const operation = await start(fleet, 'DELETE', `/clusters/${name}${query}`);
  await until(async () =>
    (await operationNow(fleet, operation)).steps.some(
      (each) => each.name === step && /InternalError/.test(each.waitingFor),
    ),
  );
  await http(fleet, 'POST', `/clusters/${name}/cancel`);
  expect((await ended(fleet, operation)).status).toBe('cancelled');
}

test.concurrent('a volume that a restore has made the cluster forget is kept, and named', async () => {
  const id = await kept.create('rewound');
  const [backup] = await kept.backups('rewound');
  const volume = await kept.claim(id);
  await kept.retain(volume);
  await succeed(fleet, 'POST', '/clusters/rewound/restore', { backup });

  const { notes } = await kept.remove('rewound');
  expect(await kept.existing(volume)).toEqual([volume]);
  expect(notes).toContainEqual(expect.stringMatching(`did not say that they may go: ${volume}`));
});

test.concurrent('a resumed delete asks again, and goes by the later answer', async () => {
  const id = await kept.create('hesitant');
  const [spared, other] = [await kept.claim(id), await kept.claim(id)];
  const release = await hold('autoscaling', 'DeleteAutoScalingGroup', id);
  await cancelledIn('Delete machines', 'hesitant');
  await kept.retain(spared);
  await release();

  await kept.remove('hesitant');
  expect(await kept.existing(spared, other)).toEqual([spared]);
});

test.concurrent('an answer is void if the cluster ran on afterwards and cannot be asked again', async () => {
  const id = await kept.create('mute');
  const volume = await kept.claim(id);
  const release = await hold('autoscaling', 'DeleteAutoScalingGroup', id);
  await cancelledIn('Delete machines', 'mute');
  await kept.retain(volume);
  await kept.stopControlPlane('mute');
  await release();

  await kept.remove('mute');
  expect(await kept.existing(volume)).toEqual([volume]);
});

test.concurrent('an answer stands if its own delete ended the control plane, and a later volume is kept', async () => {
  const id = await kept.create('resumed');
  const volume = await kept.claim(id);
  const release = await hold('ec2', 'DeleteVolume', volume);
  await cancelledIn('Delete what Kubernetes made', 'resumed');
  const late = await kept.claim(id);
  await release();

  const { notes } = await kept.remove('resumed');
  expect(await kept.existing(volume, late)).toEqual([late]);
  expect(notes.join()).toContain(late);
});

test.concurrent('a delete after a cancelled purge keeps what is still there', async () => {
  const id = await kept.create('relenting');
  const volume = await kept.claim(id);
  await kept.retain(volume);
  const release = await hold('autoscaling', 'DeleteAutoScalingGroup', id);
  await cancelledIn('Delete machines', 'relenting', '?purge=true');
  await release();

  const { notes } = await kept.remove('relenting');
  expect(await kept.existing(volume)).toEqual([volume]);
  expect(notes).toContain(`The last backup is ${(await kept.backups('relenting'))[0]}.`);
});

test.concurrent("a purge after a cancelled delete removes a claim's restored volume, but not someone's copy", async () => {
  const id = await kept.create('sterner', withFiles(await kept.upload('sterner', 'a file')));
  const volume = await kept.claim(id);
  await kept.retain(volume);
  const snapshot = await kept.snapshotOf(volume);
  const restored = await kept.claim(id, snapshot);
  const release = await hold('ec2', 'DeleteVolume', restored);
  await cancelledIn('Delete what Kubernetes made', 'sterner');
  const copy = await kept.lookalike(volume, snapshot);
  await release();

  const { notes } = await purge(fleet, 'sterner');
  expect(await kept.existing(volume, restored, copy)).toEqual([copy]);
  expect(notes.join()).toContain(copy);
  await expectForgotten(kept, 'sterner');
});

test.concurrent('a rollback keeps volumes and backups, also those of the cluster that it started from', async () => {
  await kept.create('undone');
  await kept.remove('undone');
  const earlier = await kept.backups('undone');
  await fleet.machineFaults('undone', [{ kind: 'phase-fails', phase: 'join', group: 'undone' }]);
  const first = await start(
    fleet,
    'PUT',
    `/clusters/undone?fromBackup=${earlier[0]}`,
    specOf('undone', named('undone')),
  );
  expect((await ended(fleet, first)).status).toBe('failed');
  const volume = await kept.claim(first.clusterId);
  await kept.retain(volume);

  const { notes } = await fleet.tryApply('undone', named('undone', { lifecycle: { onFailure: 'delete' } }));
  expect((await http(fleet, 'GET', '/clusters/undone')).status).toBe(404);
  expect(await kept.existing(volume)).toEqual([volume]);
  expect(notes.join()).toContain(volume);
  expect(await kept.backups('undone')).toEqual(
    expect.arrayContaining([...earlier, expect.stringContaining(first.clusterId)]),
  );

  await purge(fleet, 'undone');
  await expectForgotten(kept, 'undone');
});

test.concurrent('a copy is not taken in place of a lost etcd volume', async () => {
  await kept.create('bereft');
  const etcdVolume = async () => (await kept.record('bereft')).state['etcd-volume/control-plane-1'].id;
  const original = await etcdVolume();
  const copies = [await kept.lookalike(original, await kept.snapshotOf(original)), await kept.lookalike(original)];
  await kept.stopControlPlane('bereft');
  await until(() => fleet.aws.ec2.deleteVolume({ VolumeId: original }));

  await start(fleet, 'PUT', '/clusters/bereft', specOf('bereft', named('bereft')));
  const next = await until(async () => {
    const id = await etcdVolume();
    return id !== original && id;
  });
  expect(copies).not.toContain(next);
  await purge(fleet, 'bereft');
  expect(await kept.existing(next, ...copies)).toEqual(copies);
});

test.concurrent('the purge of a trial restore leaves the backups that it came from, and a second purge removes them', async () => {
  const first = await kept.create('rehearsed');
  await kept.remove('rehearsed');
  const earlier = await kept.backups('rehearsed');
  await succeed(fleet, 'PUT', `/clusters/rehearsed?fromBackup=${earlier[0]}`, specOf('rehearsed', named('rehearsed')));

  const { notes } = await purge(fleet, 'rehearsed');
  expect(await kept.backups('rehearsed')).toEqual(earlier);
  expect(notes).toContainEqual(expect.stringContaining(`stay until they expire: ${first}`));
  await purge(fleet, 'rehearsed');
  await expectForgotten(kept, 'rehearsed');
});

test.concurrent("a cluster with the first release's agent and etcd volume keeps and names its claims, and loses the rest", async () => {
  const id = await kept.create('veteran');
  const etcd = (await kept.record('veteran')).state['etcd-volume/control-plane-1'].id;
  await fleet.aws.ec2.deleteTags({ Resources: [etcd], Tags: [{ Key: 'slipway:request' }] });
  expect((await fleet.plan('veteran', named('veteran'))).changes).toEqual([]);
  const [retained, other, given] = [await kept.claim(id), await kept.claim(id), await kept.claim(id)];
  await kept.retain(retained);
  await fleet.aws.ec2.createTags({ Resources: [given], Tags: [{ Key: 'kubernetes.io/cluster/heir', Value: 'owned' }] });
  const [instanceId] = await fleet.ids('veteran', 'control-plane');
  await fleet.machineFaults('veteran', [{ kind: 'older-agent', instanceId }]);

  const { notes } = await kept.remove('veteran');
  expect(await kept.existing(etcd, retained, other, given)).toEqual([retained, other, given]);
  expect(notes).toContainEqual(expect.stringMatching(`marked Retain: .*${retained}`));
  expect(notes).toContainEqual(expect.stringMatching(`too old to say which may go: ${other}.$`));

  const purged = await purge(fleet, 'veteran');
  expect(await kept.existing(retained, other, given)).toEqual([given]);
  expect(purged.notes).toContain(`Kept volumes that have another cluster's tag too: ${given}.`);
});

test.each(['this', 'the first'])(
  'an etcd volume of %s release whose every reply was lost is removed by a delete',
  async (release) => {
    await fleet.faults([
      { service: 'ec2', action: 'CreateVolume', when: 'after' },
      { service: 'ec2', action: 'DescribeVolumes', caller: 'Slipway-apply', when: 'empty' },
    ]);
    const { clusterId } = await start(fleet, 'PUT', '/clusters/unheard', specOf('unheard', named('unheard')));
    const Filters = [{ Name: 'tag:slipway:cluster-id', Values: [clusterId] }];
    const { VolumeId } = await until(async () => (await fleet.aws.ec2.describeVolumes({ Filters })).Volumes[0]);
    if (release !== 'this')
      await fleet.aws.ec2.deleteTags({ Resources: [VolumeId], Tags: [{ Key: 'slipway:request' }] });
    await kept.remove('unheard');
    await fleet.faults([]);
    expect(await kept.existing(VolumeId)).toEqual([]);
  },
);

test('prune does not leave behind what a listing lacks for a moment', async () => {
  await apply(fleet, 'pruned', named('pruned', { backup: { keepAfterDelete: '1h' } }));
  const { id } = await kept.record('pruned');
  const listing = { service: 's3', action: 'ListObjectsV2', containing: `backups%2F${id}`, caller: 'Slipway-apply' };
  await fleet.faults([{ ...listing, when: 'empty', times: 1 }]);
  const { notes } = await apply(fleet, 'pruned', named('pruned', { backup: { enabled: false } }));
  await fleet.faults([]);
  expect(notes).toContainEqual(expect.stringMatching(/^Kept \d+ backups? /));
  expect((await kept.remove('pruned')).notes).toContain('No last backup was taken: backups are off.');
});
