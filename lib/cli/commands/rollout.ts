import { type Command, Option } from 'commander';
import type { RolloutOptions } from '../../client';
import { ApiError } from '../../client/errors';
import { targetWords } from '../../client/rollouts';
import { counted } from '../../counted';
import { foreignCode } from '../../failure';
import { confirm } from '../confirm';
import { BadInput } from '../errors';
import type { Waiting } from '../follow';
import { duration, number, repeated } from '../options';
import { followRollout, previewText, showRollout } from '../rollout-text';
import type { Session } from '../session';
import { table } from '../text';

type StartOptions = Omit<RolloutOptions, 'waves'> & Waiting & { wave: string[]; yes?: boolean; dryRun?: boolean };

/** A caller who is limited to some names is refused the default, which is all of them. */
function explainForbidden(error: unknown): never {
  if (!(error instanceof ApiError && foreignCode(error.code) === 'Forbidden')) throw error;
  const hint = `${error.hint} If they are limited to some clusters, give that pattern with --names.`;
  throw new BadInput('Forbidden', error.message, hint);
}

async function start(session: Session, { wave, yes, wait, dryRun, ...rest }: StartOptions): Promise<void> {
  const asked = { ...rest, waves: wave };
  const client = await session.client();
  const preview = await client.previewRollout(asked).catch(explainForbidden);
  await session.labelModelled();
  const text = previewText(asked, preview);
  if (!dryRun || preview.problems.length > 0) session.output.say(text);
  if (preview.problems.length > 0)
    throw new BadInput(
      'RolloutRefused',
      `The rollout cannot start:\n${preview.problems.join('\n')}`,
      'Nothing was changed.',
    );
  if (dryRun) return session.output.result(preview, text);
  const count = counted(preview.clusters.length, 'cluster');
  await confirm(`This brings ${count} to ${targetWords(asked)}, and replaces their machines.`, 'rollout', { yes });
  const started = await client.startRollout({ ...asked, etag: preview.etag }).catch(explainForbidden);
  if (wait) return followRollout(session, started);
  const status = session.commandLine(`rollout status ${started.id}`);
  session.output.result(started, `The rollout ${started.id} has started. See it with \`${status}\`.`);
}

export function rolloutCommands(program: Command, session: Session): void {
  const rollout = program.command('rollout').description('upgrade or patch many clusters, in waves');

  rollout
    .command('start')
    .description('show what a rollout will do, and start it; run again, it goes on with the clusters that are left')
    .addOption(
      new Option(
        '--wave <selector>',
        'the clusters with these labels, such as env=dev; give it once for each wave, in order',
      )
        .argParser(repeated)
        .makeOptionMandatory(),
    )
    .option('--kubernetes-version <version>', 'upgrade those that run an older one')
    .option('--update-image', "move to each image's newest release")
    .option('--soak <duration>', 'the time between two waves (default: 10m)', duration)
    .option('--max-parallel <count>', 'how many clusters are updated at once (default: 3)', number)
    .option('--names <pattern>', "only clusters whose names match, such as 'ci-*'")
    .option('--dry-run', 'only show what it would do')
    .option('-y, --yes', 'do not ask')
    .option('--no-wait', 'start the rollout and return at once')
    .action((options: StartOptions, command: Command) => {
      if (!options.kubernetesVersion && !options.updateImage)
        command.error("error: required option '--kubernetes-version <version>' or '--update-image' not specified");
      return start(session, options);
    });

  rollout
    .command('status')
    .description('show a rollout and its clusters')
    .argument('<id>')
    .option('--follow', 'wait for its end, and exit with 1 unless it succeeds')
    .action(async (id: string, { follow }: { follow?: boolean }) => {
      const found = await (await session.client()).rollout(id);
      await session.labelModelled();
      return follow ? followRollout(session, found) : showRollout(session, found);
    });

  rollout
    .command('cancel')
    .description('start no further update; those that have begun go on')
    .argument('<id>')
    .action(async (id: string) => showRollout(session, await (await session.client()).cancelRollout(id)));

  rollout
    .command('list')
    .description('list rollouts, newest first')
    .action(async () => {
      const all = await (await session.client()).rollouts();
      const rows = all.map((each) => [
        each.id,
        each.status,
        `${each.wave}/${each.waves.length}`,
        each.startedAt,
        targetWords(each),
      ]);
      session.output.result(
        all,
        rows.length > 0 ? table([['ID', 'STATUS', 'WAVE', 'STARTED', 'TO'], ...rows]) : 'No rollouts.',
      );
    });
}
