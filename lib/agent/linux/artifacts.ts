// What a machine downloads, and where each maker publishes its checksum.

import type { MachineConfig } from '../../protocol/machine-config';
import { compareVersions, minorOf } from '../../spec/versions';
import { BIN, CREDENTIAL_PROVIDERS, type System } from './system';

const VERSIONS = {
  containerd: '2.3.6',
  runc: '1.4.3',
  cniPlugins: '1.9.1',
  crictl: '1.36.0',
  helm: '4.3.2',
  ecrCredentialProvider: '1.37.0',
};

/** etcd's rolling upgrade to 3.7 asks for this patch or a later one, and kubeadm 1.34 to 1.36 may name an earlier. */
const OLDEST_ETCD_3_6 = '3.6.11';

/** The release of etcd to run, given the one that kubeadm names. */
export function upgradableEtcd(named: string): string {
  const tooOld = minorOf(named) === minorOf(OLDEST_ETCD_3_6) && compareVersions(named, OLDEST_ETCD_3_6) < 0;
  return tooOld ? OLDEST_ETCD_3_6 : named;
}

/** The release of etcd in the output of `kubeadm config images list`. */
export function etcdVersionIn(images: string): string {
  const named = /\/etcd:v?(\d+\.\d+\.\d+)/.exec(images)?.[1];
  if (!named) throw new Error(`kubeadm names no image of etcd among: ${images}`);
  return named;
}

export interface Artifact {
  url: string;
  checksumUrl: string;
  /** A program's path, or the folder that an archive is unpacked into. */
  target: string;
  /** For an archive: the entries to take (all, if none), and how many folders to drop from their paths. */
  unpack?: { entries: string[]; strip: number };
}

type Architecture = System['architecture'];
type Needs = Pick<MachineConfig, 'role'> & { cluster: Pick<MachineConfig['cluster'], 'kubernetesVersion' | 'ecrPull'> };

const release = (repository: string, version: string): string =>
  `https://github.com/${repository}/releases/download/v${version}`;
const beside = (url: string, suffix: string): Pick<Artifact, 'url' | 'checksumUrl'> => ({
  url,
  checksumUrl: `${url}${suffix}`,
});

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
