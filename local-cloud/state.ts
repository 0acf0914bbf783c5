import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { StackSettings } from '../lib/stack-settings';
import type { Latency } from './endpoint/durations';
import type { LocalOptions, MachineMode } from './options';

/** A running local cloud. */
export interface LocalState extends LocalOptions {
  region: string;
  machines: MachineMode;
  latency: Latency;
  timeScale: number;
  seed: number;
  apiUrl: string;
  awsEndpoint: string;
  /** The path of a JSON Lines file with one line for each AWS call. */
  callLog: string;
  /** Serves what the stack's `issuerBaseUrl` would. */
  issuerUrl: string;
  /** With guests: what a spec must give as `network.mirror`. */
  mirror?: string;
  /** Where moto and the CLI reach the bridges. */
  bridgeUrl: string;
  /** The folder with the logs of the daemon, moto and each function. */
  logs: string;
  /** What the deployed functions are told. */
  stack: StackSettings;
}

/** The daemon has its `id` on its command line, which tells it from a later process with the same `pid`. */
export interface Daemon {
  id: string;
  pid: number;
  /** Absent while it starts. */
  state?: LocalState;
}

export function slipwayHome(): string {
  return resolve(process.env.SLIPWAY_HOME || join(homedir(), '.slipway'));
}

export function localPaths(
  home: string,
): Record<'root' | 'daemon' | 'logs' | 'callLog' | 'functions' | 'machines', string> {
  const root = join(home, 'local');
  return {
    root,
    daemon: join(root, 'daemon.json'),
    logs: join(root, 'logs'),
    callLog: join(root, 'calls.jsonl'),
    functions: join(root, 'functions'),
    machines: join(root, 'machines'),
  };
}

export function writeDaemon(home: string, daemon: Daemon): void {
  const path = localPaths(home).daemon;
  writeFileSync(`${path}.new`, JSON.stringify(daemon, null, 2));
  renameSync(`${path}.new`, path);
}

function commandLine(pid: number): string {
  if (existsSync('/proc/self')) return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  return spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' }).stdout;
}

export function isAlive({ id, pid }: Daemon): boolean {
  try {
    return Boolean(id) && commandLine(pid).includes(id);
  } catch {
    return false;
  }
}

/** Nothing if there is no record, if it cannot be read, or if its process has ended. */
export function runningDaemon(home: string): Daemon | undefined {
  try {
    const daemon: Daemon = JSON.parse(readFileSync(localPaths(home).daemon, 'utf8'));
    return isAlive(daemon) ? daemon : undefined;
  } catch {
    return undefined;
  }
}
