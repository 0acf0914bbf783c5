// The runbook's ways out of a failed upgrade, through the CLI, on modelled machines.
import { exits, slipway, specFile } from '../real/support';
import { expectSettled, type Fleet, startFleet } from '../support/fleet';
import { hang } from '../support/sickness';
import { step } from '../support/story';
import { at, NEW, nodeVersions, OLD } from '../support/unfinished';

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
}, 300_000);
afterAll(() => fleet?.stop());

const NAME = 'halfway';
const specAt = (version) => at(version, { controlPlane: { count: 3 } });
const fileAt = (version, name = NAME) => specFile(fleet, name, specAt(version));

test('an upgrade that failed among its members is finished past a sick one, or left for its backup', async () => {
  await slipway(fleet, 'apply', '-f', fileAt(OLD));
  const [last] = await fleet.ids(NAME, 'control-plane-3');
  const action = 'TerminateInstanceInAutoScalingGroup';
  await fleet.faults([{ service: 'autoscaling', action, error: 'AccessDenied', skip: 1, state: 'Roll control plane' }]);
  await exits(1, fleet, 'apply', '-f', fileAt(NEW));
  await fleet.faults([]);
  const [{ notes }] = await fleet.operations(NAME);

  await step('the commands that look', async () => {
    expect((await fleet.cli('get', NAME)).stdout).toContain(`${NEW} wanted`);
    expect((await fleet.cli('operations', NAME)).stdout).toContain('AccessDenied');
    expect((await fleet.cli('diagnose', NAME, '--out', fleet.home)).stdout).toContain(action);
    expect((await slipway(fleet, 'plan', '-f', fileAt(NEW))).machines).toContainEqual(
      expect.objectContaining({ id: last }),
    );
  });

  await step('the old version is refused, and its backup makes a new cluster', async () => {
    expect((await fleet.cli('apply', '-f', fileAt(OLD))).stderr).toContain('cannot downgrade');
    const [, backup] = /Backup (\S+) was taken before/.exec(notes.join());
    await slipway(fleet, 'create', '-f', specFile(fleet, 'earlier', at(OLD)), '--from-backup', backup);
    expect(await nodeVersions(fleet, 'earlier')).toEqual([OLD]);
  });

  await step('a roll of the sick member finishes the control plane, and an apply the workers', async () => {
    await hang(fleet, NAME, [last]);
    await slipway(fleet, 'roll', NAME, '--node', last);
    await slipway(fleet, 'apply', '-f', fileAt(NEW));
    expect(await nodeVersions(fleet, NAME)).toEqual([NEW]);
    await expectSettled(fleet, NAME, specAt(NEW));
  });
}, 900_000);
