import type { Command } from 'commander';
import { type SpecSource, takingSpec } from '../options';
import type { Session } from '../session';

export function checkCommand(program: Command, session: Session): void {
  takingSpec(program.command('check').description('check a spec offline, and print it with its defaults')).action(
    async (options: SpecSource) => {
      const { readSpecFile, specYaml } = await import('../spec-file');
      const file = await readSpecFile(options, session.output);
      await (await import('../local-files')).packLocalFiles(file);
      const { cluster } = file;
      // JSON has every key. The YAML is a spec to apply, in which `ttl: null` would lift a cluster's expiry.
      const lifecycle = { ...cluster.spec.lifecycle, ttl: cluster.spec.lifecycle.ttl ?? null };
      session.output.document({ ...cluster, spec: { ...cluster.spec, lifecycle } }, specYaml(cluster));
    },
  );
}
