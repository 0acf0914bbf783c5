import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ensureMoto, type Progress } from '../tools';
import { lastLines } from '../tools/programs';
import { PATCHES, STACK_PATCHES } from './patches';
import patching from './python/patching.py';
import server from './python/server.py';

export const ACCOUNT_ID = '123456789012';

export interface WorkflowSettings {
  /** The loopback port that takes `POST /invoke` and `POST /execution-status`. */
  bridgePort: number;
  timeScale: number;
  /** Model seconds that entering a state takes. */
  transitionSeconds: number;
}

export interface MotoOptions {
  /** Makes state machines execute. */
  workflows?: WorkflowSettings;
  /** Receives what moto prints. */
  logFile?: string;
  progress?: Progress;
}

export interface Moto {
  /** `http://127.0.0.1:PORT` */
  url: string;
  port: number;
  /** Settles when moto has ended, for whatever reason. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

/** Starts moto on a free loopback port. It ends with this process at the latest. */
export async function startMoto(options: MotoOptions = {}): Promise<Moto> {
  const python = await ensureMoto(options.progress);
  const patches = { ...PATCHES, ...(options.workflows && STACK_PATCHES) };
  const folder = await mkdtemp(join(tmpdir(), 'slipway-moto-'));
  try {
    for (const [name, source] of Object.entries({ server, patching, ...patches })) {
      await writeFile(join(folder, `${name}.py`), source);
    }
    const args = [join(folder, 'server.py'), ...Object.keys(patches)];
    return await listening(spawn(python, args, { env: environment(options) }), options.logFile);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Nothing of the caller's: no credentials, no proxy and no Python path. */
function environment({ workflows }: MotoOptions): NodeJS.ProcessEnv {
  return {
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    MOTO_DISABLE_GLOBAL_CORS: 'true',
    MOTO_IAM_LOAD_MANAGED_POLICIES: 'true',
    PYTHONNOUSERSITE: '1',
    PYTHONUTF8: '1',
    PYTHONWARNINGS: 'ignore',
    SLIPWAY_WORKFLOWS: JSON.stringify(workflows ?? null),
  };
}

async function listening(child: ChildProcessWithoutNullStreams, logFile?: string): Promise<Moto> {
  let printed = '';
  child.stderr.on('data', (chunk: Buffer) => {
    printed = lastLines(`${printed}\n${chunk}`);
    if (logFile) appendFileSync(logFile, chunk);
  });
  const ended = once(child, 'close').then(() => {});
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), ended.then(() => [])]);
  if (!line) throw new Error(`moto did not start:\n${printed}`);
  return {
    url: `http://127.0.0.1:${line}`,
    port: Number(line),
    ended,
    stop: () => {
      child.kill('SIGKILL');
      return ended;
    },
  };
}
