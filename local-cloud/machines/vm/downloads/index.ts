// All that a guest downloads, as a folder for the mirror to serve.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { etcdVersionIn } from '../../../../lib/agent/linux/artifacts';
import { sha256 } from '../../../../lib/sha256';
import {
  ensureCoreDns,
  ensureEtcd,
  ensureHelm,
  ensureKubelet,
  ensureKubernetes,
  ensureNode,
  type Progress,
} from '../../../tools';
import { cached } from '../../../tools/cache';
import { unpackDebianPackages } from '../../../tools/debian';
import { runProgram } from '../../../tools/programs';
import { VM_KUBERNETES_VERSION } from '../support';
import { MORE_ENVIRONMENT, MORE_FLAGS, THRIFTY_GO } from '../thrift';
import { writeImages } from './images';
import { downloadsOf, writePrograms } from './programs';

/** Debian 13 has containerd 1.7, which cannot read the agent's configuration. */
const RUNTIME_SUITE = 'forky';
const RUNTIME_PACKAGES = ['containerd', 'runc', 'containernetworking-plugins'];
/** Raise it when the same addresses are to serve something else. */
const EDITION = 2;

export async function ensureGuestDownloads(progress?: Progress): Promise<string> {
  const kubernetes = await ensureKubernetes(VM_KUBERNETES_VERSION, progress);
  const list = ['config', 'images', 'list', `--kubernetes-version=v${VM_KUBERNETES_VERSION}`];
  const images = await runProgram(join(kubernetes, 'kubeadm'), list);
  const etcdVersion = etcdVersionIn(images);
  const hash = sha256(
    JSON.stringify([EDITION, THRIFTY_GO, MORE_ENVIRONMENT, MORE_FLAGS, downloadsOf(etcdVersion)]),
  ).slice(0, 8);

  return cached(`vm/downloads-${hash}`, async (folder) => {
    const scratch = join(folder, 'scratch');
    const from = {
      kubernetes,
      kubelet: await ensureKubelet(VM_KUBERNETES_VERSION, progress),
      node: join(await ensureNode(progress), 'bin'),
      etcd: await ensureEtcd(progress),
      helm: await ensureHelm(progress),
      coredns: await ensureCoreDns(progress),
      runtime: join(scratch, 'runtime'),
    };
    progress?.("Packing the guests' programs and container images, once");
    await unpackDebianPackages(RUNTIME_SUITE, RUNTIME_PACKAGES, from.runtime);
    await writePrograms(folder, scratch, from, etcdVersion);
    await writeImages(folder, scratch, from, images.split('\n'));
    await rm(scratch, { recursive: true });
  });
}
