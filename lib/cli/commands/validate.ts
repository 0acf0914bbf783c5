import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Validation } from '../../client';
import { counted } from '../../counted';
import { seconds } from '../../spec/values/durations';
import { EXIT } from '../errors';
import { duration } from '../options';
import type { Session } from '../session';
import { oneLine, table } from '../text';

const LONGEST_PAUSE_MS = 10_000;

export function validateCommand(program: Command, session: Session): void {
  program
    .command('validate')
    .description('compare what the spec wants with what AWS and Kubernetes have')
    .argument('<name>')
    .option('--wait <duration>', 'look again until it is valid, for at most this long (10m)', duration)
    .action(async (name: string, { wait = '0s' }: { wait?: string }) => {
      const client = await session.client();
      const deadline = Date.now() + seconds(wait) * 1000;
      await session.labelModelled();
      const said = new Set<string>();
      const sayOnce = (text: string): void => {
        if (!said.has(text)) session.output.say(oneLine(text));
        said.add(text);
      };
      const poll = (): Promise<Validation> =>
        client.validate(name, (reason) => sayOnce(`Using the members' last published status: ${reason}`));

      let validation = await poll();
      for (let pause = 1000; !validation.valid && Date.now() < deadline; pause *= 1.5) {
        const { failures } = validation;
        sayOnce(`Not valid yet, with ${counted(failures.length, 'failure')}: ${failures[0]?.message}`);
        await delay(Math.min(pause, LONGEST_PAUSE_MS, deadline - Date.now()));
        validation = await poll();
      }
      session.output.result(validation, validationText(name, validation));
      if (!validation.valid) session.exitStatus = EXIT.failed;
    });
}

export function validationText(name: string, validation: Validation): string {
  const groups = table([
    ['NAME', 'ROLE', 'MACHINETYPE', 'MIN', 'MAX', 'SUBNETS'],
    ...validation.instanceGroups.map((g) => [g.name, g.role, g.machineType, g.min, g.max, g.subnets.join(',')]),
  ]);
  const nodes = table([
    ['NAME', 'ROLE', 'READY'],
    ...validation.nodes.map((node) => [node.name, node.role, node.ready ? 'True' : 'False']),
  ]);
  const verdict = validation.valid
    ? `Cluster ${name} is ready.`
    : `Cluster ${name} is not valid: ${counted(validation.failures.length, 'failure')}.`;
  return [`INSTANCE GROUPS\n${groups}`, `NODE STATUS\n${nodes}`, ...findingsText(validation), verdict].join('\n\n');
}

export function findingsText({ failures, warnings }: Pick<Validation, 'failures' | 'warnings'>): string[] {
  return Object.entries({ WARNINGS: warnings, 'VALIDATION ERRORS': failures })
    .filter(([, findings]) => findings.length > 0)
    .map(([title, findings]) => {
      const rows = findings.map(({ kind, name, message }) => [kind, name, message]);
      return `${title}\n${table([['KIND', 'NAME', 'MESSAGE'], ...rows])}`;
    });
}
