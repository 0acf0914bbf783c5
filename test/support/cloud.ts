import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { built } from '../../lib/package-root';
import { localDown, localDropEvents, localFaults, localUp, type UpOptions } from '../../local-cloud';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { requireAllowed } from '../permissions/judge';
import { gatherEvidence, readDeployed } from '../permissions/judge/evidence';

export interface Run {
  status: number;
  stdout: string;
  stderr: string;
  /** Standard output, parsed. */
  json(): ReturnType<typeof JSON.parse>;
}

/** Runs the built CLI. It never throws for an exit status. */
export function runCli(args: string[], env: NodeJS.ProcessEnv = {}, cwd?: string, program = built('bin/slipway.js')) {
  return new Promise<Run>((resolve) => {
    const options = { env: { ...process.env, ...env }, cwd, maxBuffer: 2 ** 26 };
    execFile(process.execPath, [program, ...args], options, (error, stdout, stderr) => {
      const status = error ? Number(error.code ?? -1) : 0;
      resolve({ status, stdout, stderr, json: () => JSON.parse(stdout) });
    });
  });
}

/**
 * Starts a whole local cloud from the build, in a home of its own, with modelled machines unless told otherwise.
 * It ends with the test's process at the latest. Set SLIPWAY_KEEP_TEST_HOMES to keep its logs.
 * `stop` throws if AWS would have refused a call of a function or a machine.
 */
export async function startCloud(options: UpOptions = {}) {
  const home = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  const state = await localUp({ machines: 'modelled', ...options, home, attached: true });
  const env = { SLIPWAY_HOME: home, SLIPWAY_TARGET: 'local', KUBECONFIG: join(home, 'kubeconfig') };
  const deployed = await readDeployed(state);
  const evidence = () => gatherEvidence(state, deployed);
  return {
    ...state,
    home,
    env,
    /** Ordinary clients: their calls are logged, and meet the faults and the read lag. */
    clients: clientsOf(state.awsEndpoint, state.region, 'test'),
    cli: (...args: string[]) => runCli(args, env),
    faults: (faults: unknown[] = []) => localFaults(faults, home),
    dropEvents: (patterns: unknown[] = []) => localDropEvents(patterns, home),
    calls: () =>
      readFileSync(state.callLog, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    evidence,
    async stop() {
      const gathered = await evidence().finally(async () => {
        await localDown(home);
        if (!process.env.SLIPWAY_KEEP_TEST_HOMES) rmSync(home, { recursive: true, force: true });
      });
      await requireAllowed(gathered);
    },
  };
}

export type Cloud = Awaited<ReturnType<typeof startCloud>>;
