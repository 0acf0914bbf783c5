// Rollouts through the deployed state machine, on modelled machines.
import { SlipwayClient } from '../../lib/client';
import { INVOCATIONS_IN_AN_EXECUTION } from '../../lib/operations/rollout/steps';
import { chunks } from '../../lib/resources/shared/pages';
import { clusterKey, rolloutKey } from '../../lib/store/table/schema';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { ageImage } from '../support/images';
import { step } from '../support/story';
import { clusterNow, ended, http, start, succeed, until } from '../support/workflows';

jest.setTimeout(1_800_000);

let fleet: Fleet;
let client: SlipwayClient;
beforeEach(async () => {
  fleet = await startFleet({ timeScale: 10 });
  client = new SlipwayClient({ apiUrl: fleet.apiUrl, credentials: 'unsigned' });
});
afterEach(() => fleet?.stop());

const documentOf = (name, env, rest = {}) => ({
  metadata: { name, labels: { env } },
  spec: withWorkers([{ name: env }], { kubernetesVersion: '1.33', ...rest }),
});
const create = (name, env, rest?) => succeed(fleet, 'PUT', `/clusters/${name}`, documentOf(name, env, rest));
const statuses = ({ clusters }) => Object.fromEntries(clusters.map(({ name, status }) => [name, status]));
async function amend(id, part, fields) {
  const { Item } = await fleet.table.get({ TableName: fleet.stack.table, Key: rolloutKey(id) });
  await fleet.table.put({ TableName: fleet.stack.table, Item: { ...Item, [part]: { ...Item[part], ...fields } } });
}
const executionOf = ({ consoleUrl }) => ({ arn: consoleUrl.replace(/.*\/details\//, '') });

test('a rollout of 20 clusters halts at a broken canary, and finishes once that is mended', async () => {
  const envs = ['canary', ...Array(6).fill('dev'), ...Array(13).fill('prod')];
  const names = envs.map((env, index) => `${env}-${index}`);
  for (const some of chunks(names, 4)) await Promise.all(some.map((name) => create(name, name.split('-')[0])));
  await succeed(fleet, 'POST', '/clusters/dev-1/stop');
  const waves = ['canary', 'dev', 'prod'].flatMap((env) => ['--wave', `env=${env}`]);
  const rollOut = (...more) =>
    fleet.cli(
      'rollout',
      'start',
      ...waves,
      '--kubernetes-version',
      '1.34',
      '--soak',
      '5s',
      '--max-parallel',
      '4',
      '--json',
      ...more,
    );
  const upgraded = async () =>
    (await client.list()).filter(({ runningVersions }) => runningVersions.join() === '1.34.3');

  await step('it shows what it will do, and does nothing without a yes', async () => {
    const { status, stderr } = await rollOut();
    expect(stderr).toMatch(/1 +canary-0 +update +from 1.33.4 to 1.34.3\n2 +dev-1 +pass over, it is stopped/);
    expect([status, await client.rollouts()]).toEqual([2, []]);
  });

  await step('it halts at the canary', async () => {
    await fleet.machineFaults('canary', [{ kind: 'phase-fails', phase: 'install', group: 'canary' }]);
    const run = await rollOut('--yes');
    expect([run.status, run.json().status, run.json().error.message]).toEqual([
      1,
      'halted',
      expect.stringMatching(/^canary-0 failed: .*install/),
    ]);
    expect(run.json().clusters.map(({ status }) => status)).toEqual(['failed', ...Array(19).fill('waiting')]);
    expect(await upgraded()).toEqual([]);
  });

  await step(
    'run again, it goes on in order, never with more than four at once, and outlives its command',
    async () => {
      await fleet.machineFaults('canary');
      const started = (await rollOut('--yes', '--no-wait')).json();
      expect((await rollOut('--yes', '--no-wait')).json().id).toBe(started.id);
      const rollout = await client.followRollout(started);
      expect(rollout.status).toBe('succeeded');
      expect(statuses(rollout)).toEqual({
        ...Object.fromEntries(names.map((name) => [name, 'succeeded'])),
        'dev-1': 'stopped',
      });
      expect((await upgraded()).map(({ labels }) => labels.env)).toEqual(envs.toSpliced(1, 1));
      expect((await fleet.cli('rollout', 'status', rollout.id)).stdout).toContain(
        'Passed over, and not updated: dev-1 (stopped)',
      );

      const updates = await Promise.all(
        rollout.clusters
          .filter(({ operation }) => operation)
          .map(async ({ name, wave }) => ({ wave, ...(await fleet.operations(name))[0] })),
      );
      for (const { wave, startedAt } of updates) {
        expect(
          updates.filter((each) => each.startedAt <= startedAt && startedAt < each.endedAt).length,
        ).toBeLessThanOrEqual(4);
        expect(
          updates.filter((each) => each.wave < wave && Date.parse(startedAt) - Date.parse(each.endedAt) < 5_000),
        ).toEqual([]);
      }
      const events = await fleet.history(executionOf(rollout));
      expect(events.length).toBeLessThanOrEqual(
        9 * events.filter(({ type }) => type === 'TaskStateEntered').length + 4,
      );
    },
  );
});

test('a rollout halts when a cluster turns invalid in the soak, can be cancelled, and keeps to its names', async () => {
  await Promise.all([
    create('ci-a', 'dev'),
    create('ci-b', 'prod', { lifecycle: { ttl: '7d' } }),
    create('other', 'dev'),
  ]);
  const request = { names: 'ci-*', waves: ['env=dev', 'env=prod'], kubernetesVersion: '1.34', soak: '1h' };
  const soaking = ({ id }) => until(async () => (await client.rollout(id)).soakUntil);

  await step('what cannot work is refused before anything starts', async () => {
    const refusal = (changes) =>
      client.startRollout({ ...request, ...changes }).catch((error) => JSON.stringify([error.message, error.errors]));
    expect(await refusal({ waves: ['env=dve', 'env=prod'] })).toContain('the wave env=dve has no cluster');
    expect(await refusal({ kubernetesVersion: '1.36' })).toContain('ci-a: spec.kubernetesVersion');
    expect(await refusal({ waves: ['env in (dev)'] })).toContain('must be a selector');
    expect(await refusal({ kubernetesVersion: undefined })).toContain('needs kubernetesVersion or updateImage');
    expect(await refusal({ etag: 'of another preview' })).toContain('other clusters now');
    expect(await client.rollouts()).toEqual([]);
  });

  await step('a cancel starts nothing more, and the update that had begun ends well', async () => {
    const { id } = await client.startRollout(request);
    const { operation } = await until(async () => (await client.rollout(id)).clusters.find((each) => each.operation));
    expect((await http(fleet, 'POST', `/clusters/other/rollouts/${id}/cancel`)).status).toBe(404);
    expect((await fleet.cli('rollout', 'cancel', id, '--json')).json()).toMatchObject({ id, status: 'cancelled' });
    // Run again at once, it waits for that update instead of passing over its cluster.
    const again = await client.startRollout(request);
    await soaking(again);
    expect(statuses(await client.cancelRollout(again.id))).toEqual({ 'ci-a': 'current', 'ci-b': 'waiting' });
    await ended(fleet, { cluster: 'ci-a', id: operation });
    expect((await clusterNow(fleet, 'ci-a')).spec.kubernetesVersion).toBe('1.34');
    expect(statuses(await client.rollout(id))).toEqual({ 'ci-a': 'succeeded', 'ci-b': 'waiting' });
  });

  await step('the canary falls sick in the soak', async () => {
    const rollout = await client.startRollout(request);
    await soaking(rollout);
    const [instanceId] = await fleet.ids('ci-a', 'dev');
    await fleet.machineFaults('sick', [{ kind: 'kubelet-hangs', instanceId }]);
    await until(async () => !(await fleet.validation('ci-a')).valid);
    const halted = await client.followRollout(rollout);
    expect([halted.status, statuses(halted)]).toEqual(['halted', { 'ci-a': 'invalid', 'ci-b': 'waiting' }]);
    expect((await client.followRollout(await client.startRollout(request))).status).toBe('halted');
    await fleet.machineFaults('sick');
    await until(async () => (await fleet.validation('ci-a')).valid);
  });

  await step('an execution that is stopped in the console shows as halted', async () => {
    const rollout = await client.startRollout(request);
    await soaking(rollout);
    await fleet.sfn.stopExecution({ executionArn: executionOf(rollout).arn });
    expect(await client.followRollout(rollout)).toMatchObject({ status: 'halted', error: { code: 'Stopped' } });
  });

  await step('a full history is continued in a new execution', async () => {
    const rollout = await client.startRollout({ ...request, soak: '2h' });
    await soaking(rollout);
    const input = JSON.stringify({ rollout: rollout.id, execution: 1, invocations: INVOCATIONS_IN_AN_EXECUTION });
    await fleet.sfn.startExecution({ stateMachineArn: fleet.stack.stateMachines.rollout, input });
    const next = await until(async () =>
      [executionOf(await client.rollout(rollout.id))].find(({ arn }) => arn.endsWith('-2')),
    );
    await until(async () =>
      (await fleet.history(next)).some(({ stateEnteredEventDetails: state }) => state?.name === 'Wait: Soak'),
    );
    await client.cancelRollout(rollout.id);
  });

  await step('with no canary awake, the next wave does not begin', async () => {
    const { id } = await client.startRollout(request);
    await soaking({ id });
    await succeed(fleet, 'POST', '/clusters/ci-a/stop');
    await amend(id, 'request', { soak: '0s' });
    expect((await client.followRollout(await client.rollout(id))).error.message).toContain('none has tried');
    const halted = await client.followRollout(await client.startRollout({ ...request, soak: '0s' }));
    expect([halted.error.message, statuses(halted)]).toEqual([
      expect.stringContaining('none has tried'),
      { 'ci-a': 'stopped', 'ci-b': 'waiting' },
    ]);

    await succeed(fleet, 'POST', '/clusters/ci-a/start');
  });

  await step('a canary that is starting at the end of the soak is waited for', async () => {
    const { id } = await client.startRollout(request);
    await soaking({ id });
    await succeed(fleet, 'POST', '/clusters/ci-a/stop');
    await fleet.machineFaults('slow', [{ kind: 'never-joins', group: 'dev' }]);
    await start(fleet, 'POST', '/clusters/ci-a/start');
    await amend(id, 'request', { soak: '0s' });
    const execution = executionOf(await client.rollout(id));
    await until(async () => JSON.stringify(await fleet.history(execution)).includes('wave 1 to be validated'));
    await http(fleet, 'POST', '/clusters/ci-a/cancel');
    expect(statuses(await client.followRollout(await client.rollout(id)))).toEqual({
      'ci-a': 'invalid',
      'ci-b': 'waiting',
    });
    await fleet.machineFaults('slow');
    await succeed(fleet, 'POST', '/clusters/ci-a/stop');
    await succeed(fleet, 'POST', '/clusters/ci-a/start');
  });

  await step('under faults it updates each cluster once, and keeps labels and expiry', async () => {
    const { expiresAt } = await clusterNow(fleet, 'ci-b');
    const strikes = ['UpdateItem', 'TransactWriteItems'].map((action) => ({
      service: 'dynamodb',
      action,
      caller: 'Slipway-rollout',
      when: 'crash',
      every: 2,
      times: 3,
    }));
    await fleet.faults(strikes);
    const rollout = await client.followRollout(await client.startRollout({ ...request, soak: '0s' }));
    await fleet.faults([]);
    expect(fleet.calls().filter(({ fault }) => fault === 'crash').length).toBeGreaterThan(2);
    expect([rollout.status, statuses(rollout)]).toEqual(['succeeded', { 'ci-a': 'current', 'ci-b': 'succeeded' }]);
    expect((await fleet.operations('ci-b')).map(({ kind }) => kind)).toEqual(['update', 'create']);
    expect(await clusterNow(fleet, 'ci-b')).toMatchObject({ labels: { env: 'prod' }, expiresAt });
    expect((await fleet.operations('other')).map(({ kind }) => kind)).toEqual(['create']);
  });

  await step('--update-image takes those with an old image, and passes over a busy one', async () => {
    await ageImage(fleet, 'ci-b', 'prod');
    await succeed(
      fleet,
      'PUT',
      '/clusters/ci-b',
      documentOf('ci-b', 'prod', { kubernetesVersion: '1.34', lifecycle: { ttl: '7d' } }),
    );
    const { id } = await client.startRollout({ ...request, updateImage: true });
    await soaking({ id });
    // As if another had been the newest when it began.
    await amend(id, 'target', { images: { 'al2023/x86_64': 'ami-earlier' } });
    await amend(id, 'request', { soak: '0s' });
    const halted = await client.followRollout(await client.rollout(id));
    expect([halted.error.message, statuses(halted)['ci-b']]).toEqual([
      expect.stringContaining('no wave has tried it'),
      'waiting',
    ]);

    await fleet.machineFaults('busy', [{ kind: 'drain-blocked', group: 'dev', pod: 'web/a', budget: 'a' }]);
    await start(fleet, 'POST', '/clusters/other/roll', { group: 'dev' });
    const rollout = await client.followRollout(await client.startRollout({ waves: ['env'], updateImage: true }));
    expect(statuses(rollout)).toEqual({ 'ci-a': 'current', 'ci-b': 'succeeded', other: 'busy' });
  });
});

test('a rollout of 1,000 records of stopped clusters, with the longest names, stays within the limits', async () => {
  await create('original', 'dev');
  await succeed(fleet, 'POST', '/clusters/original/stop');
  const item = await fleet.record('original');
  const names = Array.from(
    { length: 999 },
    (_, index) => `${'n'.repeat(63)}.`.repeat(3) + String(index).padStart(8, '0'),
  );
  for (const some of chunks(names, 25)) {
    const puts = some.map((name) => ({
      PutRequest: { Item: { ...item, ...clusterKey(name), name, id: `copy-${name.slice(-8)}` } },
    }));
    await fleet.table.batchWrite({ RequestItems: { [fleet.stack.table]: puts } });
  }
  const rollout = await client.followRollout(await client.startRollout({ waves: ['env=dev'], updateImage: true }));
  expect([rollout.status, rollout.clusters.filter(({ status }) => status === 'stopped').length]).toEqual([
    'succeeded',
    1_000,
  ]);
  const events = await fleet.history(executionOf(rollout));
  expect(events.length).toBeLessThan(1_000);
  expect(Math.max(...events.map((event) => JSON.stringify(event).length))).toBeLessThan(2_000);
});
