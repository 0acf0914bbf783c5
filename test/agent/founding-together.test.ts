// Members that found a generation together, in any order, while machines, volumes and the founder's record are lost.
// etcd is a stand-in that knows only who is a member and who runs. Time passes when every member waits.
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { configureOnce } from '../../lib/agent/etcd/configure';
import { peerWithQuorum } from '../../lib/agent/etcd/quorum';
import { startEtcd } from '../../lib/agent/etcd/start';
import { Failure } from '../../lib/failure';
import { keys } from '../../lib/protocol/layout';
import { memberConfig, seed } from './fixtures';
import { MemoryBucket, memberOn } from './memory';

const id = seed.clusterId;
const NEVER = 1e9;
const STEP_SECONDS = 10;

/** `comes` gives each member's first second. A loss strikes at that call of its member, whose replacement comes at once. */
async function play({ comes, losses = [], generation = 1 }) {
  const members = comes.map((_, index) => ({ name: `control-plane-${index + 1}`, address: `10.0.0.${index + 1}` }));
  const settings = { generation, members, restoreFrom: generation > 1 ? { backupId: 'backup' } : undefined };
  const bucket = new MemoryBucket();
  await bucket.writeJson(keys.settings(id), settings);
  for (const { name, address } of generation > 1 ? members : []) {
    await bucket.writeJson(keys.vote(id, name), { member: name, address, generation: generation - 1, lost: false });
  }
  let seconds = 0;
  jest.spyOn(Date, 'now').mockImplementation(() => seconds * 1000);
  let sleepers = [];
  let calls = 0;
  const attempts = new Map();
  const running = new Map();
  const seen = { served: new Set(), seatsUsedTwice: 0, joins: 0, configured: 0, outcomes: members.map(() => 'waits') };
  const votes = (etcd, address) => etcd?.voters.has(address) && running.get(address) === etcd;
  const hasQuorum = (address, etcd = running.get(address)) =>
    Boolean(votes(etcd, address)) && [...etcd.voters].filter((each) => votes(etcd, each)).length > etcd.voters.size / 2;

  async function boot(member, index, volume, count) {
    const { address } = member;
    let dead = false;
    const struck =
      (work) =>
      async (...args) => {
        calls++;
        await turn();
        const call = count.calls++;
        const loss = losses.find((each) => each.member === index && each.call === call);
        if (loss?.of === 'record') await bucket.remove([keys.founder(id, generation)]);
        else if (loss && !dead) {
          dead = true;
          running.delete(address);
          void boot(member, index, loss.of === 'volume' ? { label: {} } : volume, count);
        }
        return dead ? new Promise(() => {}) : work(...args);
      };
    const own = Object.create(bucket);
    for (const method of ['read', 'write']) own[method] = struck((...args) => bucket[method](...args));
    const run = (etcd) => {
      volume.data = etcd;
      running.set(address, etcd);
    };
    const machine = {
      ...memberOn(own),
      identity: { address },
      config: memberConfig({ member }),
      patienceSeconds: 180,
      async wait(what, limit, check) {
        for (const until = seconds + limit; seconds <= until; await new Promise((wake) => sleepers.push(wake))) {
          const value = await check().catch((error) => (error instanceof Failure ? Promise.reject(error) : false));
          if (value) return value;
        }
        throw new Failure('BootTimedOut', what, '');
      },
      readLabel: async () => volume.label,
      writeLabel: struck((label) => (volume.label = label)),
      holdsData: async () => volume.data !== undefined,
      setDataAside: struck(() => running.delete(address) && delete volume.data),
      serverAt: (at) => ({
        hasQuorum: async () => hasQuorum(at),
        members: async () => [...running.get(at).voters].map((each) => ({ address: each, learner: false })),
      }),
      runsEtcd: async (at) => running.has(at),
      resume: struck(() => run(volume.data)),
      found: struck((_generation, attempt) => {
        const first = attempt.members.map((each) => each.address);
        if (!attempts.has(attempt.id)) attempts.set(attempt.id, { voters: new Set(first), ran: new Set() });
        const etcd = attempts.get(attempt.id);
        if (etcd.ran.has(address)) seen.seatsUsedTwice++;
        etcd.ran.add(address);
        run(etcd);
      }),
      async join() {
        const peer = await machine.wait('a peer', Infinity, () => peerWithQuorum(machine, generation));
        const etcd = running.get(peer);
        seen.joins++;
        for (const each of etcd.voters) if (!etcd.ran.has(each)) etcd.voters.delete(each);
        etcd.voters.add(address);
        etcd.ran.add(address);
        run(etcd);
      },
      requireNoExits: async () => {},
      dropStaleLeases: struck(() => {}),
    };
    try {
      await machine.wait('its launch', Infinity, async () => seconds >= comes[index]);
      await startEtcd(machine, settings);
      seen.served.add(volume.data);
      await configureOnce(
        machine,
        generation,
        struck(() => seen.configured++),
      );
      seen.outcomes[index] = seconds;
    } catch (error) {
      seen.outcomes[index] = error.code ?? error;
    }
  }

  for (const [index, member] of members.entries()) void boot(member, index, { label: {} }, { calls: 0 });
  const isOpen = (outcome, index) => outcome === 'waits' && comes[index] < NEVER;
  for (; seconds < 1500 && seen.outcomes.some(isOpen); seconds += STEP_SECONDS) {
    const waking = sleepers;
    sleepers = [];
    for (const wake of waking) wake();
    for (let before = -1; before !== calls; await turn().then(turn)) before = calls;
  }
  return seen;
}

