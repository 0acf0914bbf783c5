// When auto repair acts, holds back and gives up, on modelled machines. A sweep is for all clusters, so tests take turns.
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import {
  editStatus,
  hang,
  heldBack,
  impatient,
  nextRepair,
  repaired,
  repairsOf,
  repairWarnings,
  unreachableIn,
} from '../support/sickness';
import { step } from '../support/story';
import {
  apply,
  clusterNow,
  ended,
  groupOf,
  http,
  operationNow,
  purge,
  specOf,
  start,
  until,
} from '../support/workflows';

jest.setTimeout(600_000);

const NAME = 'sick';
let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterEach(async () => {
  await fleet.faults([]);
  await fleet.machineFaults(NAME);
  await purge(fleet, NAME);
});
afterAll(() => fleet?.stop());

async function create(spec) {
  await apply(fleet, NAME, spec);
  const members = (await fleet.machines(NAME, 'control-plane')).sort((a, b) => a.group.localeCompare(b.group));
  return { members: members.map(({ instanceId }) => instanceId), workers: await fleet.ids(NAME, 'default') };
}

const phase = async () => (await clusterNow(fleet, NAME)).phase;
const cancel = async () => expect((await http(fleet, 'POST', `/clusters/${NAME}/cancel`)).status).toBe(200);
const waitsIn = (operation, state: string, what = '') =>
  until(async () =>
    (await operationNow(fleet, operation)).steps.some(
      ({ name, waitingFor }) => name === state && waitingFor?.includes(what),
    ),
  );

/** Starts a repair, and keeps it from getting past this state's next command. */
async function stalledIn(state: string) {
  await fleet.faults([unreachableIn(state)]);
  const repair = await nextRepair(fleet, NAME);
  await waitsIn(repair, state);
  return repair;
}

test('members: one is replaced only while the others are a healthy majority', async () => {
  const spec = impatient({ members: 3, workers: 2 });
  const { members, workers } = await create(spec);

  await step('two sick members of three are left alone', async () => {
    await hang(fleet, NAME, members.slice(0, 2));
    expect(await heldBack(fleet, NAME)).toContain(
      'the other members are not a healthy majority without control-plane-2',
    );
  });

  await step('the majority is checked again just before the machine is ended', async () => {
    await hang(fleet, NAME, [members[0]]);
    const repair = await stalledIn('Auto repair');
    await hang(fleet, NAME, members.slice(0, 2));
    await fleet.faults([]);
    expect((await ended(fleet, repair)).error).toMatchObject({
      code: 'RepairHeldBack',
      message: expect.stringContaining('not a healthy majority'),
    });
    expect(shared(members, await fleet.ids(NAME))).toEqual(members);
    expect((await fleet.validation(NAME)).failures.filter(({ kind }) => kind === 'Drift')).toEqual([]);
  });

  await step('once the other has recovered, the sick one is replaced', async () => {
    await hang(fleet, NAME, [members[0]]);
    expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
    expect(shared([...members, ...workers], await fleet.ids(NAME))).toEqual([...members.slice(1), ...workers]);
    await expectSettled(fleet, NAME, spec);
  });
});

test("settings: an apply that takes a member's repair over replaces that member before the others restart", async () => {
  const { members } = await create(impatient({ members: 3 }));
  await hang(fleet, NAME, [members[0]]);
  await stalledIn('Auto repair');
  const spec = impatient({ members: 3, api: { extraArgs: { 'event-ttl': '2h' } } });
  const { notes } = await apply(fleet, NAME, spec);
  expect(notes.filter((note) => note.includes('restarted')).at(0)).toContain('control-plane-1');
  expect(shared(members, await fleet.ids(NAME))).toEqual(members.slice(1));
  await expectSettled(fleet, NAME, spec);
});

