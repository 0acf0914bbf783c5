import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Validation } from '../../client';
import { STATUS_WAIT_MS } from '../../client/client';
import { counted } from '../../counted';
import { causesFirst } from '../../health';
import type { Place } from '../../hints';
import { seconds } from '../../spec/values/durations';
import { EXIT } from '../errors';
import { checkedText, etcdText, findingsText, lastFailureText, nextText } from '../health-text';
import { duration } from '../options';
import { placeOf } from '../place';
import type { Session } from '../session';
import { oneLine, table } from '../text';

const LONGEST_PAUSE_MS = 10_000;
/** An overloaded member is slow to answer, and more questions meanwhile would keep it from recovering. */
const LONGEST_STATUS_WAIT_MS = 180_000;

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
        client.validate(
          name,
          (reason) => sayOnce(`Using the members' last published status: ${reason}`),
          Math.max(STATUS_WAIT_MS, Math.min(LONGEST_STATUS_WAIT_MS, deadline - Date.now())),
        );

      let validation = await poll();
      for (let pause = 1000; !validation.valid && Date.now() < deadline; pause *= 1.5) {
        const { failures } = validation;
        sayOnce(`Not valid yet, with ${counted(failures.length, 'failure')}: ${causesFirst(failures)[0]?.message}`);
        await delay(Math.min(pause, LONGEST_PAUSE_MS, deadline - Date.now()));
        validation = await poll();
      }
      session.output.result(validation, validationText(name, validation, placeOf(session, name)));
      if (!validation.valid) session.exitStatus = EXIT.failed;
    });
}

/** The table of nodes has the columns of kOps' own, which scripts read. So the versions stand apart. */
function versionsText({ nodes }: Validation): string[] {
  const [first, ...others] = new Set(nodes.map(({ version }) => version));
  if (others.length === 0) return first ? [`Every node runs ${first}.`] : [];
  const rows = nodes.map(({ name, version = 'unknown' }) => [name, version]);
  return [`NODE VERSIONS\n${table([['NAME', 'VERSION'], ...rows])}`];
}

function validationText(name: string, validation: Validation, place: Place): string {
  const { valid, failures, health } = validation;
  const groups = table([
    ['NAME', 'ROLE', 'MACHINETYPE', 'MIN', 'MAX', 'SUBNETS'],
    ...validation.instanceGroups.map((g) => [g.name, g.role, g.machineType, g.min, g.max, g.subnets.join(',')]),
  ]);
  const nodes = table([
    ['NAME', 'ROLE', 'READY'],
    ...validation.nodes.map((node) => [node.name, node.role, node.ready ? 'True' : 'False']),
  ]);
  const ending = [
    `Checked ${checkedText(validation)}.`,
    ...(health?.state === 'changing' ? ['An operation is changing the cluster, so this may not last.'] : []),
    // A stack of an earlier release gives no health.
    ...(health ? nextText(health, place) : []),
    valid ? `Cluster ${name} is ready.` : `Cluster ${name} is not valid: ${counted(failures.length, 'failure')}.`,
  ];
  return [
    ...(health ? lastFailureText(health, place) : []),
    `INSTANCE GROUPS\n${groups}`,
    `NODE STATUS\n${nodes}`,
    ...versionsText(validation),
    ...etcdText(validation.etcd),
    ...findingsText(validation, place),
    ending.join('\n'),
  ].join('\n\n');
}