afterEach(() => jest.restoreAllMocks());

test.each([3, 5])('%i members that come together start together, and one configures the cluster', async (count) => {
  const { outcomes, served, configured } = await play({ comes: Array(count).fill(0) });
  expect([served.size, configured]).toEqual([1, 1]);
  expect(Math.max(...outcomes)).toBeLessThanOrEqual(3 * STEP_SECONDS);
});

test('a majority does not wait for a member that never comes', async () => {
  expect((await play({ comes: [0, NEVER, 0] })).outcomes).toEqual([expect.any(Number), 'waits', expect.any(Number)]);
});

test.each([1, 2])(
  'in generation %i a member starts alone after three minutes, and later ones join it',
  async (generation) => {
    const { outcomes, served, joins } = await play({ comes: [0, 400, 400], generation });
    expect(outcomes[0]).toBeGreaterThanOrEqual(180);
    expect(outcomes[0]).toBeLessThan(400);
    expect([served.size, joins, outcomes]).toEqual([1, 2, Array(3).fill(expect.any(Number))]);
  },
);

const stories = (kinds) =>
  fc.constantFrom(1, 3, 5).chain((count) =>
    fc.record({
      generation: fc.constantFrom(1, 2),
      comes: fc.array(fc.constantFrom(0, 0, 0, 20, 180, 190, 200), { minLength: count, maxLength: count }),
      losses: fc.array(fc.record({ member: fc.nat(count - 1), call: fc.nat(60), of: fc.constantFrom(...kinds) }), {
        maxLength: 4,
      }),
    }),
  );

test('whichever machines are lost, and whenever, all members come to serve one history', async () => {
  const holds = async (story) => {
    const { outcomes, served, seatsUsedTwice, configured } = await play(story);
    expect([served.size, seatsUsedTwice, outcomes]).toEqual([1, 0, story.comes.map(() => expect.any(Number))]);
    expect(configured).toBeGreaterThan(0);
  };
  await fc.assert(fc.asyncProperty(stories(['machine']), holds), { seed: 17, numRuns: 300 });
});

test("with volumes and the founder's record lost too, never do two histories serve, or two volumes take one seat", async () => {
  const holds = async (story) => {
    const { served, seatsUsedTwice, outcomes } = await play(story);
    expect(served.size).toBeLessThanOrEqual(1);
    expect(seatsUsedTwice).toBe(0);
    expect(outcomes.filter((each) => each instanceof Error)).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(stories(['machine', 'volume', 'record']), holds), {
    seed: 17,
    numRuns: 300,
  });
});
