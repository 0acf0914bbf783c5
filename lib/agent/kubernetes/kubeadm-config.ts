import {
  type Component,
  type ComponentSettings,
  type SettingValues,
  SHUTDOWN_DELAY_SECONDS,
  settingsOf,
} from '../../protocol/component-settings';
import { API_PORT, type MachineConfig } from '../../protocol/machine-config';
import type { Identity } from '../base/host';
import { ENDPOINT_NAME, paths } from '../base/paths';
import { controlPlaneOf } from '../base/stored';
import { auditPolicyOf } from './audit-policy';
import { keyFiles } from './key-files';
import { CRI_SOCKET } from './kubelet';
import { toYaml } from './objects';

const API_VERSION = 'kubeadm.k8s.io/v1beta4';

export const SHUTDOWN_DELAY_FLAG = `--shutdown-delay-duration=${SHUTDOWN_DELAY_SECONDS}s`;
/** What the kubelet gives an API server to end. */
export const GRACE_SECONDS = SHUTDOWN_DELAY_SECONDS + 30;
export const PATCHES = `${paths.kubernetes}/patches`;

export const AUDIT_POLICY = `${paths.apiServerFiles}/audit-policy.yaml`;

export interface ConfigOptions {
  etcd?: { imageTag?: string; args?: Record<string, string> };
  /** Other members can take its traffic. An only member would just be down for longer. */
  hasPeers?: boolean;
}

type Flags = Record<string, string | undefined>;

function flagList(flags: Flags): { name: string; value: string }[] {
  // In a pod's command the kubelet expands `$(NAME)`, and reads `$$` as `$`.
  const literal = (value: string): string => (/\$[$(]/.test(value) ? value.replaceAll('$', () => '$$') : value);
  return Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : [{ name, value: literal(value) }],
  );
}

function apiServerFlags(issuerUrl: string, values: SettingValues, hasPeers: boolean): Flags {
  const { oidc, apiServerArgs } = values;
  return {
    'client-ca-file': keyFiles.clientAuthorities,
    'kubelet-certificate-authority': values.nodesProve ? keyFiles.trustedCas : undefined,
    'etcd-cafile': keyFiles.trustedEtcdCas,
    'requestheader-client-ca-file': keyFiles.trustedFrontProxyCas,
    'encryption-provider-config': keyFiles.encryption,
    'service-account-issuer': issuerUrl,
    'service-account-jwks-uri': `${issuerUrl}/openid/v1/jwks`,
    profiling: 'false',
    'shutdown-delay-duration': hasPeers ? `${SHUTDOWN_DELAY_SECONDS}s` : undefined,
    // Without it, open watches keep a stopping API server, which no longer listens, until the kubelet kills it.
    'shutdown-watch-termination-grace-period': '3s',
    'oidc-issuer-url': oidc?.issuerUrl,
    'oidc-client-id': oidc?.clientId,
    'oidc-username-claim': oidc?.usernameClaim,
    'oidc-groups-claim': oidc?.groupsClaim,
    ...(auditPolicyOf(values) !== undefined && {
      'audit-policy-file': AUDIT_POLICY,
      'audit-log-path': `${paths.auditLogs}/audit.log`,
      'audit-log-maxage': '30',
      'audit-log-maxbackup': '10',
      'audit-log-maxsize': '100',
    }),
    ...apiServerArgs,
  };
}

const CONTROLLER_MANAGER_FLAGS: Flags = {
  'cloud-provider': 'external',
  profiling: 'false',
  'client-ca-file': keyFiles.trustedCas,
  'root-ca-file': keyFiles.trustedCas,
  'requestheader-client-ca-file': keyFiles.trustedFrontProxyCas,
  'cluster-signing-cert-file': keyFiles.signer,
  'cluster-signing-key-file': keyFiles.signerKey,
};

const ETCD_FLAGS: Flags = {
  'trusted-ca-file': keyFiles.trustedEtcdCas,
  'peer-trusted-ca-file': keyFiles.trustedEtcdCas,
};

