import type { Command } from 'commander';
import { nameOfInput, readInput } from '../files';
import type { Session } from '../session';
import { oneLine } from '../text';

export function importCommand(program: Command, session: Session): void {
  program
    .command('import')
    .description("convert another tool's cluster files into a spec, offline; --region moves it, zone for zone")
    .argument('<files...>')
    .option('--strict', 'fail if a setting for access, egress or encryption is dropped')
    .action(async (paths: string[], { strict }: { strict?: boolean }) => {
      const [{ importFiles }, { LIMITS }, { SpecError }, { invalid }] = await Promise.all([
        import('../../import'),
        import('../../spec/values/limits'),
        import('../../spec/problems'),
        import('../spec-file'),
      ]);
      const files = [];
      for (const path of paths)
        files.push({ name: nameOfInput(path), content: await readInput(path, LIMITS.fileBytes) });
      try {
        const { cluster, notes, yaml } = await importFiles(files, { region: session.region, strict });
        for (const { path, action, message } of notes) session.output.say(oneLine(`${action} ${path}: ${message}`));
        session.output.document({ cluster, notes }, yaml);
      } catch (error) {
        throw error instanceof SpecError ? invalid('The input', error.problems) : error;
      }
    });
}
