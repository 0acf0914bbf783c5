import type { Pki } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { auditPolicyOf } from './audit-policy';
import { keyFilesOf } from './key-files';
import { AUDIT_POLICY, GRACE_SECONDS, kubeadmConfig, PATCHES } from './kubeadm-config';
import { toYaml } from './objects';

/** All that kubeadm's phases start from. They keep the authorities that they find. */
export async function writeControlPlaneFiles(agent: AgentContext, pki: Pki, hasPeers: boolean): Promise<void> {
  const { config, identity, host, files } = agent;
  const settings = await ownSettings(agent);
  const contents = {
    ...keyFilesOf(pki),
    [AUDIT_POLICY]: auditPolicyOf(settings.values),
    [`${PATCHES}/kube-apiserver.yaml`]: toYaml({ spec: { terminationGracePeriodSeconds: GRACE_SECONDS } }),
    [paths.kubeadmConfig]: kubeadmConfig(config, settings, identity, {
      etcd: { imageTag: host.etcdImageTag },
      hasPeers,
    }),
  };
  for (const [path, content] of Object.entries(contents)) {
    if (content !== undefined) await files.write(path, content, path.endsWith('.crt') ? 0o644 : 0o600);
  }
}

export async function initPhase(
  agent: AgentContext,
  phase: string[],
  config: string = paths.kubeadmConfig,
): Promise<void> {
  await agent.kubeadm(['init', 'phase', ...phase, `--config=${config}`]);
}
