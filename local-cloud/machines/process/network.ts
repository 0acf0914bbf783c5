import { type ChildProcess, spawn } from 'node:child_process';
import script from './network.sh';
import { SYSTEM_PATH } from './support';

/** The user and network namespaces that the machines of one VPC share. */
export interface Network {
  /** Of the process that holds them. */
  pid: number;
  stop(): Promise<void>;
}

export function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => child.once('exit', () => resolve()).once('error', () => resolve()));
}

export function startNetwork(): Promise<Network> {
  const args = ['--user', '--map-root-user', '--net', 'sh', '-c', script];
  const holder = spawn('unshare', args, { env: { PATH: SYSTEM_PATH }, cwd: '/' });
  const gone = ended(holder);
  return new Promise((resolve, reject) => {
    let complaint = '';
    holder.stderr.on('data', (chunk) => {
      complaint += chunk;
    });
    holder.on('error', reject);
    holder.on('close', () => reject(new Error(`The VPC's namespaces could not be made: ${complaint.trim()}`)));
    holder.stdout.once('data', () => {
      const stop = (): Promise<void> => {
        holder.stdin.destroy();
        return gone;
      };
      resolve({ pid: holder.pid ?? 0, stop });
    });
  });
}
