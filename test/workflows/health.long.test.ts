// Every view of a cluster's health, through the deployed workflows and the built CLI.
import { keys } from '../../lib/protocol/layout';
import { startCli } from '../support/cli';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { commandsIn, usageErrorOf } from '../support/hints';
import { at, blocked, NEW, OLD } from '../support/unfinished';
import { apply, clusterNow, ended, http, operationNow, specOf, start, until } from '../support/workflows';

const LONG = 600_000;
let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
}, LONG);
afterEach(() => fleet.faults());
afterAll(() => fleet?.stop());

const listed = async (name, query = '') =>
  (await http(fleet, 'GET', `/clusters${query}`)).body.items.find((each) => each.name === name);

/** The cluster, once `get` and `list` are seen to say the same of it. */
async function seen(name) {
  const [cluster, row] = [await clusterNow(fleet, name), await listed(name)];
  const { newestBackupAt: _lookedUp, ...health } = cluster.health;
  expect(row).toMatchObject({ phase: cluster.phase, health });
  return cluster;
}

/** Runs a command line, or a pipe of them, as a shell would. */
async function run(line: string) {
  let last = { status: 0, stdout: '', stderr: '' };
  for (const part of line.split(' | ')) {
    last = await startCli(fleet.home, part.split(' ').slice(1), { env: fleet.env, input: last.stdout }).ended;
    expect(last).toMatchObject({ status: 0 });
  }
  return last.stdout;
}

