import { keysInForce } from '../../pki/keys-in-force';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { liveInstances } from '../base/instances';
import type { Progress } from '../base/progress';
import { readPki } from '../base/stored';
import { readManifest } from '../base/stored-backups';
import { KubeApi } from '../kubernetes/api';
import { deleteNodes, instanceIdOf, type KubeNode, listNodes, listObjects } from '../kubernetes/objects';
import { configureNewCluster } from './cluster-objects';
import { dropJoinTokens } from './join-token';
import { trustWebhook } from './key-copies';
import { guardRenewals } from './renewals';

const ENDPOINTS_SECONDS = 180;
const API_SLICES =
  '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?fieldSelector=metadata.name%3Dkubernetes';

/** Removes what the snapshot remembers of machines that have gone. */
export async function clearAfterRestore(
  agent: AgentContext,
  progress: Progress,
  settings: ControlPlaneSettings,
): Promise<void> {
  // Before the pods of dead nodes are made again, which would get no AWS role from a webhook that is not trusted.
  const pki = await readPki(agent);
  if (pki.rotation || pki.retired) {
    await KubeApi.use(agent, async (api) => {
      await guardRenewals(api, pki);
      await trustWebhook(api, keysInForce(pki).ca.trusted);
      await dropJoinTokens(api);
    });
  }

  // Nodes first, so that none can belong to a machine launched after the listing.
  const nodes = await listNodes(agent);
  const live = await liveInstances(agent);
  const isDead = (node: KubeNode): boolean => !live.has(instanceIdOf(node) ?? node.metadata.name);
  await deleteNodes(agent, nodes.filter(isDead));

  await progress.wait("the API's endpoints to match the members", ENDPOINTS_SECONDS, async () => {
    const slices = await listObjects<{ endpoints?: { addresses: string[] }[] }>(agent, API_SLICES);
    const listed = slices.flatMap(({ endpoints }) => endpoints ?? []).flatMap(({ addresses }) => addresses);
    const known = listed.every((address) => settings.members.some((member) => member.address === address));
    if (known && listed.includes(agent.identity.address)) return true;
    throw new NotReady(`they are ${listed.join(', ') || 'empty'}`);
  });

  const backup = settings.restoreFrom && (await readManifest(agent, settings.restoreFrom.backupId));
  if (backup?.kubernetesVersion !== agent.config.cluster.kubernetesVersion) await configureNewCluster(agent);
}
