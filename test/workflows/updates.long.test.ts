// The changes that people make to a spec. The clusters run side by side, on modelled machines.
import { backupsPrefix } from '../../lib/protocol/layout';
import { hostedZone } from '../resources/network/fixtures';
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { accountOf, apply, clusterNow, expectAccount, groupOf, http, purge, until } from '../support/workflows';

jest.setTimeout(1_200_000);

let fleet: Fleet;
let empty;

const one = (rest = {}, group = {}) => withWorkers([{ name: 'default', ...group }], rest);

/** Applies a spec, and gives the groups that lost a machine to it. */
async function update(name, spec) {
  const before = await fleet.machines(name);
  await apply(fleet, name, spec);
  await expectSettled(fleet, name, spec);
  const after = await fleet.ids(name);
  return [...new Set(before.filter(({ instanceId }) => !after.includes(instanceId)).map(({ group }) => group))].sort();
}

const tagOf = ({ Tags, TagSet }, key) => (Tags ?? TagSet)?.find(({ Key }) => Key === key)?.Value;

async function ownedBy(name, kind?) {
  const account = await accountOf(fleet);
  return (kind ? account[kind] : Object.values(account).flat()).filter(
    (each) => tagOf(each, 'slipway:cluster-name') === name,
  );
}

beforeAll(async () => {
  fleet = await startFleet();
  await hostedZone(fleet.clients, 'example.com');
  empty = await accountOf(fleet);
});
// After all these changes, purges leave the account as it was.
afterAll(async () => {
  const { items } = (await http(fleet, 'GET', '/clusters')).body;
  await Promise.all(items.map(({ name }) => purge(fleet, name)));
  await expectAccount(fleet, empty);
});
afterAll(() => fleet?.stop());

describe('updating', () => {
  test.concurrent('the allow-list, DNS and load balancers change with no machine replaced', async () => {
    const records = async () => (await accountOf(fleet)).records.filter(({ Name }) => Name.includes('front'));
    const schemes = async () => (await ownedBy('front', 'loadBalancers')).map(({ Scheme }) => Scheme).sort();
    await apply(fleet, 'front', one());

    const api = { allowedCidrs: ['203.0.113.0/24'] };
    expect(await update('front', one({ api }))).toEqual([]);
    const rules = JSON.stringify((await ownedBy('front', 'securityGroups')).map(({ IpPermissions }) => IpPermissions));
    expect(rules).toContain('203.0.113.0/24');
    expect(rules).not.toContain('0.0.0.0/0');

    // The API server's certificate names them, so it restarts.
    const dns = { provider: 'route53', zone: 'example.com' };
    const done = await fleet.watch('front');
    expect(await update('front', one({ api: { ...api, loadBalancer: 'both' }, dns }))).toEqual([]);
    expect(await done()).toContain('reconfigure');
    expect((await clusterNow(fleet, 'front')).endpoint).toBe('https://api.front.example.com:6443');
    expect(await records()).toContainEqual(expect.objectContaining({ Type: 'A' }));
    expect(await schemes()).toEqual(['internal', 'internet-facing']);

    expect(await update('front', one({ api: { loadBalancer: 'internal' } }))).toEqual([]);
    expect(await records()).toEqual([]);
    expect(await schemes()).toEqual(['internal']);
  });

  test.concurrent('nat becomes single-nat and back, and a zone is added, with no machine replaced', async () => {
    const zones = ['us-east-1a', 'us-east-1b'];
    const gateways = async () => [
      (await ownedBy('nat', 'natGateways')).length,
      (await ownedBy('nat', 'addresses')).length,
    ];
    await apply(fleet, 'nat', one({ network: { egress: 'nat', zones } }));
    expect(await gateways()).toEqual([2, 2]);
    expect(await update('nat', one({ network: { egress: 'single-nat', zones } }))).toEqual([]);
    expect(await gateways()).toEqual([1, 1]);
    expect(await update('nat', one({ network: { egress: 'nat', zones: [...zones, 'us-east-1c'] } }))).toEqual([]);
    expect(await gateways()).toEqual([3, 3]);
  });

  test.concurrent('backups go off and on, and tags are changed on everything', async () => {
    const tags = { team: 'a', old: 'x' };
    await apply(fleet, 'kept', one({ tags }));
    const { id } = await clusterNow(fleet, 'kept');
    const backups = async () => (await fleet.list(backupsPrefix(id))).filter((key) => key.endsWith('manifest.json'));
    const taken = await backups();
    expect(await update('kept', one({ tags, backup: { enabled: false } }))).toEqual([]);
    expect((await http(fleet, 'POST', '/clusters/kept/backups')).status).toBe(409);
    expect(await update('kept', one({ tags }))).toEqual([]);
    expect(await backups()).toEqual(expect.arrayContaining(taken));
    expect(await fleet.read(`${backupsPrefix(id)}store.json`)).not.toHaveProperty('keepUntil');

    await update('kept', one({ tags: { team: 'b' } }));
    await until(async () => (await ownedBy('kept', 'instances')).length === 2);
    const stale = (await ownedBy('kept')).filter((each) => tagOf(each, 'team') !== 'b' || tagOf(each, 'old'));
    expect(stale.map((each) => tagOf(each, 'slipway:resource'))).toEqual([]);
  });

  test.concurrent('a group grows, shrinks by draining, moves to Spot, and goes to zero', async () => {
    await apply(fleet, 'sized', one());
    expect(await update('sized', one({}, { min: 3 }))).toEqual([]);
    const [three, story] = [await fleet.ids('sized', 'default'), await fleet.watch('sized')];
    await update('sized', one());
    const [kept] = await fleet.ids('sized', 'default');
    const lines = await story();
    for (const id of three.filter((each) => each !== kept)) {
      expect(lines.filter((line) => line.endsWith(id)).slice(0, 3)).toEqual([
        `terminate ${id}`,
        `drain ${id}`,
        `release ${id}`,
      ]);
    }
    expect(await update('sized', one({}, { spot: true }))).toEqual(['default']);
    await update('sized', one({}, { spot: true, min: 0 }));
    expect((await groupOf(fleet, 'sized', 'default')).Instances).toEqual([]);
  });
});

