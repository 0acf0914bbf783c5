// What the kubelet's log files say of a static pod. Each pod has a folder, and each run of its container a file `N.log`
// in it, where N counts the restarts. The kubelet keeps the last two.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { StaticPodState } from '../base/host';
import type { System } from './system';

const PODS = '/var/log/pods';
const LAST_LINES = '400';
/** The container runtime puts a time, a stream and a mark before each line. */
const RUNTIME_PREFIX = /^\S+ (?:stdout|stderr) [FP] /gm;

interface RunLog {
  pod: string;
  number: number;
  path: string;
  startedAt: number;
  writtenAt: number;
}

/** The kubelet removes files and folders at any time. */
function unlessGone<T>(read: Promise<T[]>): Promise<T[]> {
  return read.catch((error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? [] : Promise.reject(error)));
}

async function runsIn(root: string, pod: string, container: string): Promise<RunLog[]> {
  const folder = join(root, pod, container);
  const names = (await unlessGone(readdir(folder))).filter((name) => /^\d+\.log$/.test(name));
  const read = async (name: string): Promise<RunLog[]> => {
    const path = join(folder, name);
    const { birthtimeMs, mtimeMs } = await stat(path);
    return [{ pod, number: Number.parseInt(name, 10), path, startedAt: birthtimeMs, writtenAt: mtimeMs }];
  };
  return (await Promise.all(names.map((name) => unlessGone(read(name))))).flat();
}

export async function readStaticPod({ files, run }: System, name: string): Promise<StaticPodState | undefined> {
  const root = files.path(PODS);
  // A static pod is named after its node, whose name is its instance's id.
  const pods = (await unlessGone(readdir(root))).filter((pod) => pod.startsWith(`kube-system_${name}-i-`));
  const runs = (await Promise.all(pods.map((pod) => runsIn(root, pod, name)))).flat();
  const latest = runs.sort((a, b) => a.writtenAt - b.writtenAt || a.number - b.number).at(-1);
  if (!latest) return undefined;
  const state = { id: latest.pod, restarts: latest.number, startedAt: latest.startedAt };
  const last = runs.find(({ pod, number }) => pod === latest.pod && number === latest.number - 1);
  const output = last && (await run('tail', ['-n', LAST_LINES, last.path]).catch(() => undefined));
  if (!last || output === undefined) return state;
  const lastExit = { startedAt: last.startedAt, endedAt: last.writtenAt, output: output.replace(RUNTIME_PREFIX, '') };
  return { ...state, lastExit };
}
