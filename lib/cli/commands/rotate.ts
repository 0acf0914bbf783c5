import { type Command, InvalidArgumentError, Option } from 'commander';
import { KEY_NAMES, type KeyName, restartsPods } from '../../protocol/rotation';
import { forgetCertificates } from '../access/certificate';
import { confirm } from '../confirm';
import { BadInput } from '../errors';
import { follow, noWaitOption, type Waiting } from '../follow';
import { forceOption, list } from '../options';
import type { Session } from '../session';

interface RotateOptions extends Waiting {
  keys?: KeyName[];
  complete?: boolean;
  force?: boolean;
  yes?: boolean;
}

function keyNames(text: string, earlier?: string[]): KeyName[] {
  const words = list(text.toLowerCase().replace(/\s+/g, ','), earlier);
  const unknown = words.find((word) => word !== 'all' && !KEY_NAMES.some((name) => name === word));
  if (words.length === 0 || unknown) throw new InvalidArgumentError(`Give all, or some of ${KEY_NAMES.join(',')}.`);
  return KEY_NAMES.filter((name) => words.includes(name) || words.includes('all'));
}

function warningOf(name: string, keys?: KeyName[]): string {
  if (!keys) return `This drops the old keys of ${name} for good. Kubeconfigs and tokens from them stop working.`;
  const workers = restartsPods(keys) ? ', replaces its workers and starts every pod again' : '';
  return `This makes new keys (${keys.join(', ')}) for ${name}, restarts its control plane${workers}. With one member, the API is down for each restart.`;
}

export function rotateCommand(program: Command, session: Session): void {
  program
    .command('rotate')
    .description("replace the cluster's keys: first with --keys, and later with --complete")
    .argument('<name>')
    .addOption(
      new Option(
        '--keys <keys>',
        `trust new keys beside the old, and move to them: all, or some of ${KEY_NAMES.join(',')}`,
      )
        .argParser(keyNames)
        .conflicts('complete'),
    )
    .option('--complete', 'drop the old keys')
    .option('-y, --yes', 'do not ask')
    .addOption(forceOption())
    .addOption(noWaitOption())
    .action(async (name: string, options: RotateOptions) => {
      const { keys, complete, force } = options;
      if (!keys && !complete) {
        throw new BadInput(
          'Usage',
          'Give --keys to begin a rotation, or --complete to end one.',
          'See `slipway rotate --help`.',
        );
      }
      const client = await session.client();
      await confirm(warningOf(name, keys), name, options);
      const operation = await (keys ? client.rotate(name, keys, { force }) : client.completeRotation(name, { force }));
      await forgetCertificates(session, operation.clusterId);
      await follow(session, operation, options);
      // Any that was cached meanwhile may be from the old user CA.
      await forgetCertificates(session, operation.clusterId);
    });
}
