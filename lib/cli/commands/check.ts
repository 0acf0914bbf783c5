import type { Command } from 'commander';
import { fileOption, nameOption } from '../options';
import type { Session } from '../session';

export function checkCommand(program: Command, session: Session): void {
  program
    .command('check')
    .description('check a spec offline, and print it with its defaults')
    .addOption(fileOption())
    .addOption(nameOption())
    .action(async (options: { file: string; name?: string }) => {
      const { readSpecFile, specYaml } = await import('../spec-file');
      const file = await readSpecFile(options.file, session.output, options.name);
      await (await import('../local-files')).packLocalFiles(file);
      const { cluster } = file;
      // JSON has every key. The YAML is a spec to apply, in which `ttl: null` would lift a cluster's expiry.
      const lifecycle = { ...cluster.spec.lifecycle, ttl: cluster.spec.lifecycle.ttl ?? null };
      session.output.document({ ...cluster, spec: { ...cluster.spec, lifecycle } }, specYaml(cluster));
    });
}
