import type { Command } from 'commander';
import { counted } from '../../counted';
import { Failure, foreignCode } from '../../failure';
import { EXIT } from '../errors';
import type { Session } from '../session';

export function fleetCommands(program: Command, session: Session): void {
  program
    .command('sweep')
    .description('run the scheduled check of every cluster now')
    .action(async () => {
      const {
        id,
        status,
        clusters = 0,
        invalid = [],
        strays = [],
        problems = [],
        error,
      } = await (await session.client()).sweep();
      if (status !== 'succeeded') {
        const code = error?.code === undefined ? 'SweepFailed' : foreignCode(error.code);
        throw new Failure(code, error?.message ?? `The sweep ${id} failed.`, error?.hint ?? '');
      }
      for (const text of problems) session.output.say(`Not checked: ${text}`);
      for (const { clusterId, resource } of strays)
        session.output.say(`Of the unknown cluster ${clusterId}: ${resource}`);
      const verdict = invalid.length > 0 ? `Not valid: ${invalid.join(', ')}.` : 'No failures.';
      session.output.result(
        { clusters, invalid, strays, problems },
        `Checked ${counted(clusters, 'cluster')}. ${verdict}`,
      );
    });

  program
    .command('recover')
    .description("rebuild the table's missing clusters from the bucket and the tags")
    .action(async () => {
      const recovery = await (await session.client()).recover();
      for (const { id, reason } of recovery.skipped) session.output.say(`Not recovered: ${id}: ${reason}`);
      if (recovery.more) session.output.say('There was no time to try the rest.');
      if (recovery.more || recovery.skipped.length > 0) session.exitStatus = EXIT.failed;
      const { recovered } = recovery;
      session.output.result(
        recovery,
        recovered.length > 0 ? `Recovered ${recovered.join(', ')}.` : 'No cluster was recovered.',
      );
    });
}
