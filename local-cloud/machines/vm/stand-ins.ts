// The pods of the stand-ins for the cloud controller and the network plugin only pause. While they run, their jobs are
// done from outside the guests.
import { setTimeout as delay } from 'node:timers/promises';
import { ENDPOINT_NAME, paths } from '../../../lib/agent/base/paths';
import { API_PORT } from '../../../lib/protocol/machine-config';
import { STAND_IN_LABEL } from '../../mirror/stand-ins';
import { Api, accessIn } from '../kubelet/api';
import { initializeNodes } from '../kubelet/cloud-controller';
import type { List, Pod } from '../kubelet/objects';
import { PodNetwork } from './pod-network';
import type { Guest, Guests } from './qemu';

const PAUSE_MS = 15_000;
const RUNNING_PODS = `/api/v1/pods?labelSelector=${STAND_IN_LABEL}&fieldSelector=status.phase=Running`;

/** For as long as this member's guest runs. */
export async function runStandIns(member: Guest, address: string, region: string, guests: Guests): Promise<void> {
  const network = new PodNetwork(guests);
  let api: Api | undefined;
  const step = async (): Promise<void> => {
    if (!api) {
      const { exitCode, output } = await member.run('cat', [paths.agentKubeconfig]);
      if (exitCode !== 0) return;
      api = new Api({ ...accessIn(output), server: `https://${address}:${API_PORT}`, servername: ENDPOINT_NAME });
    }
    const { items } = await api.call<List<Pod>>('GET', RUNNING_PODS);
    const nodesWith = (...apps: string[]): string[] =>
      items.filter(({ metadata }) => apps.includes(metadata.labels?.app ?? '')).map(({ spec }) => spec.nodeName ?? '');
    await network.connect(api, nodesWith('cilium', 'calico-node'));
    if (nodesWith('aws-cloud-controller-manager').length > 0) await initializeNodes(api, region);
  };
  while (member.isRunning) {
    // It fails for as long as the API server is down, and when a rotation has ended the credentials.
    await step().catch(() => {
      api = undefined;
    });
    await delay(PAUSE_MS, undefined, { ref: false });
  }
}