test(
  'get, list and the sweep say what validate has just found, and say so when sweeps have stopped',
  async () => {
    await apply(fleet, 'agreed', withWorkers([{ name: 'default' }]));
    const { id, health } = await seen('agreed');
    expect(health).toMatchObject({ state: 'valid', statusAt: expect.any(String), newestBackupAt: expect.any(String) });

    await fleet.resize('agreed', 'default', { MaxSize: 7 });
    const found = await fleet.validation('agreed');
    expect(found).toMatchObject({ valid: false, phase: 'degraded', health: { state: 'invalid', failures: 1 } });
    expect(await seen('agreed')).toMatchObject({ phase: 'degraded', health: found.health });
    const list = await fleet.cli('list');
    expect(list.stdout).toMatch(/^NAME +PHASE +VERSION +AGE +ENDPOINT /);
    expect(list.stdout).toMatch(/agreed +degraded .* 1 failure.* \w+ ago/);
    expect(list.stderr).toMatch(/agreed: .*differs.*\n {2}Next: slipway diagnose agreed\n/);
    expect((await fleet.sweep()).invalid).toContain('agreed');

    await fleet.resize('agreed', 'default', { MaxSize: 1 });
    const { stdout } = await fleet.cli('validate', 'agreed');
    expect(stdout).toMatch(/Every node runs 1\.\d+\.\d+\.[\s\S]*Checked \w+ ago; the members' status is from \w+ ago/);
    expect(await seen('agreed')).toMatchObject({ phase: 'ready', health: { state: 'valid' } });

    await fleet.setInRecord('agreed', 'validation.checkedAt', new Date(Date.now() - 3_600_000).toISOString());
    const forgotten = await seen('agreed');
    expect(forgotten.health).toMatchObject({ state: 'unknown', next: 'slipway validate agreed' });
    expect((await fleet.cli('get', 'agreed')).stdout).toMatch(/Health +unknown: no sweep .*\nLast check +1h00m ago/);
    await run(forgotten.health.next);
    expect((await seen('agreed')).health.state).toBe('valid');

    // A validation that cannot be stored is still given.
    await fleet.faults([{ service: 'dynamodb', action: 'UpdateItem', error: 'AccessDeniedException' }]);
    expect((await fleet.validation('agreed')).valid).toBe(true);

    // The backup stays known when no member's status can be read, and when the sweep's check breaks.
    const containing = keys.status(id, 'control-plane-1');
    await fleet.faults([{ service: 's3', action: 'GetObject', containing, error: 'AccessDenied' }]);
    await fleet.sweep();
    expect((await listed('agreed')).health).toMatchObject({ state: 'invalid', newestBackupAt: expect.any(String) });
    await fleet.faults();
    const images = await fleet.setInRecord('agreed', 'resolved.images', null);
    await fleet.sweep().finally(() => fleet.setInRecord('agreed', 'resolved.images', images));
    expect((await listed('agreed')).health).toMatchObject({ state: 'invalid', newestBackupAt: expect.any(String) });
  },
  LONG,
);

test(
  'no earlier health is shown during an upgrade, after its failure or its cancel, or after a failed delete',
  async () => {
    await apply(fleet, 'stale', at(OLD));
    const [worker] = await fleet.ids('stale', 'default');
    await fleet.machineFaults('stale', blocked(worker));
    const upgrade = await start(fleet, 'PUT', '/clusters/stale', specOf('stale', at(NEW)));
    const during = await seen('stale');
    expect(during.health).toMatchObject({ state: 'changing', next: 'slipway operations stale --follow' });
    expect(during.validation).toBeUndefined();

    const { error } = await ended(fleet, upgrade);
    const failed = await seen('stale');
    expect(failed.validation).toBeUndefined();
    expect(failed.health).toMatchObject({
      state: 'invalid',
      newestBackupAt: expect.any(String),
      lastFailure: { operation: upgrade.id, kind: 'update', error: { message: error.message } },
    });
    expect((await fleet.cli('get', 'stale')).stdout).toMatch(/^The update failed \w+ ago/);
    expect((await fleet.cli('validate', 'stale')).stdout).toMatch(
      new RegExp(`NODE VERSIONS[\\s\\S]*${worker}.* ${OLD}`),
    );
    expect(await seen('stale')).toMatchObject({ phase: 'failed', validation: { valid: false } });

    const again = await start(fleet, 'PUT', '/clusters/stale', specOf('stale', at(NEW, { timeouts: { drain: '1h' } })));
    await until(async () => (await operationNow(fleet, again)).steps.some(({ name }) => name === 'Roll workers'));
    await http(fleet, 'POST', '/clusters/stale/cancel');
    const cancelled = await seen('stale');
    expect(cancelled.validation).toBeUndefined();
    expect(cancelled.health.lastFailure).toMatchObject({ operation: again.id, status: 'cancelled' });
    await fleet.machineFaults('stale');
    await run(cancelled.health.next);
    const mended = await seen('stale');
    expect(mended).toMatchObject({ phase: 'ready', runningVersions: [NEW], health: { state: 'valid' } });
    expect(mended.health.lastFailure).toBeUndefined();

    await fleet.faults([{ service: 'ec2', action: 'DeleteVpc', error: 'UnauthorizedOperation' }]);
    expect((await ended(fleet, await start(fleet, 'DELETE', '/clusters/stale'))).status).toBe('failed');
    expect((await fleet.sweep()).invalid).toContain('stale');
    const doomed = await seen('stale');
    expect(doomed.validation).toBeUndefined();
    expect(doomed.health).toMatchObject({ state: 'invalid', lastFailure: { kind: 'delete' } });
    await fleet.faults();
    await run(doomed.health.next);
    expect((await listed('stale', '?deleted=true')).health.lastFailure).toBeUndefined();
  },
  LONG,
);

test(
  "a worker's failed boot is blamed on that worker, also once its create has been rolled back",
  async () => {
    await fleet.machineFaults('boot', [{ kind: 'phase-fails', group: 'bad', phase: 'join', message: 'no disk' }]);
    const spec = (onFailure) => withWorkers([{ name: 'bad' }], { lifecycle: { onFailure } });
    const [kept, undone] = await Promise.all([
      fleet.tryApply('kept', spec('keep')),
      fleet.tryApply('undone', spec('delete')),
    ]);
    const [worker] = await fleet.ids('kept', 'bad');
    const blames = expect.stringMatching(new RegExp(`${worker} of bad .*no disk`));
    expect(commandsIn(kept.error.hint).filter((line) => line.includes('diagnose'))).toEqual(['slipway diagnose kept']);
    expect(commandsIn(kept.error.hint).flatMap((line) => usageErrorOf(line) ?? [])).toEqual([]);
    expect((await seen('kept')).health.lastFailure).toMatchObject({ operation: kept.id, error: { message: blames } });
    expect((await fleet.validation('kept')).health).toMatchObject({ state: 'invalid', summary: blames });
    expect(await run((await seen('kept')).health.next)).toContain('no disk');

    const { health } = await listed('undone', '?deleted=true');
    expect(health.lastFailure).toMatchObject({ operation: undone.id, kind: 'create' });
    expect(await run(health.next)).toContain('no disk');
    const { status, stderr } = await fleet.cli('get', 'undone', '--local');
    expect(status).toBe(2);
    expect(stderr).toMatch(/rolled back: .*no disk/);
    expect(commandsIn(stderr)).toEqual([`${health.next} --local`]);
  },
  LONG,
);
