// The stand-in cloud controller's pod only pauses. While it runs, its one needed job is done from outside the guest.
import { setTimeout as delay } from 'node:timers/promises';
import { ENDPOINT_NAME, paths } from '../../../lib/agent/base/paths';
import { API_PORT } from '../../../lib/protocol/machine-config';
import { Api, accessIn } from '../kubelet/api';
import { initializeNodes } from '../kubelet/cloud-controller';
import type { List, Pod } from '../kubelet/objects';
import type { Guest } from './qemu';

const PAUSE_MS = 15_000;
const RUNNING_PODS =
  '/api/v1/namespaces/kube-system/pods?labelSelector=app=aws-cloud-controller-manager&fieldSelector=status.phase=Running';

export async function controlCloud(guest: Guest, address: string, region: string): Promise<void> {
  let api: Api | undefined;
  const step = async (): Promise<void> => {
    if (!api) {
      const { exitCode, output } = await guest.run('cat', [paths.agentKubeconfig]);
      if (exitCode !== 0) return;
      api = new Api({ ...accessIn(output), server: `https://${address}:${API_PORT}`, servername: ENDPOINT_NAME });
    }
    const { items } = await api.call<List<Pod>>('GET', RUNNING_PODS);
    if (items.length > 0) await initializeNodes(api, region);
  };
  while (guest.isRunning) {
    // It fails for as long as the API server is down.
    await step().catch(() => undefined);
    await delay(PAUSE_MS, undefined, { ref: false });
  }
}
