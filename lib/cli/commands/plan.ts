import { type Command, Option } from 'commander';
import type { Query } from '../../client';
import { withoutLaterDefaults } from '../../spec/later-fields';
import { BadInput, EXIT } from '../errors';
import { onFailureOption, readSpecWithFlags, type SpecFlags, ttlOption } from '../lifecycle-flags';
import { type SpecSource, takingSpec, updateImageOption } from '../options';
import { planText } from '../plan-text';
import type { Session } from '../session';

export function planCommands(program: Command, session: Session): void {
  takingSpec(
    program.command('plan').description('show what `apply` would change, what stands in its way, and the monthly cost'),
  )
    .addOption(ttlOption())
    .addOption(onFailureOption())
    .addOption(updateImageOption())
    .option('--force', 'plan an `apply --force`')
    .option('--detailed-exitcode', 'exit with 3 if an apply would do anything')
    .action(async (options: SpecFlags & { updateImage?: boolean; force?: boolean; detailedExitcode?: boolean }) => {
      const { updateImage, force, ttl } = options;
      const { sendSpec } = await import('../send-spec');
      const file = await readSpecWithFlags(session, options);
      const answer = await sendSpec(session, file, (client, name, body) =>
        client.call('planCluster', { params: { name }, query: { updateImage, force, ttl }, body }),
      );
      if (answer.hasChanges === undefined) {
        const message = 'The stack is of an earlier release, whose plans leave out machines, access and add-ons.';
        throw new BadInput('StackOutdated', message, 'Run `slipway deploy`, or plan with the CLI of that release.');
      }
      const plan = { ...answer, problems: file.locate(answer.problems) };
      for (const text of plan.unchecked) session.output.say(`Not checked: ${text}`);
      for (const text of plan.notes) session.output.say(`Note: ${text}`);
      session.output.result(plan, planText(plan));
      if (plan.problems.length > 0) session.exitStatus = EXIT.refused;
      else if (options.detailedExitcode && plan.hasChanges) session.exitStatus = EXIT.changes;
    });

  takingSpec(program.command('iam-policy').description('print the policy that a borrowed instance profile needs'))
    .addOption(new Option('--role <role>', 'whose').choices(['control-plane', 'worker']).makeOptionMandatory())
    .action(async ({ role, ...source }: SpecSource & Query<'getIamPolicy'>) => {
      const { cluster } = await (await import('../spec-file')).readSpecFile(source, session.output);
      const body = { ...cluster, spec: withoutLaterDefaults(cluster.spec) };
      const call = { params: { name: cluster.metadata.name }, query: { role }, body };
      const { policy, notes } = await (await session.client()).call('getIamPolicy', call);
      for (const text of notes) session.output.say(`Note: ${text}`);
      session.output.result(policy, JSON.stringify(policy, null, 2));
    });
}
