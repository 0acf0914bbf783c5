// How long the CLI takes to start, against Node.js alone.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { built, packageRoot } from '../../lib/package-root';
import { interleaved, type Part, round, times } from '../harness/part';

const RUNS = 21;
const MOST_RATIO = 4;

function milliseconds(args: string[]): number {
  const began = performance.now();
  execFileSync(process.execPath, args, { stdio: 'pipe' });
  return performance.now() - began;
}

export const cli: Part = async () => async () => {
  const program = built('bin/slipway.js');
  const spec = join(packageRoot(), 'examples/highly-available.yaml');
  const { node, ...commands } = interleaved(RUNS, {
    node: () => milliseconds(['-e', '0']),
    help: () => milliseconds([program, '--help']),
    check: () => milliseconds([program, 'check', '-f', spec]),
  });
  return {
    figures: { cli: { nodeMs: round(node), helpMs: round(commands.help), checkMs: round(commands.check) } },
    rows: [
      {
        measure: '`slipway --help` and `slipway check`, against `node -e 0`',
        result: `${times(commands.help / node)} and ${times(commands.check / node)}`,
        target: `at most ${times(MOST_RATIO)}`,
        met: Math.max(commands.help, commands.check) <= MOST_RATIO * node,
      },
    ],
  };
};
