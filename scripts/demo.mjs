// From a new clone to a cluster that kubectl reaches, and back. Everything runs on this machine, in the local cloud.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'slipway-demo-'));
const cli = join(root, 'dist/bin/slipway.js');
const env = { ...process.env, SLIPWAY_HOME: home, SLIPWAY_TARGET: 'local', SLIPWAY_STACK: '' };
const NAME = 'demo';

let running;
let interrupted = false;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    interrupted = true;
    running?.kill('SIGTERM');
  });
}

/** Shows the command and runs it. With `capture`, its standard output is given back and not shown. */
async function run(shown, program, args, { capture = false } = {}) {
  if (interrupted) throw new Error('Interrupted.');
  console.log(`\n$ ${[shown, ...args.filter((arg) => arg !== cli)].join(' ')}`);
  running = spawn(program, args, { cwd: root, env, stdio: ['ignore', capture ? 'pipe' : 'inherit', 'inherit'] });
  let printed = '';
  running.stdout?.on('data', (chunk) => {
    printed += chunk;
  });
  const [status] = await once(running, 'close');
  running = undefined;
  if (status !== 0) throw new Error(interrupted ? 'Interrupted.' : `${shown} failed.`);
  return printed;
}

const slipway = (args, options) => run('slipway', process.execPath, [cli, ...args], options);

async function create(apiUrl) {
  const body = JSON.stringify({ metadata: { name: NAME } });
  console.log(`\n$ curl ${apiUrl}/clusters -d '${body}'`);
  const reply = await fetch(`${apiUrl}/clusters`, { method: 'POST', body });
  if (reply.status !== 202) throw new Error(`The API answered ${reply.status}: ${await reply.text()}`);
  await slipway(['operations', NAME, (await reply.json()).id, '--follow']);
}

async function getNodes() {
  const { loadSource } = await import('./load-source.mjs');
  const { ensureKubernetes } = await loadSource('local-cloud/tools/index.ts');
  const kubectl = join(await ensureKubernetes(), 'kubectl');
  env.KUBECONFIG = join(home, 'kubeconfig');
  writeFileSync(env.KUBECONFIG, await slipway(['kubeconfig', NAME], { capture: true }), { mode: 0o600 });
  env.KUBECACHEDIR = join(home, 'kubectl-cache');
  await run('kubectl', kubectl, ['get', 'nodes']);
}

async function demo() {
  await import('./install.mjs');
  await run('npm', 'npm', ['run', '--silent', 'build']);
  const { apiUrl, machines } = JSON.parse(await slipway(['local', 'up', '--json'], { capture: true }));
  await create(apiUrl.replace(/\/$/, ''));
  await slipway(['validate', NAME]);
  if (machines === 'process') await getNodes();
  else console.log('\nThese machines are modelled, so there is no API server for kubectl to ask.');
  await slipway(['delete', NAME, '--yes', '--purge']);
}

/** In a process group of its own, so that a second Ctrl-C cannot leave the local cloud running. */
async function endLocalCloud() {
  if (!existsSync(cli)) return;
  console.log('\n$ slipway local down');
  const stdio = ['ignore', 'inherit', 'inherit'];
  await once(spawn(process.execPath, [cli, 'local', 'down'], { env, stdio, detached: true }), 'close');
}

try {
  await demo();
} catch (error) {
  console.error(`\n${error.message}`);
  process.exitCode = interrupted ? 130 : 1;
}
await endLocalCloud();
const logs = join(home, 'local/logs');
if (process.exitCode === 1 && existsSync(logs)) console.error(`The logs are in ${logs}.`);
else rmSync(home, { recursive: true, force: true });
