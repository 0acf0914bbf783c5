import type { Command } from 'commander';
import type { SlipwayClient } from '../../client';
import { ApiError } from '../../client/errors';
import { Failure, foreignCode } from '../../failure';
import { LATEST } from '../../spec/values/times';
import { confirm } from '../confirm';
import { follow, noWaitOption, type Waiting } from '../follow';
import { atOption } from '../options';
import type { Session } from '../session';
import { size, table } from '../text';

type RestoreOptions = Waiting & { backup?: string; at?: string; yes?: boolean };

const STAYS_AS_IT_IS =
  'Volumes and load balancers do not go back: one that was deleted since stays deleted, and one that was made since stays in AWS with nothing in the cluster to name it.';

function pointInWords({ backup, at }: RestoreOptions): string {
  if (!at) return `the backup ${backup}`;
  return at === LATEST ? 'the newest change that has been stored' : at;
}

/** Whether a restore can be undone. Whoever may restore need not be allowed to read the cluster. */
async function safetyNet(client: SlipwayClient, name: string): Promise<string> {
  const cluster = await client.get(name).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
  });
  return cluster?.spec?.backup.enabled === false
    ? `Warning: ${name} has backups off, so no safety snapshot is taken, and this cannot be undone. To get one, apply \`backup.enabled: true\` first.`
    : 'A safety snapshot is taken first if backups are on and a member can give one. Without one, this cannot be undone.';
}

export function backupCommands(program: Command, session: Session): void {
  program
    .command('backup')
    .description('take an etcd backup now')
    .argument('<name>')
    .action(async (name: string) => {
      const { backup, error } = await (await session.client()).backup(name);
      if (error) throw new Failure(foreignCode(error.code), error.message, error.hint);
      if (!backup) {
        const hint = `It may still come: see \`${session.commandLine(`backups ${name}`)}\`.`;
        throw new Failure('BackupTimedOut', `No member of ${name} stored a backup in time.`, hint);
      }
      session.output.result(backup, `Stored the backup ${backup.id} (${size(backup.bytes)}).`);
    });

  program
    .command('backups')
    .description('list backups, newest first, also after a delete')
    .argument('<name>')
    .action(async (name: string) => {
      const backups = await (await session.client()).backups(name);
      const rows = backups.map((backup) => [backup.id, backup.takenAt, size(backup.bytes), backup.kubernetesVersion]);
      const header = ['ID', 'TAKEN', 'SIZE', 'KUBERNETES'];
      session.output.result(backups, rows.length > 0 ? table([header, ...rows]) : `${name} has no backups.`);
    });

  program
    .command('restore')
    .description("put the cluster's data back to a backup, or to a time")
    .argument('<name>')
    .option('--backup <id>', 'as `backups` lists it, or the s3:// URL of a copy; with --at, it only says where to look')
    .addOption(atOption('go back to then'))
    .option('-y, --yes', 'do not ask')
    .addOption(noWaitOption())
    .action(async (name: string, options: RestoreOptions, command: Command) => {
      const { backup, at } = options;
      if (!backup && !at) command.error("error: required option '--backup <id>' or '--at <time>' not specified");
      const client = await session.client();
      session.output.say(STAYS_AS_IT_IS);
      session.output.say(await safetyNet(client, name));
      await confirm(`This discards all that was written to ${name} after ${pointInWords(options)}.`, name, options);
      await follow(session, await client.restore(name, { backup, at }), options);
    });

  program
    .command('drill')
    .description('prove a backup: restore it into a scratch etcd, read it back, and replay the changes since')
    .argument('<name>')
    .option('--backup <id>', 'instead of the newest')
    .addOption(noWaitOption())
    .action(async (name: string, { wait, ...body }: Waiting & { backup?: string }) => {
      const client = await session.client();
      await follow(session, await client.call('drillCluster', { params: { name }, body }), { wait });
    });

  program
    .command('defrag')
    .description('compact and defragment etcd, and clear the alarm of a full one')
    .argument('<name>')
    .addOption(noWaitOption())
    .action(async (name: string, options: Waiting) => {
      await follow(session, await (await session.client()).defrag(name), options);
    });
}