test('holds: nothing is replaced where that could not help, and validation says why', async () => {
  const { members, workers } = await create(impatient({ workers: 2 }));

  await step('an only member', async () => {
    await hang(fleet, NAME, members);
    expect(await heldBack(fleet, NAME)).toMatch(
      `only member, so no majority would remain. \`slipway roll ${NAME} --node ${members[0]}\``,
    );
  });

  await step('too many unready nodes', async () => {
    await hang(fleet, NAME, workers);
    expect(await heldBack(fleet, NAME)).toContain('2 of 3 machines are unready, so the cause is unlikely');
  });

  await step('a stale status', async () => {
    await fleet.faults([{ service: 's3', action: 'PutObject', containing: 'status', caller: members[0] }]);
    await editStatus(fleet, NAME, 'control-plane-1', { takenAt: new Date(Date.now() - 600_000).toISOString() });
    expect(await heldBack(fleet, NAME)).toContain('no member has a fresh status');
    await fleet.faults([]);
  });

  await step('a group that may not launch', async () => {
    const { AutoScalingGroupName } = await groupOf(fleet, NAME, 'default');
    await fleet.aws.autoScaling.suspendProcesses({ AutoScalingGroupName, ScalingProcesses: ['Launch'] });
    await hang(fleet, NAME, [workers[0]]);
    expect(await heldBack(fleet, NAME)).toContain("its group's launches are suspended");
    await fleet.aws.autoScaling.resumeProcesses({ AutoScalingGroupName, ScalingProcesses: ['Launch'] });
  });

  await step('an image that has gone', async () => {
    const { ImageId } = await fleet.instance(workers[0]);
    const replace = ['<imageState>available', '<imageState>deregistered'];
    await fleet.faults([{ service: 'ec2', action: 'DescribeImages', when: 'altered', replace }]);
    expect(await heldBack(fleet, NAME)).toContain(
      `its replacement might not start: default can launch no machine: its image, ${ImageId}`,
    );
    await fleet.faults([]);
  });

  await step('auto repair is switched off and on again, while the node is sick', async () => {
    await apply(fleet, NAME, impatient({ workers: 2, autoRepair: { enabled: false, unreadyFor: '1s' } }));
    expect(await heldBack(fleet, NAME)).toBe('');
    await apply(fleet, NAME, impatient({ workers: 2 }));
    expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
    expect(shared(workers, await fleet.ids(NAME))).toEqual([workers[1]]);
  });
});

test("release: with the first release's spec and agent, the sweep times a node from its own first sighting", async () => {
  const older = [{ kind: 'older-agent' as const }];
  await fleet.machineFaults(NAME, older);
  const spec = withWorkers([{ name: 'default' }]);
  const { workers } = await create(spec);
  const { autoRepair: _, ...stored } = (await clusterNow(fleet, NAME)).spec;
  await fleet.setInRecord(NAME, 'spec', stored);
  expect(await fleet.plan(NAME, spec)).toMatchObject({ hasChanges: false, specChanges: [] });

  await hang(fleet, NAME, workers, older);
  const first = await heldBack(fleet, NAME);
  expect(first).toContain('auto repair replaces it once that has lasted 10m');
  expect(repairWarnings(await fleet.validation(NAME))).toBe(first);

  await step('a node that was Ready in between starts afresh', async () => {
    await hang(fleet, NAME, [], older);
    await fleet.sweep();
    expect(await phase()).toBe('ready');
    await hang(fleet, NAME, workers, older);
    expect(await heldBack(fleet, NAME)).not.toBe(first);
  });

  await fleet.setInRecord(NAME, 'spec', { ...stored, autoRepair: { enabled: true, unreadyFor: '1s' } });
  expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
  expect(shared(workers, await fleet.ids(NAME))).toEqual([]);
});

test('cni: with `cni: none`, nodes that lack only a network are well, and a hung one is still replaced', async () => {
  const { workers } = await create(impatient({ network: { cni: 'none' } }));
  expect(await heldBack(fleet, NAME)).toBe('');
  await hang(fleet, NAME, workers);
  expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
  expect(await phase()).toBe('ready');
});

