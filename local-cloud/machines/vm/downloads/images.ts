// Container images of one program each, as files in the layout of a registry's read-only API.
import { mkdir, rename, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileSha256 } from '../../../../lib/agent/backup/scratch';
import { sha256 } from '../../../../lib/sha256';
import { OCI_MANIFEST } from '../../../mirror';
import { STAND_IN_IMAGE } from '../../../mirror/stand-ins';
import { unpackDebianPackages } from '../../../tools/debian';
import { runProgram } from '../../../tools/programs';
import { SUITE } from '../image';
import { TEST_IMAGE } from '../support';
import { MORE_ENVIRONMENT, MORE_FLAGS, THRIFTY_GO } from '../thrift';
import type { Sources } from './programs';
import { staged } from './staging';

/** A shell, busybox, the C library that the programs need, and kube-proxy's iptables. */
const BASE_PACKAGES = [
  ...['libc6', 'libgcc-s1', 'busybox', 'catatonit', 'dash', 'iptables', 'libip4tc2', 'libip6tc2', 'libxtables12'],
  ...['libmnl0', 'libnetfilter-conntrack3', 'libnfnetlink0', 'libnftnl11'],
];
/** containerd asks for its own choice, which may not be kubeadm's. */
const PAUSE_TAGS = ['3.10', '3.10.1', '3.10.2'];
const ENVIRONMENT = Object.entries({ PATH: '/usr/local/bin:/usr/sbin:/usr/bin', ...THRIFTY_GO }).map((pair) =>
  pair.join('='),
);

/** This CoreDNS is too old for the `disable` lines of kubeadm's configuration, and a guest has no resolver to forward to. */
const START_COREDNS = `#!/usr/bin/dash
busybox sed '/^ *disable /d; /^ *forward /,/}/d' /etc/coredns/Corefile >/dev/shm/Corefile
exec /opt/coredns -conf /dev/shm/Corefile
`;

interface Blob {
  mediaType: string;
  digest: string;
  size: number;
}

class Registry {
  private readonly blobs: string;

  constructor(private readonly folder: string) {
    this.blobs = join(folder, 'blobs');
  }

  /** Not compressed: an emulated processor unpacks slowly. */
  async layer(root: string): Promise<Blob> {
    await mkdir(this.blobs, { recursive: true });
    const path = join(this.blobs, 'new');
    await runProgram('tar', ['-cf', path, '--owner=0', '--group=0', '-C', root, '.']);
    const [{ size }, digest] = [await stat(path), `sha256:${await fileSha256(path)}`];
    await rename(path, join(this.blobs, digest));
    return { mediaType: 'application/vnd.oci.image.layer.v1.tar', digest, size };
  }

  async image(reference: string, layers: Blob[], Entrypoint?: string[]): Promise<void> {
    const [, host = '', name = '', tag = ''] = /^([^/]+)\/(.+):(.+)$/.exec(reference) ?? [];
    const settings = JSON.stringify({
      architecture: 'amd64',
      os: 'linux',
      config: { Env: ENVIRONMENT, Entrypoint },
      rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
    });
    const digest = `sha256:${sha256(settings)}`;
    await writeFile(join(this.blobs, digest), settings);
    const config = { mediaType: 'application/vnd.oci.image.config.v1+json', digest, size: settings.length };
    const manifest = JSON.stringify({ schemaVersion: 2, mediaType: OCI_MANIFEST, config, layers });

    const repository = join(this.folder, host, 'v2', name);
    if (await mkdir(join(repository, 'manifests'), { recursive: true })) {
      await symlink(this.blobs, join(repository, 'blobs'));
    }
    for (const id of [tag, `sha256:${sha256(manifest)}`]) await writeFile(join(repository, 'manifests', id), manifest);
  }
}

async function baseFolder(scratch: string): Promise<string> {
  const root = join(scratch, 'base');
  await unpackDebianPackages(SUITE, BASE_PACKAGES, root);
  for (const name of ['lib', 'lib64']) await symlink(`usr/${name}`, join(root, name));
  for (const name of ['iptables', 'ip6tables'].flatMap((tool) => [tool, `${tool}-save`, `${tool}-restore`])) {
    await symlink('xtables-nft-multi', join(root, 'usr/sbin', name));
  }
  return root;
}

/** The images that kubeadm names, the stand-ins' and the one for tests. */
export async function writeImages(folder: string, scratch: string, from: Sources, named: string[]): Promise<void> {
  const registry = new Registry(folder);
  const base = await registry.layer(await baseFolder(scratch));
  const folders: Record<string, string> = {
    etcd: from.etcd,
    'kube-apiserver': from.kubernetes,
    'kube-controller-manager': from.kubernetes,
    'kube-scheduler': from.kubernetes,
    'kube-proxy': from.kubelet,
  };
  const referenceOf = (name: string): string => {
    const reference = named.find((image) => image.includes(`/${name}:`));
    if (!reference) throw new Error(`kubeadm names no image of ${name}.`);
    return reference;
  };
  for (const [name, programs] of Object.entries(folders)) {
    const command = `${MORE_ENVIRONMENT[name] ?? ''} exec /opt/${name} "$@" ${MORE_FLAGS[name] ?? ''}`;
    const root = await staged(scratch, {
      [`opt/${name}`]: join(programs, name),
      [`usr/local/bin/${name}`]: { script: `#!/usr/bin/dash\n${command}\n` },
    });
    await registry.image(referenceOf(name), [base, await registry.layer(root)]);
  }
  const dns = await staged(scratch, { 'opt/coredns': from.coredns, 'opt/start': { script: START_COREDNS } });
  await registry.image(referenceOf('coredns'), [base, await registry.layer(dns)], ['/opt/start']);
  await registry.image(TEST_IMAGE, [base], ['/usr/bin/catatonit', '--', 'busybox']);
  for (const reference of [...PAUSE_TAGS.map((tag) => `registry.k8s.io/pause:${tag}`), STAND_IN_IMAGE]) {
    await registry.image(reference, [base], ['/usr/bin/catatonit', '-P']);
  }
}
