// What a machine downloads: the protocol's list, and the release of etcd, which only kubeadm can name.
import { compareVersions, minorOf } from '../../spec/versions';

export { type Artifact, artifactsOf, etcdPrograms, kubernetesProgram } from '../../protocol/artifacts';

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