test('pending: a repair applies nothing that a failed operation has left', async () => {
  const specWith = (labels, rest = {}) =>
    withWorkers([{ name: 'default' }, { name: 'other', labels }], {
      autoRepair: { unreadyFor: '1s' },
      kubernetesVersion: '1.33',
      ...rest,
    });
  const { workers } = await create(specWith({}));
  const [other] = await fleet.ids(NAME, 'other');
  const refusedIn = (state, action) => fleet.faults([{ service: 'autoscaling', action, state, error: 'AccessDenied' }]);
  await refusedIn('Roll workers', 'DescribeAutoScalingGroups');
  expect((await fleet.tryApply(NAME, specWith({ new: 'yes' }))).status).toBe('failed');
  await fleet.faults([]);

  await step('a machine whose replacement would differ is kept', async () => {
    await hang(fleet, NAME, [other]);
    expect(await heldBack(fleet, NAME)).toContain('its replacement would apply a pending change');
  });

  await step('a machine that the change does not touch is replaced, and the update is still unfinished', async () => {
    await hang(fleet, NAME, workers);
    expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
    expect(shared([...workers, other], await fleet.ids(NAME))).toEqual([other]);
    expect(await clusterNow(fleet, NAME)).toMatchObject({ phase: 'failed', pending: [{ name: 'update' }] });
  });

  await step('nothing is replaced in an unfinished upgrade', async () => {
    await refusedIn('Roll control plane', 'DescribeAutoScalingGroups');
    expect((await fleet.tryApply(NAME, specWith({}, { kubernetesVersion: '1.34' }))).status).toBe('failed');
    await fleet.faults([]);
    await hang(fleet, NAME, await fleet.ids(NAME, 'default'));
    expect(await heldBack(fleet, NAME)).toContain('an upgrade has not finished');
  });
});

test('recovery: a node that recovers is kept, unless it has been drained already', async () => {
  const { workers } = await create(impatient({ timeouts: { drain: '5s' } }));
  const recoverIn = async (state, faults = []) => {
    await hang(fleet, NAME, workers);
    const repair = await stalledIn(state);
    await hang(fleet, NAME, [], faults);
    await fleet.faults([]);
    return ended(fleet, repair);
  };

  await step('before the drain', async () => {
    expect(await recoverIn('Preflight')).toMatchObject({
      status: 'succeeded',
      notes: [expect.stringContaining('has recovered')],
    });
    expect([await fleet.ids(NAME, 'default'), await phase()]).toEqual([workers, 'ready']);
  });

  await step('with pods that a budget protects', async () => {
    const blocked = { kind: 'drain-blocked', instanceId: workers[0], pod: 'shop/db-0', budget: 'shop/db' };
    const { error } = await recoverIn('Auto repair', [blocked]);
    expect(error).toMatchObject({ code: 'RepairHeldBack', message: expect.stringContaining('shop/db-0') });
    expect(await fleet.ids(NAME, 'default')).toEqual(workers);
  });

  await step('once drained', async () => {
    const { status, notes } = await recoverIn('Auto repair');
    expect([status, notes.join()]).toEqual(['succeeded', expect.stringContaining('replaced all the same')]);
    expect([shared(workers, await fleet.ids(NAME)), await phase()]).toEqual([[], 'ready']);
  });
});

