// What a machine downloads, and where each maker publishes its checksum.

import { basename } from 'node:path';
import type { MachineConfig } from './machine-config';

export const BIN = '/usr/local/bin';
export const CREDENTIAL_PROVIDERS = '/usr/local/libexec/kubernetes';

/** Later majors need a library that the images lack. */
export const NODE_VERSION = '24.19.0';
export const NODE_URL = `https://nodejs.org/dist/v${NODE_VERSION}`;

const VERSIONS = {
  containerd: '2.3.6',
  runc: '1.4.3',
  cniPlugins: '1.9.1',
  crictl: '1.36.0',
  helm: '4.3.2',
  ecrCredentialProvider: '1.37.0',
};

export interface Download {
  url: string;
  checksumUrl: string;
}

export interface Artifact extends Download {
  /** A program's path, or the folder that an archive is unpacked into. */
  target: string;
  /** For an archive: the entries to take (all, if none), and how many folders to drop from their paths. */
  unpack?: { entries: string[]; strip: number };
}

export type Architecture = 'amd64' | 'arm64';
type Needs = Pick<MachineConfig, 'role'> & { cluster: Pick<MachineConfig['cluster'], 'kubernetesVersion' | 'ecrPull'> };

const release = (repository: string, version: string): string =>
  `https://github.com/${repository}/releases/download/v${version}`;
const beside = (url: string, suffix: string): Download => ({ url, checksumUrl: `${url}${suffix}` });

/** Reads both forms that makers publish: a bare hash, and lines of a hash and a name. */
export function checksumIn(text: string, name: string): string | undefined {
  const lines = [...text.matchAll(/^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?\s*$/gm)];
  return lines.find(([, , file]) => (file === undefined ? lines.length === 1 : basename(file) === name))?.[1];
}

export const nodeRelease = (arch: Architecture): string =>
  `node-v${NODE_VERSION}-linux-${arch === 'amd64' ? 'x64' : arch}`;

/** User data fetches this one, since the agent runs on it. */
export function nodeArchive(arch: Architecture): Download {
  return { url: `${NODE_URL}/${nodeRelease(arch)}.tar.gz`, checksumUrl: `${NODE_URL}/SHASUMS256.txt` };
}

export function kubernetesProgram(name: string, version: string, arch: Architecture): Artifact {
  return {
    ...beside(`https://dl.k8s.io/release/v${version}/bin/linux/${arch}/${name}`, '.sha256'),
    target: `${BIN}/${name}`,
  };
}

export function etcdPrograms(version: string, arch: Architecture): Artifact {
  const folder = release('etcd-io/etcd', version);
  const name = `etcd-v${version}-linux-${arch}`;
  return {
    url: `${folder}/${name}.tar.gz`,
    checksumUrl: `${folder}/SHA256SUMS`,
    target: BIN,
    unpack: { entries: ['etcd', 'etcdctl', 'etcdutl'].map((program) => `${name}/${program}`), strip: 1 },
  };
}

/** All but kubeadm and etcd's programs, which a member fetches in turn because kubeadm says which etcd it runs. */
export function artifactsOf({ cluster, role }: Needs, arch: Architecture): Artifact[] {
  const { containerd, runc, cniPlugins, crictl, helm, ecrCredentialProvider } = VERSIONS;
  const ecr = `https://artifacts.k8s.io/binaries/cloud-provider-aws/v${ecrCredentialProvider}/linux/${arch}`;
  const everywhere: Artifact[] = [
    kubernetesProgram('kubelet', cluster.kubernetesVersion, arch),
    {
      // The static build needs no particular C library.
      ...beside(
        `${release('containerd/containerd', containerd)}/containerd-static-${containerd}-linux-${arch}.tar.gz`,
        '.sha256sum',
      ),
      target: BIN,
      unpack: { entries: [], strip: 1 },
    },
    {
      url: `${release('opencontainers/runc', runc)}/runc.${arch}`,
      checksumUrl: `${release('opencontainers/runc', runc)}/runc.sha256sum`,
      target: `${BIN}/runc`,
    },
    {
      ...beside(
        `${release('containernetworking/plugins', cniPlugins)}/cni-plugins-linux-${arch}-v${cniPlugins}.tgz`,
        '.sha256',
      ),
      target: '/opt/cni/bin',
      unpack: { entries: [], strip: 0 },
    },
    {
      ...beside(`${release('kubernetes-sigs/cri-tools', crictl)}/crictl-v${crictl}-linux-${arch}.tar.gz`, '.sha256'),
      target: BIN,
      unpack: { entries: ['crictl'], strip: 0 },
    },
  ];
  const forEcr: Artifact = {
    ...beside(`${ecr}/ecr-credential-provider-linux-${arch}`, '.sha256'),
    target: `${CREDENTIAL_PROVIDERS}/ecr-credential-provider`,
  };
  const onMembers: Artifact[] = [
    kubernetesProgram('kubectl', cluster.kubernetesVersion, arch),
    {
      ...beside(`https://get.helm.sh/helm-v${helm}-linux-${arch}.tar.gz`, '.sha256sum'),
      target: BIN,
      unpack: { entries: [`linux-${arch}/helm`], strip: 1 },
    },
  ];
  return [...everywhere, ...(cluster.ecrPull ? [forEcr] : []), ...(role === 'worker' ? [] : onMembers)];
}
