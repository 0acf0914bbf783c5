// Restores to a time, through the CLI. Real etcd and the real API server judge what comes back.
import { setTimeout as delay } from 'node:timers/promises';
import { seeded, shuffled } from '../faults/faults';
import { type Cloud, startCloud } from '../support/cloud';
import { step } from '../support/story';
import { SMALL, until } from '../support/workflows';
import { etcdctlOn } from './inside';
import { apiOf, destroy, healed, instancesOf, kubectlOf, lose, MINUTES, slipway, specFile, valid } from './support';

jest.setTimeout(60 * MINUTES);

const NAME = 'moments';
const MEMBERS = [1, 2, 3].map((number) => `control-plane-${number}`);
const SPEC = { ...SMALL, addons: [{ name: 'ebs-csi', enabled: false }], backup: { copyTo: 's3://copies/etcd' } };
const OBJECTS = '/api/v1/namespaces/default';
const KINDS = ['configmaps', 'secrets'];
const PAUSE_MS = 3_000;

let cloud: Cloud;
beforeEach(async () => {
  cloud = await startCloud({ machines: 'process' });
  await cloud.clients.s3.createBucket({ Bucket: 'copies' });
});
afterEach(() => cloud?.stop());

const say = (line: string) => process.stderr.write(`${new Date().toISOString()} ${line}\n`);
const create = (count: number, ...flags: string[]) =>
  slipway(cloud, 'create', '-f', specFile(cloud, NAME, { ...SPEC, controlPlane: { count } }), ...flags);
