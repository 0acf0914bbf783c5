// The folder that a machine has for `/`.
import { existsSync, realpathSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { packageRoot } from '../../../lib/package-root';
import { TRUSTED_CAS_FILE, TRUSTED_CAS_FOLDER } from '../../../lib/protocol/company-network';
import { keys } from '../../../lib/protocol/layout';
import type { MachineSeed } from '../../../lib/protocol/machine-config';
import type { Bucket } from '../../../lib/store/bucket/bucket';
import { cacheRoot, ETCD_VERSION, ensureEtcd, ensureHelm, ensureKubernetes } from '../../tools';
import { inside, type MachineDescription } from './protocol';

const SYSTEM_CAS = '/etc/ssl/certs/ca-certificates.crt';
const FOLDERS = [dirname(SYSTEM_CAS), '/proc', '/tmp', '/var/lib/home', inside.logs, inside.volumes];

const FILES = {
  '/etc/hosts': '127.0.0.1 localhost\n',
  '/etc/host.conf': 'multi on\n',
  '/etc/nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files\n',
  '/etc/passwd': 'root:x:0:0:root:/var/lib/home:/bin/sh\n',
  '/etc/group': 'root:x:0:\n',
  '/etc/resolv.conf': '',
  [SYSTEM_CAS]: rootCertificates.join('\n'),
};

export async function prepareRoot(root: string, description: MachineDescription): Promise<void> {
  for (const folder of FOLDERS) await mkdir(join(root, folder), { recursive: true, mode: 0o700 });
  const files = { ...FILES, [inside.description]: JSON.stringify(description) };
  for (const [path, text] of Object.entries(files)) await writeFile(join(root, path), text);
}

/** The boot script's part, but for the system's own store. */
export async function installTrustedCas(
  root: string,
  { clusterId, trustedCas }: MachineSeed,
  bucket: Bucket,
): Promise<void> {
  if (!trustedCas) return;
  const stored = await Promise.all(trustedCas.map((hash) => bucket.read(keys.trustedCa(clusterId, hash))));
  await mkdir(join(root, TRUSTED_CAS_FOLDER), { recursive: true });
  await writeFile(join(root, TRUSTED_CAS_FILE), stored.map((each) => each?.body).join('\n'));
}

export async function toolsOf(version: string): Promise<Pick<MachineDescription, 'programs' | 'etcdImageTag'>> {
  const [kubernetes, etcd, helm] = await Promise.all([ensureKubernetes(version), ensureEtcd(), ensureHelm()]);
  const at = (folder: string, name: string): string => realpathSync(join(folder, name));
  return {
    etcdImageTag: `${ETCD_VERSION}-0`,
    programs: {
      kubeadm: at(kubernetes, 'kubeadm'),
      kubectl: at(kubernetes, 'kubectl'),
      'kube-apiserver': at(kubernetes, 'kube-apiserver'),
      'kube-controller-manager': at(kubernetes, 'kube-controller-manager'),
      'kube-scheduler': at(kubernetes, 'kube-scheduler'),
      etcd: at(etcd, 'etcd'),
      etcdctl: at(etcd, 'etcdctl'),
      etcdutl: at(etcd, 'etcdutl'),
      helm: realpathSync(helm),
    },
  };
}

/** What a machine sees of this computer besides its system folders: Node.js, Slipway, its libraries and the tools. */
export function pathsToShow({ programs }: MachineDescription): string[] {
  const node = realpathSync(process.execPath);
  const libraries: string[] = [];
  for (let folder = packageRoot(); folder !== dirname(folder); folder = dirname(folder)) {
    libraries.push(join(folder, 'node_modules'));
  }
  const wanted = [node, join(node, '../../lib'), packageRoot(), ...libraries, cacheRoot(), ...Object.values(programs)];
  const paths = [...new Set(wanted.filter(existsSync).map((path) => realpathSync(path)))];
  const isShown = (path: string): boolean =>
    /^\/(usr\/(?!local)|bin|lib)/.test(path) || paths.some((other) => path.startsWith(`${other}/`));
  return paths.filter((path) => !isShown(path));
}
