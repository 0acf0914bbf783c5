import { API_PORT, type MachineConfig } from '../../protocol/machine-config';
import type { Identity } from '../base/host';
import { ENDPOINT_NAME, paths } from '../base/paths';
import { type ControlPlaneConfig, controlPlaneOf } from '../base/stored';
import { CRI_SOCKET } from './kubelet';
import { toYaml } from './objects';

const API_VERSION = 'kubeadm.k8s.io/v1beta4';
const AUDIT_LOGS = '/var/log/kubernetes/audit';

export const apiServerFiles = {
  clientAuthorities: `${paths.apiServerFiles}/client-ca.crt`,
  encryption: `${paths.apiServerFiles}/encryption.yaml`,
  auditPolicy: `${paths.apiServerFiles}/audit-policy.yaml`,
};

export interface EtcdOptions {
  imageTag?: string;
  args?: Record<string, string>;
}

type Flags = Record<string, string | undefined>;

function flagList(flags: Flags): { name: string; value: string }[] {
  // In a pod's command the kubelet expands `$(NAME)`, and reads `$$` as `$`.
  const literal = (value: string): string => (/\$[$(]/.test(value) ? value.replaceAll('$', () => '$$') : value);
  return Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : [{ name, value: literal(value) }],
  );
}

function apiServerFlags({ issuerUrl, oidc, auditPolicy, extraArgs }: ControlPlaneConfig): Flags {
  return {
    'client-ca-file': apiServerFiles.clientAuthorities,
    'encryption-provider-config': apiServerFiles.encryption,
    'service-account-issuer': issuerUrl,
    'service-account-jwks-uri': `${issuerUrl}/openid/v1/jwks`,
    profiling: 'false',
    'oidc-issuer-url': oidc?.issuerUrl,
    'oidc-client-id': oidc?.clientId,
    'oidc-username-claim': oidc?.usernameClaim,
    'oidc-groups-claim': oidc?.groupsClaim,
    ...(auditPolicy !== undefined && {
      'audit-policy-file': apiServerFiles.auditPolicy,
      'audit-log-path': `${AUDIT_LOGS}/audit.log`,
      'audit-log-maxage': '30',
      'audit-log-maxbackup': '10',
      'audit-log-maxsize': '100',
    }),
    ...extraArgs,
  };
}

function apiServerVolumes(config: MachineConfig): object[] {
  const { auditPolicy, extraArgs } = controlPlaneOf(config);
  const volume = (name: string, path: string, pathType: string, readOnly: boolean): object => ({
    name,
    hostPath: path,
    mountPath: path,
    pathType,
    readOnly,
  });
  // A flag that names one of the user's files is of no use unless the pod can see it.
  const named = config.files.filter(({ path }) => Object.values(extraArgs).includes(path));
  return [
    volume('slipway', paths.apiServerFiles, 'DirectoryOrCreate', true),
    ...(auditPolicy === undefined ? [] : [volume('audit-logs', AUDIT_LOGS, 'DirectoryOrCreate', false)]),
    ...named.map(({ path }, index) => volume(`file-${index}`, path, 'File', true)),
  ];
}

/** Each member builds its control plane from its own configuration, so replacing it is all that a change takes. */
export function kubeadmConfig(config: MachineConfig, identity: Identity, etcd: EtcdOptions = {}): string {
  const { cluster } = config;
  const controlPlane = controlPlaneOf(config);
  return toYaml(
    {
      apiVersion: API_VERSION,
      kind: 'InitConfiguration',
      // kubeadm insists on making a token. Nothing uses it.
      bootstrapTokens: [{ ttl: '1s' }],
      localAPIEndpoint: { advertiseAddress: identity.address, bindPort: API_PORT },
      nodeRegistration: { name: identity.instanceId, criSocket: CRI_SOCKET },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ClusterConfiguration',
      clusterName: cluster.id,
      kubernetesVersion: `v${cluster.kubernetesVersion}`,
      controlPlaneEndpoint: `${ENDPOINT_NAME}:${API_PORT}`,
      encryptionAlgorithm: 'ECDSA-P256',
      networking: { podSubnet: cluster.podCidr, serviceSubnet: cluster.serviceCidr },
      etcd: { local: { dataDir: paths.etcdData, imageTag: etcd.imageTag, extraArgs: flagList(etcd.args ?? {}) } },
      apiServer: {
        certSANs: [...new Set([...controlPlane.certSans, 'localhost', '127.0.0.1'])],
        extraArgs: flagList(apiServerFlags(controlPlane)),
        extraVolumes: apiServerVolumes(config),
      },
      controllerManager: { extraArgs: flagList({ 'cloud-provider': 'external', profiling: 'false' }) },
      scheduler: { extraArgs: flagList({ profiling: 'false' }) },
    },
    { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', mode: 'iptables' },
  );
}
