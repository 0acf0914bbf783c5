import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { kill, type Process, processesOf } from '../base/processes';
import { isApiReady } from '../kubernetes/endpoint';
import { SHUTDOWN_DELAY_FLAG } from '../kubernetes/kubeadm-config';
import { within } from './restart';

/** One that has just had its etcd restarted is ready again by then. */
const READY_SECONDS = 8;

export const hasShutdownDelay = ({ flags }: Process): boolean => flags.includes(SHUTDOWN_DELAY_FLAG);

/** An API server that is not ready has no traffic to wait for, so it is ended at once if `write` changes its manifest. */
export async function withoutIdleDelay(agent: AgentContext, write: () => Promise<void>): Promise<void> {
  const manifest = (): Promise<string | undefined> => agent.files.textIfAny(paths.apiServerManifest);
  const before = await manifest();
  const delayed = (await processesOf(agent, 'kube-apiserver')).filter(hasShutdownDelay);
  const isIdle = delayed.length > 0 && !(await within(READY_SECONDS, () => isApiReady(agent, agent.identity.address)));
  await write();
  if (isIdle && (await manifest()) !== before) kill(delayed);
}
