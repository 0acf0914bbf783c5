// The flags that the real programs list in their help, in the form of lib/spec/checks/known-flags.json.
import { join } from 'node:path';
import { ensureKubernetes, KUBERNETES_VERSIONS } from '../../local-cloud/tools';
import { runProgram } from '../../local-cloud/tools/programs';

const TYPES = {
  '': 'boolean',
  duration: 'duration',
  int: 'integer',
  int32: 'integer',
  Level: 'integer',
  float: 'number',
  float32: 'number',
};

export async function flagsInHelp() {
  const known = {};
  for (const program of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler']) {
    const flags = new Map<string, string>();
    for (const version of KUBERNETES_VERSIONS) {
      const help = await runProgram(join(await ensureKubernetes(version), program), ['--help']);
      for (const [, name, type = ''] of help.matchAll(/^ {2}(?:-\w,| {3}) --([a-z0-9-]+)(?: (\S+))?(?: {2}|$)/gm)) {
        flags.set(name, TYPES[type] ?? 'text');
      }
    }
    const names = [...flags.keys()].sort();
    const ofType = (type) => [type, names.filter((name) => flags.get(name) === type).join(' ')];
    known[program] = Object.fromEntries([...new Set(flags.values())].sort().map(ofType));
  }
  return known;
}
