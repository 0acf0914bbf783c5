import type { Pki } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { apiServerFiles, GRACE_SECONDS, kubeadmConfig, PATCHES } from './kubeadm-config';
import { toYaml } from './objects';

function encryptionConfiguration(secret: string): string {
  return toYaml({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: [{ secretbox: { keys: [{ name: 'key1', secret }] } }] }],
  });
}

/** All that kubeadm's phases start from. They keep the authorities that they find. */
export async function writeControlPlaneFiles(agent: AgentContext, pki: Pki, hasPeers: boolean): Promise<void> {
  const { config, identity, host, files } = agent;
  const settings = await ownSettings(agent);
  const contents = {
    [paths.ca]: pki.ca.certificate,
    [`${paths.pki}/ca.key`]: pki.ca.key,
    [`${paths.pki}/etcd/ca.crt`]: pki.etcdCa.certificate,
    [`${paths.pki}/etcd/ca.key`]: pki.etcdCa.key,
    [`${paths.pki}/front-proxy-ca.crt`]: pki.frontProxyCa.certificate,
    [`${paths.pki}/front-proxy-ca.key`]: pki.frontProxyCa.key,
    [`${paths.pki}/sa.pub`]: pki.serviceAccount.publicKey,
    [`${paths.pki}/sa.key`]: pki.serviceAccount.key,
    // Only the API server trusts the user CA. Kubelets and etcd do not.
    [apiServerFiles.clientAuthorities]: `${pki.ca.certificate.trim()}\n${pki.userCaCertificate.trim()}\n`,
    [apiServerFiles.encryption]: encryptionConfiguration(pki.secretsKey),
    [apiServerFiles.auditPolicy]: settings.values.auditPolicy,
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
