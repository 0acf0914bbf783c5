// The local cloud's process: it hears what to start from `localUp`, and ends everything when it is told to stop.
import { type Cause, Failure, messageOf } from '../lib/failure';
import { startLocalCloud } from './cloud';
import type { DaemonMessage, StartMessage } from './lifecycle';
import { localPaths, writeDaemon } from './state';
import { Stops } from './stops';

function tell(message: DaemonMessage): Promise<void> {
  return new Promise((resolve) =>
    process.connected ? process.send?.(message, undefined, {}, () => resolve()) : resolve(),
  );
}

function causeOf(error: unknown, logs: string): Cause {
  if (error instanceof Failure) return error.toJSON();
  const message = `The local cloud could not start: ${messageOf(error)}`;
  return { code: 'LocalCloudFailed', message, hint: `See the logs in ${logs}.` };
}

export function runDaemon(id: string): void {
  const stops = new Stops();
  let outlivesParent = false;
  let stopping = false;
  const stop = async (): Promise<void> => {
    if (stopping) return;
    stopping = true;
    await stops.run();
    // The group also holds whatever was only on its way up, such as an installer.
    process.kill(-process.pid, 'SIGKILL');
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
  process.on('disconnect', () => outlivesParent || stop());
  // One faulty rule or machine must not take a whole cloud down.
  process.on('unhandledRejection', (error) => console.error('Unhandled in the local cloud:', error));
  process.on('uncaughtException', (error) => console.error('Uncaught in the local cloud:', error));

  process.once('message', async ({ home, attached, options }: StartMessage) => {
    try {
      const progress = (line: string): void => void tell({ progress: line });
      const { state, ended } = await startLocalCloud(home, options, stops, progress);
      void ended.then(stop);
      writeDaemon(home, { id, pid: process.pid, state });
      outlivesParent = !attached;
      await tell({ ready: state });
    } catch (error) {
      console.error(error);
      await tell({ failed: causeOf(error, localPaths(home).logs) });
      await stop();
    }
  });
}
