// What kubeadm keeps inside the cluster: made by the founder, and moved on by an upgrade.

import type { AgentContext, MachineContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { readPki } from '../base/stored';
import { initPhase } from '../kubernetes/control-plane-files';
import { applyObject } from '../kubernetes/objects';
import { followKeys } from './key-copies';

const RBAC = 'rbac.authorization.k8s.io';

export async function configureNewCluster(agent: AgentContext): Promise<void> {
  await initPhase(agent, ['upload-config', 'kubeadm']);
  await Promise.all([initPhase(agent, ['bootstrap-token', '--skip-token-print']), installProxyAndDns(agent)]);
}

async function installProxyAndDns(agent: AgentContext): Promise<void> {
  await initPhase(agent, ['addon', 'all']);
  // A pod gets a copy of the hosts file as it was when it started. kube-proxy must follow the real one.
  const spec = {
    containers: [{ name: 'kube-proxy', volumeMounts: [{ name: 'hosts', mountPath: paths.hosts, readOnly: true }] }],
    volumes: [{ name: 'hosts', hostPath: { path: paths.hosts, type: 'File' } }],
  };
  const patch = JSON.stringify({ spec: { template: { spec } } });
  await agent.kubectl(['patch', 'daemonset', 'kube-proxy', '--namespace=kube-system', `--patch=${patch}`]);
}

/** Newer releases of kubeadm give the API server a certificate that reaches kubelets only through this binding. */
export function ensureKubeletAccess(agent: AgentContext): Promise<void> {
  return applyObject(agent, {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: 'kubeadm:apiserver-kubelet-client' },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'system:kubelet-api-admin' },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: 'kube-apiserver-kubelet-client' }],
  });
}

/** New members take their version from their own configuration, so only the binding has to come first. */
export async function prepareUpgrade(agent: AgentContext): Promise<Record<string, never>> {
  await ensureKubeletAccess(agent);
  return {};
}

/** Only a member of the new version can finish an upgrade. */
export function requireVersion({ config }: MachineContext, version: string): void {
  const own = config.cluster.kubernetesVersion;
  if (own !== version) throw new NotReady(`${config.group} runs Kubernetes ${own}, not ${version}`);
}

export async function finishUpgrade(
  agent: AgentContext,
  { version }: { version: string },
): Promise<Record<string, never>> {
  requireVersion(agent, version);
  await configureNewCluster(agent);
  // kubeadm has written back what it would have without a rotation.
  if ((await readPki(agent)).rotation) await followKeys(agent);
  return {};
}
