import type { Command } from 'commander';
import { counted } from '../../counted';
import { writeExport } from '../export-folder';
import { type SpecSource, takingSpec } from '../options';
import type { Session } from '../session';

interface ExportOptions extends SpecSource {
  out: string;
  force?: boolean;
}

export function exportCommands(program: Command, session: Session): void {
  takingSpec(
    program
      .command('export')
      .description("write a spec in another tool's terms")
      .command('terraform')
      .description("write a spec's AWS resources as HCL, with import blocks if the cluster exists"),
  )
    .requiredOption('--out <folder>', 'where to write the files')
    .option('--force', 'replace files that differ, and remove .tf files that only an earlier export had')
    .action(async ({ out, force, ...source }: ExportOptions) => {
      const [{ readSpecFile }, { sendSpec }] = await Promise.all([import('../spec-file'), import('../send-spec')]);
      const file = await readSpecFile(source, session.output);
      const answer = await sendSpec(session, file, (client, name, spec) => client.exportTerraform(name, spec));
      const { replaced, removed } = writeExport(out, answer.files, force);
      for (const text of answer.notes) session.output.say(`Note: ${text}`);
      const lines = [
        `Wrote ${counted(answer.resources, 'resource')} and ${counted(answer.imports, 'import')} to ${out}.`,
        ...(replaced.length > 0 ? [`Replaced ${replaced.join(', ')}.`] : []),
        ...(removed.length > 0 ? [`Removed ${removed.join(', ')}.`] : []),
        '',
        'What stays with Slipway:',
        ...answer.staysWithSlipway.map((text) => `  ${text}`),
      ];
      const files = answer.files.map((each) => each.path);
      session.output.result({ ...answer, out, files, replaced, removed }, lines.join('\n'));
    });
}
