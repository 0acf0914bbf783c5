import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Cause, Failure } from '../lib/failure';
import { built } from '../lib/package-root';
import { checkedOptions, type LocalOptions } from './options';
import { type Daemon, isAlive, type LocalState, localPaths, runningDaemon, slipwayHome, writeDaemon } from './state';
import { lastLines } from './tools/programs';

const POLL_MS = 25;
const STOP_MS = 20_000;

export interface UpOptions extends LocalOptions {
  /** Default: `$SLIPWAY_HOME`. */
  home?: string;
  /** Ends the local cloud with this process, however that ends. */
  attached?: boolean;
  progress?: (line: string) => void;
}

/** What the daemon is told. */
export interface StartMessage {
  home: string;
  attached: boolean;
  options: LocalOptions;
}

/** What the daemon tells the process that started it. */
export type DaemonMessage = { progress: string } | { ready: LocalState } | { failed: Cause };

/** Starts the local cloud in the background, or gives the one that is already running with these options. */
export async function localUp(given: UpOptions = {}): Promise<LocalState> {
  const { home = slipwayHome(), attached = false, progress } = given;
  const options = checkedOptions(given);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { withLock } = await import('./tools/lock');
  return withLock(localPaths(home).root, async () => {
    const running = runningDaemon(home)?.state;
    if (running) return sameOrRefused(running, options);
    await localDown(home);
    return start({ home, attached, options }, progress);
  });
}

function sameOrRefused(running: LocalState, options: LocalOptions): LocalState {
  const names = Object.keys(options) as (keyof LocalOptions)[];
  const asked: LocalOptions = JSON.parse(JSON.stringify(options));
  const others = names.filter((name) => name in asked && !isDeepStrictEqual(asked[name], running[name]));
  if (others.length === 0) return running;
  const values = others.map((name) => `${name} ${JSON.stringify(running[name]) ?? 'unset'}`).join(', ');
  const hint = 'Run `slipway local down` first, or start a second one under another SLIPWAY_HOME.';
  throw new Failure('LocalCloudRunning', `A local cloud is already running, with ${values}.`, hint);
}

async function start(message: StartMessage, progress: UpOptions['progress']): Promise<LocalState> {
  const paths = localPaths(message.home);
  const program = built('bin/local-cloud.js');
  rmSync(paths.root, { recursive: true, force: true });
  mkdirSync(paths.logs, { recursive: true });
  const logFile = join(paths.logs, 'daemon.log');
  const log = openSync(logFile, 'a');
  const id = randomUUID();
  // A process group of its own, so that it outlives a Ctrl-C and can be ended as a whole.
  const child = spawn(process.execPath, [program, id], {
    cwd: paths.root,
    detached: true,
    env: daemonEnvironment(),
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  try {
    if (child.pid) writeDaemon(message.home, { id, pid: child.pid });
    child.send(message);
    return await readiness(child, logFile, progress);
  } catch (error) {
    await localDown(message.home);
    throw error;
  } finally {
    child.unref();
    child.channel?.unref();
  }
}

/** Whatever the shell has set, nothing in the local cloud may find a real account. */
function daemonEnvironment(): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'))),
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

function readiness(child: ChildProcess, logFile: string, progress: UpOptions['progress']): Promise<LocalState> {
  return new Promise((resolve, reject) => {
    child.on('message', (message: DaemonMessage) => {
      if ('progress' in message) progress?.(message.progress);
      else if ('ready' in message) resolve(message.ready);
      else reject(new Failure(message.failed.code, message.failed.message, message.failed.hint));
    });
    child.on('error', reject);
    child.on('disconnect', () => {
      const printed = existsSync(logFile) ? lastLines(readFileSync(logFile, 'utf8')) : '';
      reject(new Failure('LocalCloudFailed', `The local cloud ended as it started.\n${printed}`, `See ${logFile}.`));
    });
  });
}

/** Ends the local cloud and all that it started, and says whether one was running. Its logs stay until the next start. */
export async function localDown(home = slipwayHome()): Promise<boolean> {
  const daemon = runningDaemon(home);
  if (daemon) {
    signal(daemon.pid, 'SIGTERM');
    await ended(daemon);
    signal(-daemon.pid, 'SIGKILL');
    await ended(daemon);
  }
  const paths = localPaths(home);
  for (const path of [paths.daemon, paths.functions]) rmSync(path, { recursive: true, force: true });
  return daemon !== undefined;
}

async function ended(daemon: Daemon): Promise<void> {
  for (const deadline = Date.now() + STOP_MS; isAlive(daemon) && Date.now() < deadline; ) await delay(POLL_MS);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
