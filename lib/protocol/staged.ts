// The makers' files that the workflows keep in the bucket. They come in sets, which clusters share: one for each version
// and architecture of Node.js, and of Kubernetes.
import {
  type Architecture,
  type Artifact,
  artifactsOf,
  etcdPrograms,
  kubernetesProgram,
  nodeRelease,
} from './artifacts';
import { STAGED_PREFIX } from './layout';
import type { MachineRole } from './machine-config';

export const REGISTRY = 'registry.k8s.io';
/** containerd is told to use this one where it is staged. Its own choice changes from release to release. */
export const SANDBOX_IMAGE = `${REGISTRY}/pause:3.10.1`;

export const nodeSet = nodeRelease;
export const kubernetesSet = (version: string, arch: Architecture): string => `kubernetes-v${version}-linux-${arch}`;

export const stagedKeys = {
  /** User data spells this one too. */
  node: (arch: Architecture): string => `${STAGED_PREFIX}${nodeSet(arch)}/node.tar.gz`,
  /** Its metadata `sha256` is the maker's checksum. */
  program: (set: string, url: string): string => `${STAGED_PREFIX}${set}/${url.replace('https://', '')}`,
  /** An archive in OCI's image layout, of one architecture. */
  image: (set: string, image: string): string => `${STAGED_PREFIX}${set}/${image.replace(':', '/')}.tar`,
};

/** What a machine installs. Without `etcdVersion`, all but etcd's tools. */
export function programsOf(
  machine: Parameters<typeof artifactsOf>[0],
  arch: Architecture,
  etcdVersion?: string,
): Artifact[] {
  if (machine.role === 'worker') return artifactsOf(machine, arch);
  return [
    ...artifactsOf(machine, arch),
    kubernetesProgram('kubeadm', machine.cluster.kubernetesVersion, arch),
    ...(etcdVersion ? [etcdPrograms(etcdVersion, arch)] : []),
  ];
}

/** What a machine runs before any add-on. */
export function imagesOf(role: MachineRole, kubernetesVersion: string, etcdTag?: string): string[] {
  const parts = [
    'kube-proxy',
    ...(role === 'worker' ? [] : ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler']),
  ];
  return [
    SANDBOX_IMAGE,
    ...parts.map((part) => `${REGISTRY}/${part}:v${kubernetesVersion}`),
    ...(etcdTag ? [`${REGISTRY}/etcd:${etcdTag}`] : []),
  ];
}
