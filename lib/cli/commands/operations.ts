import type { Command } from 'commander';
import type { Operation } from '../../client';
import { completeHint, type Place } from '../../hints';
import { BadInput } from '../errors';
import { follow, noWaitOption, type Waiting } from '../follow';
import { forceOption, updateImageOption } from '../options';
import { placeOf } from '../place';
import type { Session } from '../session';
import { elapsed, table } from '../text';

interface RollOptions extends Waiting {
  group?: string;
  node?: string;
  updateImage?: boolean;
  force?: boolean;
}

export function operationCommands(program: Command, session: Session): void {
  program
    .command('roll')
    .description('replace machines, the control plane first')
    .argument('<name>')
    .option('--group <group>', 'only this group')
    .option('--node <node>', 'only this node')
    .addOption(updateImageOption())
    .addOption(forceOption())
    .addOption(noWaitOption())
    .action(async (name: string, { wait, ...body }: RollOptions) => {
      const client = await session.client();
      await follow(session, await client.call('rollCluster', { params: { name }, body }), { wait });
    });

  program
    .command('operations')
    .description("list a cluster's operations, newest first, or show one")
    .argument('<name>')
    .argument('[id]')
    .option('--follow', 'follow that operation, or the newest, to its end')
    .action(async (name: string, id: string | undefined, options: { follow?: boolean }) => {
      const client = await session.client();
      if (!options.follow) await session.labelModelled();
      if (!id && !options.follow) {
        const operations = await client.operations(name);
        return session.output.result(operations, listText(operations));
      }
      const operation = id
        ? await client.call('getOperation', { params: { name, id } })
        : (await client.call('listOperations', { params: { name }, query: { limit: 1 } })).items[0];
      if (!operation) throw new BadInput('NoOperation', `${name} has no operations.`);
      if (options.follow) return follow(session, operation, { wait: true });
      session.output.result(operation, operationText(operation, placeOf(session, name)));
    });

  program
    .command('cancel')
    .description('stop the running operation; `apply` resumes, and `delete` removes what it made')
    .argument('<name>')
    .action(async (name: string) => {
      const operation = await (await session.client()).call('cancelOperation', { params: { name } });
      session.output.result(operation, `The ${operation.kind} of ${name} (${operation.id}): ${operation.status}.`);
    });
}

function listText(operations: Operation[]): string {
  const hasReasons = operations.some(({ reason }) => reason);
  return table([
    ['ID', 'KIND', 'STATUS', 'STARTED', 'TOOK', 'BY', ...(hasReasons ? ['REASON'] : []), 'ERROR'],
    ...operations.map(({ id, kind, status, startedAt, endedAt, requestedBy, reason = '', error }) => [
      id,
      kind,
      status,
      startedAt,
      elapsed(startedAt, endedAt),
      requestedBy.arn,
      ...(hasReasons ? [reason] : []),
      error?.message ?? '',
    ]),
  ]);
}

function operationText(operation: Operation, place: Place): string {
  const steps = operation.steps.map((step) => [
    step.name,
    step.status,
    elapsed(step.startedAt, step.endedAt),
    step.waitingFor ?? '',
  ]);
  return [
    listText([operation]),
    table([['STEP', 'STATUS', 'TOOK', 'WAITING FOR'], ...steps]),
    operation.notes.map((note) => `Note: ${note}`).join('\n'),
    operation.error?.hint && completeHint(operation.error.hint, place),
    operation.executions.map(({ consoleUrl }) => `History: ${consoleUrl}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
