// How long each Lambda bundle takes to load, against the AWS SDK clients that it uses. Only `--json` shows it.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { built, packageRoot } from '../../lib/package-root';
import { interleaved, type Part, round } from '../harness/part';

const RUNS = 5;

interface Load {
  name: string;
  clients: string[];
  bundleMs: number;
  /** The same clients, bundled with nothing else: not even their commands. */
  clientsMs: number;
  /** The same clients, required from node_modules. */
  unbundledClientsMs: number;
}

/** In a new process, as in a cold start, but without the start of Node.js itself. */
function loadMilliseconds(file: string): number {
  const script = 'const began = performance.now(); require(process.argv[1]); console.log(performance.now() - began)';
  const env = { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true', AWS_EC2_METADATA_DISABLED: 'true' };
  return Number(execFileSync(process.execPath, ['-e', script, file], { env, encoding: 'utf8' }));
}

/** The clients whose classes are in the bundle, with the packages that they come from. */
function clientsIn(bundle: string): { from: string; client: string }[] {
  const code = readFileSync(bundle, 'utf8');
  const { dependencies } = JSON.parse(readFileSync(join(packageRoot(), 'package.json'), 'utf8'));
  return Object.keys(dependencies)
    .filter((from) => from.startsWith('@aws-sdk/client-') && code.includes(`"${from}"`))
    .flatMap((from) => {
      const files = readdirSync(join(packageRoot(), 'node_modules', from, 'dist-es'));
      return files.filter((file) => /Client\.js$/.test(file)).map((file) => ({ from, client: file.slice(0, -3) }));
    });
}

async function measure(name: string, folder: string): Promise<Load> {
  const bundle = built(`lambdas/${name}/index.js`);
  const clients = clientsIn(bundle);
  if (clients.length === 0) throw new Error(`Found no SDK client in ${bundle}.`);
  const [alone, unbundled] = [join(folder, `${name}.js`), join(folder, `${name}-unbundled.js`)];
  const contents = clients.map(({ from, client }) => `export { ${client} } from '${from}';`).join('\n');
  await build({
    stdin: { contents, resolveDir: packageRoot() },
    bundle: true,
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    outfile: alone,
  });
  const paths = clients.map(({ from }) => join(packageRoot(), 'node_modules', from));
  writeFileSync(unbundled, paths.map((path) => `require(${JSON.stringify(path)});`).join('\n'));
  const taken = interleaved(RUNS, {
    bundleMs: () => round(loadMilliseconds(bundle)),
    clientsMs: () => round(loadMilliseconds(alone)),
    unbundledClientsMs: () => round(loadMilliseconds(unbundled)),
  });
  return { name, clients: clients.map(({ client }) => client), ...taken };
}

export const bundles: Part = async () => async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-bench-'));
  try {
    const loads: Load[] = [];
    for (const name of readdirSync(built('lambdas'))) loads.push(await measure(name, folder));
    return { figures: { bundles: loads }, rows: [] };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
};
