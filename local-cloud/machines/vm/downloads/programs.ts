// Debian's and conda-forge's builds, under the addresses of the makers' own. Their versions are not those that the
// addresses name, and each checksum is that of the file served.
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileSha256 } from '../../../../lib/agent/backup/scratch';
import {
  artifactsOf,
  type Download,
  etcdPrograms,
  kubernetesProgram,
  nodeArchive,
  nodeRelease,
} from '../../../../lib/protocol/artifacts';
import { runProgram } from '../../../tools/programs';
import { VM_KUBERNETES_VERSION } from '../support';
import { type Contents, place, staged } from './staging';

/** Folders of programs, but for `helm` and `coredns`, which are one each, and `runtime`, which holds unpacked Debian packages. */
export type Sources = Record<'node' | 'kubernetes' | 'kubelet' | 'etcd' | 'helm' | 'coredns' | 'runtime', string>;

const NODE = nodeRelease('amd64');

const absent = (name: string): Contents[string] => ({
  script: `#!/bin/sh\necho "This is a stand-in: the local mirror has no ${name}." >&2\nexit 1\n`,
});

const each = (names: string[], to: string, from: string): Contents =>
  Object.fromEntries(names.map((name) => [join(to, name), join(from, name)]));

export function downloadsOf(etcdVersion: string): Download[] {
  const cluster = { kubernetesVersion: VM_KUBERNETES_VERSION, ecrPull: true };
  return [
    nodeArchive('amd64'),
    kubernetesProgram('kubeadm', VM_KUBERNETES_VERSION, 'amd64'),
    etcdPrograms(etcdVersion, 'amd64'),
    ...artifactsOf({ cluster, role: 'control-plane' }, 'amd64'),
  ];
}

/** One program, or what an archive holds, laid out as its maker does. */
async function contentOf(name: string, from: Sources): Promise<{ file: Contents[string] } | { archive: Contents }> {
  const plugins = join(from.runtime, 'usr/lib/cni');
  switch (/^[a-z]+/.exec(name)?.[0]) {
    case 'node':
      return { archive: each(['node'], `${NODE}/bin`, from.node) };
    case 'kubeadm':
    case 'kubectl':
      return { file: join(from.kubernetes, name) };
    case 'kubelet':
      return { file: join(from.kubelet, name) };
    case 'etcd':
      return { archive: each(['etcd', 'etcdctl', 'etcdutl'], basename(name, '.tar.gz'), from.etcd) };
    case 'containerd':
      return { archive: each(['containerd', 'containerd-shim-runc-v2', 'ctr'], 'bin', join(from.runtime, 'usr/bin')) };
    case 'runc':
      return { file: join(from.runtime, 'usr/sbin/runc') };
    case 'cni':
      return { archive: each(['bridge', 'host-local', 'loopback', 'portmap'], '.', plugins) };
    case 'helm':
      return { archive: { 'linux-amd64/helm': from.helm } };
    case 'crictl':
      return { archive: { crictl: absent('crictl') } };
    case 'ecr':
      return { file: absent('ECR credential provider') };
    default:
      throw new Error(`The local mirror has nothing to serve as ${name}.`);
  }
}

export async function writePrograms(folder: string, scratch: string, from: Sources, etcd: string): Promise<void> {
  const pathOf = (url: string): string => join(folder, url.replace('https://', ''));
  for (const { url, checksumUrl } of downloadsOf(etcd)) {
    const [path, name] = [pathOf(url), basename(url)];
    const content = await contentOf(name, from);
    if ('file' in content) await place(path, content.file);
    else {
      const root = await staged(scratch, content.archive);
      await mkdir(dirname(path), { recursive: true });
      await runProgram('tar', ['-cf', path, '-I', 'gzip -1', '-C', root, ...(await readdir(root))]);
    }
    await writeFile(pathOf(checksumUrl), `${await fileSha256(path)}  ${name}\n`);
  }
}
