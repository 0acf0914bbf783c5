import { type Command, InvalidArgumentError } from 'commander';
import { follow, noWaitOption, type Waiting } from '../follow';
import { onFailureOption, readSpecWithFlags, type SpecFlags, ttlOption } from '../lifecycle-flags';
import { atOption, forceOption, takingSpec, updateImageOption } from '../options';
import type { Session } from '../session';

type SpecOptions = SpecFlags & Waiting;

/** A pipeline whose variable is unset must not apply unchecked. */
function etag(text: string): string {
  if (!/^[\x20-\x7e]+$/.test(text.trim()))
    throw new InvalidArgumentError('Give the `etag` that `slipway plan` printed.');
  return text.trim();
}

export function applyCommands(program: Command, session: Session): void {
  const withSpec = (name: string, description: string): Command =>
    takingSpec(program.command(name).description(description)).addOption(ttlOption()).addOption(onFailureOption());

  withSpec('create', 'create a cluster; refused if the name is taken')
    .option('--from-backup <id>', "start with a backup's data: its id, or the s3:// URL of its folder")
    .addOption(atOption("with --from-backup, start with that backup's cluster as it was then"))
    .addOption(noWaitOption())
    .action(async (options: SpecOptions & { fromBackup?: string; at?: string }) => {
      const { sendSpec } = await import('../send-spec');
      const started = await sendSpec(session, await readSpecWithFlags(session, options), (client, name, cluster) =>
        client.create(name, cluster, { fromBackup: options.fromBackup, at: options.at, ttl: options.ttl }),
      );
      await follow(session, started, options);
    });

  withSpec('apply', 'create, resume or update a cluster')
    .addOption(updateImageOption())
    .addOption(forceOption())
    .option('--if-match <etag>', 'refuse if the cluster has changed since the plan that gave this', etag)
    .addOption(noWaitOption())
    .action(async (options: SpecOptions & { updateImage?: boolean; force?: boolean; ifMatch?: string }) => {
      const { updateImage, force, ttl, ifMatch } = options;
      const { sendSpec } = await import('../send-spec');
      const started = await sendSpec(session, await readSpecWithFlags(session, options), (client, name, cluster) =>
        client.apply(name, cluster, { updateImage, force, ttl, ifMatch }),
      );
      await follow(session, started, options);
    });
}