function volume(name: string, path: string, pathType: string, readOnly: boolean): object {
  return { name, hostPath: path, mountPath: path, pathType, readOnly };
}

/** A flag that names one of the user's files is of no use unless the pod can see it. */
function namedFiles({ files }: MachineConfig, flags: Record<string, string>): object[] {
  const named = files.filter(({ path }) => Object.values(flags).includes(path));
  return named.map(({ path }, index) => volume(`file-${index}`, path, 'File', true));
}

function apiServerVolumes(config: MachineConfig, values: SettingValues): object[] {
  return [
    volume('slipway', paths.apiServerFiles, 'DirectoryOrCreate', true),
    ...(auditPolicyOf(values) === undefined ? [] : [volume('audit-logs', paths.auditLogs, 'DirectoryOrCreate', false)]),
    ...namedFiles(config, values.apiServerArgs),
  ];
}

export function revisionOf({ revisions }: ComponentSettings, component: Component): string {
  return settingsOf(component)
    .map((name) => revisions[name])
    .join('-');
}

/** It makes the manifest change, and so the pod restart, also for a setting that is only in a file. */
function revisionVariable(settings: ComponentSettings, component: Component): object[] {
  return [{ name: 'SLIPWAY_SETTINGS', value: revisionOf(settings, component) }];
}

/** Each member builds its control plane from its machine's configuration, its own settings and whether it has peers. */
export function kubeadmConfig(
  config: MachineConfig,
  settings: ComponentSettings,
  identity: Identity,
  { etcd = {}, hasPeers = false }: ConfigOptions = {},
): string {
  const { cluster } = config;
  const { values } = settings;
  return toYaml(
    {
      apiVersion: API_VERSION,
      kind: 'InitConfiguration',
      // kubeadm insists on making a token. Nothing uses it.
      bootstrapTokens: [{ ttl: '1s' }],
      localAPIEndpoint: { advertiseAddress: identity.address, bindPort: API_PORT },
      nodeRegistration: { name: identity.instanceId, criSocket: CRI_SOCKET },
      patches: { directory: PATCHES },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ClusterConfiguration',
      clusterName: cluster.id,
      kubernetesVersion: `v${cluster.kubernetesVersion}`,
      controlPlaneEndpoint: `${ENDPOINT_NAME}:${API_PORT}`,
      encryptionAlgorithm: 'ECDSA-P256',
      networking: { podSubnet: cluster.podCidr, serviceSubnet: cluster.serviceCidr },
      etcd: {
        local: {
          dataDir: paths.etcdData,
          imageTag: etcd.imageTag,
          extraArgs: flagList({
            ...ETCD_FLAGS,
            ...etcd.args,
            'quota-backend-bytes': String(values.etcdQuotaMiB * 2 ** 20),
          }),
          extraEnvs: revisionVariable(settings, 'etcd'),
        },
      },
      apiServer: {
        certSANs: [...new Set([...values.certSans, 'localhost', '127.0.0.1'])],
        extraArgs: flagList(apiServerFlags(controlPlaneOf(config).issuerUrl, values, hasPeers)),
        extraVolumes: apiServerVolumes(config, values),
        extraEnvs: revisionVariable(settings, 'kube-apiserver'),
      },
      controllerManager: {
        extraArgs: flagList({ ...CONTROLLER_MANAGER_FLAGS, ...values.controllerManagerArgs }),
        extraVolumes: namedFiles(config, values.controllerManagerArgs),
        extraEnvs: revisionVariable(settings, 'kube-controller-manager'),
      },
      scheduler: {
        extraArgs: flagList({ profiling: 'false', ...values.schedulerArgs }),
        extraVolumes: namedFiles(config, values.schedulerArgs),
        extraEnvs: revisionVariable(settings, 'kube-scheduler'),
      },
    },
    { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', mode: 'iptables' },
  );
}