const restore = (at: string, ...flags: string[]) => slipway(cloud, 'restore', NAME, '--at', at, '--yes', ...flags);
const restorable = (at: string) => until(async () => (await slipway(cloud, 'get', NAME)).restorable.to >= at, 120);
const pieceWrites = () =>
  cloud.calls().filter(({ action, params }) => action === 'PutObject' && /^backups\/.*-changes\//.test(params.Key));
const revisionOn = async (member: string) =>
  JSON.parse(await etcdctlOn(cloud, member, ['get', 'none', '--write-out=json'])).header.revision;

/** The client's objects, by their paths. */
async function held() {
  const api = await apiOf(cloud, NAME);
  const entries = KINDS.map(async (kind) => {
    const { items } = JSON.parse((await api('GET', `${OBJECTS}/${kind}?labelSelector=client`)).body);
    return items.map(({ metadata, data }) => [`${kind}/${metadata.name}`, data.value]);
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

/** Creates, changes and deletes. It repeats a request until the outcome is known, and notes what it holds in each pause. */
async function startClient() {
  const api = await apiOf(cloud, NAME);
  const data: Record<string, string> = {};
  const client = { phase: '', pauses: [], count: 0, running: true };

  async function change() {
    const turn = ++client.count;
    const [kind, name] = [KINDS[turn % 2], `item-${Math.floor(seeded('name', turn) * 12)}`];
    const [path, value] = [`${kind}/${name}`, btoa(`value ${turn}`)];
    const body = { metadata: { name, labels: { client: 'yes' } }, data: { value } };
    const deletes = path in data && seeded('deletes', turn) < 0.4;
    const [method, url] = path in data ? [deletes ? 'DELETE' : 'PUT', path] : ['POST', kind];
    const outcomes = { DELETE: [200, 404], PUT: [200], POST: [201, 409] }[method];
    await until(async () =>
      outcomes.includes((await api(method, `${OBJECTS}/${url}`, deletes ? undefined : body, 20)).status),
    );
    if (deletes) delete data[path];
    else data[path] = value;
  }

  const work = (async () => {
    while (client.running) {
      for (let index = 0; index < 15; index++) await change().then(() => delay(100));
      await delay(PAUSE_MS / 2);
      client.pauses.push({ phase: client.phase, at: new Date().toISOString(), data: { ...data } });
      await delay(PAUSE_MS / 2);
    }
  })();
  work.catch(() => undefined);
  const stop = async () => {
    client.running = false;
    await work;
    return data;
  };
  return Object.assign(client, { stop });
}

test('ten moments of a client that writes through a lost member, a compaction, a rotation and a defragmentation', async () => {
  await create(3);
  const client = await startClient();
  /** Each has at least two pauses. */
  async function during(phase: string, disturb: () => Promise<unknown>) {
    client.phase = phase;
    await step(phase, disturb);
    await until(async () => client.pauses.filter((pause) => pause.phase === phase).length >= 2);
    say(`${phase}: ${client.count} writes so far`);
  }

  await until(async () => pieceWrites().length > 2);
  const [first] = await instancesOf(cloud, NAME, MEMBERS[0]);
  await during('the streaming member is lost', async () => {
    expect(pieceWrites().at(-1).caller).toBe(first);
    await delay(5_000);
    await lose(cloud, NAME, MEMBERS[0]);
    await until(async () => pieceWrites().at(-1).caller !== first, 60);
  });
  await during('it is replaced, and etcd is compacted', async () => {
    const [member] = await instancesOf(cloud, NAME, MEMBERS[1]);
    await etcdctlOn(cloud, member, ['compact', String(await revisionOn(member))]);
    await healed(await kubectlOf(cloud, NAME), [first], 4);
    await valid(cloud, NAME);
  });
  await during('a new Secrets key comes', () => slipway(cloud, 'rotate', NAME, '--keys', 'secrets', '--yes'));
  await during('the old one goes', () => slipway(cloud, 'rotate', NAME, '--complete', '--yes'));
  await during('etcd is defragmented', () => slipway(cloud, 'defrag', NAME));
  const last = await client.stop();
  await restorable(client.pauses.at(-1).at);

  await step('a drill finds the replayed changes equal to the live etcd', async () => {
    const { notes } = await slipway(cloud, 'drill', NAME);
    expect(notes).toContainEqual(expect.stringMatching(/With \d+ changes replayed, all \d+ keys/));
    expect(await held()).toEqual(last);
  });

  const phases = [...new Set(client.pauses.map(({ phase }) => phase))].filter(Boolean);
  const moments = phases.flatMap((phase) => {
    const pauses = client.pauses.filter((each) => each.phase === phase);
    const places = shuffled(pauses.map((_, place) => ({ phase, place })));
    return places.slice(0, 2).map(({ place }) => pauses[place]);
  });
  expect(moments).toHaveLength(10);
  const [{ id }] = await slipway(cloud, 'backups', NAME);
  async function expectAt({ phase, at, data }, go: (at: string) => Promise<{ notes: string[] }>) {
    await step(`${at}, as ${phase}`, async () => {
      const { notes } = await go(at);
      say(notes.find((note) => note.startsWith('The data goes back')));
      expect(await held()).toEqual(data);
    });
  }

  await expectAt(moments.shift(), restore);
  await slipway(cloud, 'delete', NAME, '--yes');
  // One member restores sooner. It must start from the newest keys, to know the earlier ones.
  await expectAt(moments.pop(), (at) => create(1, '--from-backup', `s3://copies/etcd/${id}`, '--at', at));
  for (const moment of moments) await expectAt(moment, (at) => restore(at, '--backup', id));
});

test('an idle cluster stores nothing, and one whose volumes are destroyed under load loses under 30 s', async () => {
  await create(3);
  const api = await apiOf(cloud, NAME);

  await step('while only leases change, no piece is written', async () => {
    const [member] = await instancesOf(cloud, NAME, MEMBERS[0]);
    // Nodes report their status now and then, which is a change.
    await until(async () => {
      const [pieces, revision] = [pieceWrites().length, await revisionOn(member)];
      await delay(30_000);
      return pieceWrites().length === pieces && (await revisionOn(member)) > revision + 10;
    }, 300);
  });

  const acknowledged = new Map<string, number>();
  let writing = true;
  const writers = [1, 2, 3].map(async (writer) => {
    for (let index = 0; writing; await delay(50)) {
      const metadata = { name: `load-${writer}-${index++}`, labels: { client: 'yes' } };
      const reply = await api('POST', `${OBJECTS}/configmaps`, { metadata, data: { value: 'x' } }, 5).catch(() => {});
      if (reply?.status === 201) acknowledged.set(`configmaps/${metadata.name}`, Date.now());
    }
  });
  // Just before the next piece is due, which is the worst time.
  await delay(20_000);
  const pieces = pieceWrites().length;
  await until(async () => pieceWrites().length > pieces);
  await delay(8_000);
  await destroy(cloud, NAME, MEMBERS);
  writing = false;
  await Promise.all(writers);

  await restore('latest');
  const restored = await held();
  const lost = [...acknowledged].filter(([path]) => !(path in restored)).map(([, time]) => time);
  const end = Math.max(...acknowledged.values());
  const lostSeconds = (end - Math.min(end, ...lost)) / 1000;
  say(JSON.stringify({ acknowledged: acknowledged.size, lost: lost.length, lostSeconds }));
  expect(acknowledged.size).toBeGreaterThan(200);
  expect(lostSeconds).toBeLessThan(30);

  await step('a second restore, of the older backup, takes no revision back', async () => {
    const revision = async () => revisionOn((await instancesOf(cloud, NAME, MEMBERS[0]))[0]);
    const before = await revision();
    await slipway(cloud, 'restore', NAME, '--backup', (await slipway(cloud, 'backups', NAME)).at(-1).id, '--yes');
    expect([await held(), (await revision()) > before]).toEqual([{}, true]);
  });
});
