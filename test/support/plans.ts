// Planning through the CLI, as a reviewer or a pipeline does.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Fleet } from './fleet';
import { clusterNow, ended, http, specOf, start, until } from './workflows';

/** Runs a command that takes a spec. Local files that it names are in the cloud's home. */
export function withSpec(fleet: Fleet, command: string, name: string, spec, ...flags: string[]) {
  const file = join(fleet.home, `${name}.json`);
  writeFileSync(file, JSON.stringify(specOf(name, spec)));
  return fleet.cli(command, '-f', file, ...flags);
}

export async function expectNoChanges(fleet: Fleet, name: string, spec) {
  const { status, stdout } = await withSpec(fleet, 'plan', name, spec, '--detailed-exitcode');
  expect([stdout.split('\n\nCOST')[0], status]).toEqual(['No changes.', 0]);
}

/** Applies a spec, and checks that exactly the machines that its plan named have gone. Gives that plan. */
export async function applyAsPlanned(fleet: Fleet, name: string, spec) {
  const [plan, before] = [await fleet.plan(name, spec), await fleet.ids(name)];
  const { status, error } = await fleet.tryApply(name, spec);
  expect([status, error]).toEqual(['succeeded', undefined]);
  const states = await Promise.all(before.map(async (id) => (await fleet.instance(id)).State.Name));
  const going = plan.machines?.filter(({ action }) => action !== 'restart');
  expect(going?.map(({ id }) => id).sort()).toEqual(before.filter((_, index) => states[index] !== 'running'));
  return plan;
}

/** Fails as soon as the operation has passed preflight, since it would then only wait for a machine. */
export async function expectRefused(fleet: Fleet, name: string, method: string, path: string, body, words: RegExp) {
  const { spec } = await clusterNow(fleet, name);
  const machines = await fleet.ids(name);
  const begun = await start(fleet, method, `/clusters/${name}${path}`, body);
  const { steps } = await until(async () => {
    const now = (await http(fleet, 'GET', `/clusters/${name}/operations/${begun.id}`)).body;
    return now.steps[0]?.endedAt && now;
  });
  expect(steps[0]).toMatchObject({ name: 'Preflight', status: 'failed' });
  expect((await ended(fleet, begun)).error).toMatchObject({
    code: 'PreflightFailed',
    message: expect.stringMatching(words),
  });
  expect([await fleet.ids(name), (await clusterNow(fleet, name)).spec]).toEqual([machines, spec]);
}
