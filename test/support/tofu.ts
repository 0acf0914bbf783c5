// Runs OpenTofu on a folder, against a local cloud's AWS endpoint. It needs no jest, so a benchmark can use it.
import { execFile } from 'node:child_process';
import { ensureOpenTofu } from '../../local-cloud/tools';

export interface TofuTarget {
  awsEndpoint: string;
  region: string;
}

/** Nothing listens there: for `fmt` and `validate`. */
const NO_CLOUD: TofuTarget = { awsEndpoint: 'http://127.0.0.1:9', region: 'us-east-1' };

export async function tofuIn(folder: string, { awsEndpoint, region }: TofuTarget = NO_CLOUD) {
  const { tofu, pluginDir } = await ensureOpenTofu();
  // Nothing of the caller's AWS settings gets through, and the export needs no edit to run here.
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    AWS_ENDPOINT_URL: awsEndpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: 'opentofu',
    AWS_SECRET_ACCESS_KEY: 'opentofu',
    AWS_EC2_METADATA_DISABLED: 'true',
    CHECKPOINT_DISABLE: '1',
    TF_IN_AUTOMATION: '1',
    TF_INPUT: '0',
    TF_CLI_ARGS: '-no-color',
  };

  /** Gives standard output, and throws with all output unless tofu succeeds. */
  const run = (...args: string[]) =>
    new Promise<string>((resolve, reject) => {
      execFile(tofu, args, { cwd: folder, env, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
        error ? reject(new Error(`tofu ${args.join(' ')} failed:\n${stdout.slice(-4000)}${stderr}`)) : resolve(stdout),
      );
    });

  return {
    run,
    init: () => run('init', `-plugin-dir=${pluginDir}`),
    checkFormat: () => run('fmt', '-check', '-diff'),
    validate: () => run('validate'),
    apply: (...flags: string[]) => run('apply', '-auto-approve', ...flags),
    destroy: (...flags: string[]) => run('destroy', '-auto-approve', ...flags),
    /** The addresses that would be imported, and each change with the arguments that differ. */
    async plan() {
      const lines = (await run('plan', '-json', '-out=planned')).trim().split('\n');
      const planned = lines.map((line) => JSON.parse(line)).filter(({ type }) => type === 'planned_change');
      const imports: string[] = planned
        .filter(({ change }) => change.importing)
        .map(({ change }) => change.resource.addr);
      const unchanged = planned.every(({ change }) => ['import', 'noop'].includes(change.action));
      return { imports, changes: unchanged ? [] : changesIn(JSON.parse(await run('show', '-json', 'planned'))) };
    },
  };
}

type Attributes = Record<string, unknown>;

interface Plan {
  resource_changes: { address: string; change: { actions: string[]; before: Attributes; after: Attributes } }[];
}

function changesIn(plan: Plan): string[] {
  return plan.resource_changes
    .filter(({ change }) => change.actions[0] !== 'no-op')
    .map(({ address, change: { actions, before, after } }) => {
      const differences = Object.keys((before && after) ?? {})
        .map((name) => [name, JSON.stringify(before[name]), JSON.stringify(after[name])])
        .filter(([, from, to]) => from !== to)
        .map(([name, from, to]) => `${name}: ${from} -> ${to}`);
      return [`${actions.join('+')} ${address}`, ...differences].join('; ');
    });
}
