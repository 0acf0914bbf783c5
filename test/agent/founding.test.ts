// What a member with a blank volume does when the founder's record is missing. etcd is a stand-in.
import { startEtcd } from '../../lib/agent/etcd/start';
import { Failure } from '../../lib/failure';
import { keys, newBackupId } from '../../lib/protocol/layout';
import { identity, seed } from './fixtures';
import { MemoryBucket, memberOn } from './memory';

const id = seed.clusterId;
const members = [identity.address, '10.0.64.10', '10.0.96.10'].map((address, index) => ({
  name: `control-plane-${index + 1}`,
  address,
}));
const [, peer] = members;
const backupId = newBackupId(id, new Date());
const vote = (generation) => ({ member: peer.name, address: peer.address, generation, lost: false });

/** `peerVoters` is the size of the etcd that the peer runs, if it runs one. Gives what the member did. */
async function outcome({ objects = {}, settings: more = {}, voted = false, peerVoters = 0 }) {
  const bucket = new MemoryBucket();
  const settings = { formatVersion: 1, generation: 1, members, backup: {}, ...more };
  for (const [key, value] of Object.entries({ ...objects, [keys.settings(id)]: settings })) {
    await bucket.writeJson(key, value);
  }
  let label = { formatVersion: 1, clusterId: id, generation: settings.generation, voted };
  let did;
  const runs = (address) =>
    address === identity.address ? did !== undefined : address === peer.address && peerVoters > 0;
  const machine = {
    ...memberOn(bucket),
    async wait(what, _seconds, check) {
      const value = await check().catch((error) => {
        if (error instanceof Failure) throw error;
      });
      if (!value) throw new Failure(`waits for ${what}`, '', '');
      return value;
    },
    readLabel: async () => label,
    writeLabel: async (written) => (label = written),
    holdsData: async () => false,
    setDataAside: async () => {},
    serverAt: (address) => ({ hasQuorum: async () => runs(address), members: async () => members.slice(-peerVoters) }),
    runsEtcd: async (address) => runs(address),
    patienceSeconds: 180,
    requireNoExits: async () => {},
    found: async (_generation, _attempt, backup) => (did = backup ? 'restores' : 'founds'),
    join: async () => (did = 'joins'),
    dropStaleLeases: async () => {},
  };
  return startEtcd(machine as never, settings as never).then(
    () => did,
    (error) => error.code ?? error,
  );
}

test('a member founds a generation of which nothing knows', async () => {
  expect(await outcome({})).toBe('founds');
});

test.each([
  ['the settings', { settings: { startedGeneration: 1 } }],
  ["its volume's label", { voted: true }],
  ['a join token', { objects: { [keys.join(id)]: { generation: 1 } } }],
  ['a backup', { objects: { [keys.backup(backupId, 'manifest.json')]: {} } }],
  ["a peer's vote", { objects: { [keys.vote(id, peer.name)]: vote(1) } }],
  ["a peer's status", { objects: { [keys.status(id, peer.name)]: { generation: 1, apiReady: true } } }],
])('%s alone keeps a member from founding: it joins, or waits for its peers', async (_, witness) => {
  expect(await outcome({ ...witness, peerVoters: 3 })).toBe('joins');
  expect(await outcome(witness)).toBe('waits for a majority of etcd members');
});

test("with nothing in the bucket, a peer's etcd keeps a member from founding", async () => {
  expect(await outcome({ peerVoters: 3 })).toBe('joins');
  expect(await outcome({ peerVoters: 1 })).toBe('waits for the first members to start etcd');
});

test('the only member of a cluster that has run says to restore', async () => {
  expect(await outcome({ settings: { startedGeneration: 1, members: members.slice(0, 1) } })).toBe('EtcdQuorumLost');
});

test('a restore is not held up by the generation before it, and is not made twice', async () => {
  const settings = { generation: 2, startedGeneration: 1, restoreFrom: { backupId } };
  const objects = (generation) => ({
    [keys.join(id)]: { generation },
    [keys.vote(id, peer.name)]: vote(generation),
    [keys.backup(backupId, 'manifest.json')]: {},
  });
  expect(await outcome({ settings, objects: objects(1), peerVoters: 3 })).toBe('restores');
  expect(await outcome({ settings, objects: objects(2), peerVoters: 3 })).toBe('joins');
});
