// Bundles every entry point: bin/NAME.ts to dist/bin/NAME.js, lambdas/NAME.ts to dist/lambdas/NAME/index.js,
// and the page of `slipway ui` to dist/ui.
import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  logLevel: 'warning',
  loader: { '.sh': 'text', '.py': 'text', '.yaml': 'text' },
};
/**
 * The AWS SDK describes every call of a service in one file, with keys such as `{ [_xN]: … }`. esbuild keeps whatever
 * has a computed key, so EC2's file alone would be a third of the agent, and over half of the time that it takes to start.
 */
const onlyUsedSchemas = {
  name: 'only-used-schemas',
  setup(bundler) {
    bundler.onLoad({ filter: /@aws-sdk.client-[\w-]+.dist-es.schemas.schemas_\d+\.js$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      const texts = new Map([...source.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]));
      return {
        contents: source.replace(/\[(_\w+)\]:/g, (key, name) => (texts.has(name) ? `${texts.get(name)}:` : key)),
      };
    });
  },
};
// What is deployed carries its own libraries, the AWS SDK included. Names stay, so that stack traces can be read.
const deployed = {
  ...common,
  target: 'node20',
  mainFields: ['module', 'main'],
  minifyWhitespace: true,
  plugins: [onlyUsedSchemas],
  lineLimit: 200,
  // An `import()` would start the loader for ES modules.
  supported: { 'dynamic-import': false },
};

// Node.js takes longer to find and load these libraries' many files than the CLI takes to check a spec.
const BUNDLED_WITH_CLI = ['commander', 'fastest-levenshtein', 'yaml', 'zod'];
const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

function entries(folder) {
  return readdirSync(join(root, folder))
    .filter((file) => file.endsWith('.ts'))
    .map((file) => file.slice(0, -'.ts'.length));
}

const programs = entries('bin');
const bin = (name) => ({ in: `bin/${name}.ts`, out: `bin/${name}` });
// V8 tells stale compiled code only by the length of its source.
rmSync(join(root, 'dist/bin/cli.js.v8'), { force: true });
await Promise.all([
  build({
    ...common,
    target: 'node20',
    packages: 'external',
    outdir: 'dist',
    entryPoints: [
      ...programs.filter((name) => name !== 'agent' && name !== 'slipway').map(bin),
      { in: 'lib/client/index.ts', out: 'client' },
      { in: 'lib/stack/index.ts', out: 'stack' },
    ],
  }),
  build({
    ...deployed,
    external: Object.keys(dependencies).filter((name) => !BUNDLED_WITH_CLI.includes(name)),
    outdir: 'dist',
    entryPoints: [{ in: 'bin/slipway.ts', out: 'bin/cli' }],
  }),
  build({
    ...deployed,
    outdir: 'dist',
    entryPoints: [
      bin('agent'),
      ...entries('lambdas').map((name) => ({ in: `lambdas/${name}.ts`, out: `lambdas/${name}/index` })),
    ],
  }),
  build({
    absWorkingDir: root,
    bundle: true,
    minify: true,
    target: ['chrome123', 'firefox128', 'safari17.5'],
    logLevel: 'warning',
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/ui',
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `lib/ui/page/${file}`),
  }),
]);

// The Apply function hands the agent to each cluster that it creates.
copyFileSync(join(root, 'dist/bin/agent.js'), join(root, 'dist/lambdas/apply/agent.js'));

// One real command, after which the launcher stores the code that V8 compiled for it.
copyFileSync(join(root, 'bin/launcher.js'), join(root, 'dist/bin/slipway.js'));
execFileSync(process.execPath, ['dist/bin/slipway.js', 'check', '-f', 'lib/cli/starter.yaml'], {
  cwd: root,
  env: { ...process.env, SLIPWAY_BUILDING: 'true' },
});