describe('mending a spec whose machines failed to boot', () => {
  const failing = (group, phase) => [{ kind: 'phase-fails', group, phase, message: 'the script exited with 1' }];

  test.concurrent('in a create, and in a later update, which keeps the old machine until the new one works', async () => {
    const scripted = (userData) => withWorkers([{ name: 'scripted', userData }]);
    await fleet.machineFaults('boot', failing('scripted', 'customise'));
    const create = await fleet.tryApply('boot', scripted('#!/bin/sh\nexit 1'));
    expect(create.error.message).toMatch(/of scripted failed in its boot phase customise: .*exited with 1/);
    await fleet.machineFaults('boot');
    expect(await update('boot', scripted('#!/bin/sh\ntrue'))).toEqual(['scripted']);

    const good = await fleet.ids('boot');
    await fleet.machineFaults('boot', failing('scripted', 'customise'));
    expect((await fleet.tryApply('boot', scripted('#!/bin/sh\nexit 2'))).status).toBe('failed');
    expect(shared(good, await fleet.ids('boot'))).toEqual(good);
    await fleet.machineFaults('boot');
    await update('boot', scripted('#!/bin/sh\ntrue'));
    expect(await fleet.ids('boot')).toHaveLength(2);
  });
});

describe('mending a control plane that failed to boot', () => {
  test('in a create, and in a roll of the only member', async () => {
    const broken = async (value) => {
      await fleet.machineFaults('flag', [{ kind: 'phase-fails', group: 'control-plane-1', phase: 'api-server' }]);
      const { error } = await fleet.tryApply('flag', one({ controlPlane: { labels: { try: value } } }));
      expect(error.message).toMatch(/control-plane-1 failed in its boot phase api-server/);
      await fleet.machineFaults('flag');
    };
    await broken('1');
    expect(await update('flag', one())).toEqual(['control-plane-1']);
    await broken('2');
    expect(await update('flag', one())).toEqual(['control-plane-1']);
  });
});