test("cancels: a user's cancel stands, and a user's request goes first", async () => {
  const spec = impatient();
  const { workers } = await create(spec);
  await hang(fleet, NAME, workers);

  await step('a repair that gave way to a drill starts again', async () => {
    const repair = await stalledIn('Preflight');
    await fleet.faults([unreachableIn('Preflight')]);
    const drill = await start(fleet, 'POST', `/clusters/${NAME}/drill`, {});
    expect((await ended(fleet, repair)).error.message).toContain('gave way to a drill');
    await ended(fleet, drill);
  });

  await step('the sweep does not undo a cancel', async () => {
    await stalledIn('Preflight');
    await cancel();
    await fleet.faults([]);
    expect(repairWarnings(await fleet.validation(NAME))).toContain('the last repair was cancelled. It starts again at');
    expect(await heldBack(fleet, NAME)).toContain('the last repair was cancelled');
  });

  await step('if the node recovers, nothing of the repair is left', async () => {
    await hang(fleet, NAME, []);
    await fleet.sweep();
    await expectSettled(fleet, NAME, spec);
    await apply(fleet, NAME, spec);
    expect(await fleet.ids(NAME, 'default')).toEqual(workers);
  });

  await step('an apply takes the repair over, and does not wait for the sick node', async () => {
    await hang(fleet, NAME, workers);
    const repair = await stalledIn('Auto repair');
    const changing = { state: 'changing', next: `slipway operations ${NAME} --follow` };
    expect((await clusterNow(fleet, NAME)).health).toMatchObject(changing);
    expect((await fleet.plan(NAME, spec)).machines).toMatchObject([{ id: workers[0], action: 'replace' }]);
    expect((await ended(fleet, await start(fleet, 'PUT', `/clusters/${NAME}`, specOf(NAME, spec)))).status).toBe(
      'succeeded',
    );
    expect((await ended(fleet, repair)).status).toBe('cancelled');
    expect(shared(workers, await fleet.ids(NAME))).toEqual([]);
    await expectSettled(fleet, NAME, spec);
  });
});

async function expectGivenUpUntilRolled(because: string) {
  const [last] = await fleet.ids(NAME, 'default');
  const warning = await heldBack(fleet, NAME);
  expect(warning).toContain(`auto repair gave up on ${last} of default: 3 repairs in default did not help (${because}`);
  expect(warning).toContain(`slipway roll ${NAME} --node ${last}`);
  expect((await fleet.cli('validate', NAME)).stdout).toContain('gave up');
  expect((await fleet.cli('operations', NAME)).stdout).toContain('auto-repair');
  expect((await fleet.cli('diagnose', NAME, '--out', `${fleet.home}/sick.tar.gz`)).stdout).toContain(last);
  await hang(fleet, NAME, [last]);
  expect((await fleet.cli('roll', NAME, '--node', last)).status).toBe(0);

  await hang(fleet, NAME, await fleet.ids(NAME, 'default'));
  expect(await repaired(fleet, NAME)).toMatchObject({ status: 'succeeded' });
}

test('giving up: after three replacements that turned sick, until a roll', async () => {
  await create(impatient());
  for (let round = 0; round < 3; round++) {
    await hang(fleet, NAME, await fleet.ids(NAME, 'default'));
    expect((await repaired(fleet, NAME)).status).toBe('succeeded');
  }
  await hang(fleet, NAME, await fleet.ids(NAME, 'default'));
  await expectGivenUpUntilRolled('the last replacement turned sick too');
});

test('never joining: such a machine is replaced, and three replacements that fail end the repairs', async () => {
  const { workers } = await create(impatient());
  const { spec } = await clusterNow(fleet, NAME);
  await fleet.setInRecord(NAME, 'spec', { ...spec, timeouts: { ...spec.timeouts, bootstrap: '20s' } });
  await fleet.machineFaults(NAME, [{ kind: 'never-joins', group: 'default' }]);
  await fleet.aws.ec2.terminateInstances({ InstanceIds: workers });
  for (let round = 0; round < 3; round++) expect((await repaired(fleet, NAME)).error.code).toBe('TimedOut');
  expect((await repairsOf(fleet, NAME)).slice(0, 3).map(({ reason }) => reason)).toEqual(
    Array(3).fill(expect.stringContaining('has never joined')),
  );
  await until(async () => repairWarnings(await fleet.validation(NAME)).includes('gave up'));
  expect(await heldBack(fleet, NAME)).toContain('did not help (the last failed with "The replacement of');
});
