// The programs that the local cloud and the tests run. Each is installed on first use, under $XDG_CACHE_HOME/slipway.
import { dirname, join } from 'node:path';
import { Failure, messageOf } from '../../lib/failure';
import { cached, isCached, type Progress } from './cache';
import { ensureCondaPackages } from './conda';
import { canFetchDebianPackages, unpackDebianPackages } from './debian';
import { findProgram } from './programs';

export { cacheRoot, type Progress } from './cache';
export { ensureCondaPackages, findCondaInstaller } from './conda';

/** Oldest first. */
export const KUBERNETES_VERSIONS: readonly string[] = ['1.33.4', '1.34.3'];
export const NEWEST_KUBERNETES_VERSION = '1.34.3';
export const ETCD_VERSION = '3.5.16';

const MOTO_PACKAGES = [
  'python=3.12',
  'moto=5.1.22',
  'flask',
  'flask-cors',
  'antlr-python-runtime=4.13.2',
  'jsonpath-ng',
  'docker-py',
  'graphql-core',
];

/** Gives the path of a Python that has moto. */
export async function ensureMoto(progress?: Progress): Promise<string> {
  return join(await ensureCondaPackages('moto', MOTO_PACKAGES, progress), 'bin/python');
}

/** Gives the folder that holds kubeadm, kubectl, kube-apiserver, kube-controller-manager and kube-scheduler. */
export async function ensureKubernetes(version = NEWEST_KUBERNETES_VERSION, progress?: Progress): Promise<string> {
  if (!KUBERNETES_VERSIONS.includes(version)) {
    const message = `The local cloud has no binaries of Kubernetes ${version}.`;
    throw new Failure('VersionNotAvailable', message, `Use ${KUBERNETES_VERSIONS.join(' or ')}.`);
  }
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`];
  return join(await ensureCondaPackages(`kubernetes-${version}`, packages, progress), 'bin');
}

/** Gives the folder that holds the kubelet and kube-proxy. They run only in a guest. */
export async function ensureKubelet(version: string, progress?: Progress): Promise<string> {
  return join(await ensureCondaPackages(`kubelet-${version}`, [`kubernetes-node=${version}`], progress), 'bin');
}

/** Gives the prefix of the Node.js that guests run the agent with. */
export function ensureNode(progress?: Progress): Promise<string> {
  return ensureCondaPackages('node', ['nodejs=24'], progress);
}

/** Gives the folder that holds etcd, etcdctl and etcdutl. conda-forge's etcd is too old to have etcdutl. */
export async function ensureEtcd(progress?: Progress): Promise<string> {
  const name = `tools/etcd-${ETCD_VERSION}`;
  const hint = `Put etcd, etcdctl and etcdutl ${ETCD_VERSION} on the PATH, or use \`--machines modelled\`.`;
  const installed = findProgram('etcdutl');
  try {
    if (!isCached(name) && !canFetchDebianPackages()) throw new Error('it needs apt-get and debian-archive-keyring');
    const folder = await cached(name, (target) => {
      progress?.('Installing etcd from Debian 13, once');
      return unpackDebianPackages('trixie', ['etcd-server', 'etcd-client'], target);
    });
    return join(folder, 'usr/bin');
  } catch (cause) {
    if (installed) return dirname(installed);
    throw new Failure('ToolInstallFailed', `Could not fetch Debian's etcd: ${messageOf(cause)}`, hint, { cause });
  }
}

/** Gives the paths of tinyproxy and of the registry, from Debian 12, whose C library is old enough for most computers. */
export async function ensureCompanyServers(): Promise<{ proxy: string; registry: string }> {
  const packages = ['tinyproxy-bin', 'docker-registry'];
  const folder = await cached('tools/company-servers', (target) => unpackDebianPackages('bookworm', packages, target));
  return { proxy: join(folder, 'usr/bin/tinyproxy'), registry: join(folder, 'usr/bin/docker-registry') };
}

/** Gives the path of helm. */
export async function ensureHelm(progress?: Progress): Promise<string> {
  return join(await ensureCondaPackages('helm', ['kubernetes-helm'], progress), 'bin/helm');
}

/** Gives the path of the CoreDNS that guests run. */
export async function ensureCoreDns(progress?: Progress): Promise<string> {
  return join(await ensureCondaPackages('coredns', ['coredns=1.8.4'], progress), 'bin/coredns');
}

/** Gives the path of shellcheck. */
export async function ensureShellcheck(progress?: Progress): Promise<string> {
  return join(await ensureCondaPackages('shellcheck', ['shellcheck'], progress), 'bin/shellcheck');
}

/** Gives the command that starts cfn-lint. */
export async function ensureCfnLint(progress?: Progress): Promise<[string, ...string[]]> {
  const prefix = await ensureCondaPackages('cfn-lint', ['python=3.12', 'cfn-lint'], progress);
  return [join(prefix, 'bin/python'), '-c', 'from cfnlint.runner import main; main()'];
}

/** Gives the path of tofu, and the folder for `tofu init -plugin-dir`. */
export async function ensureOpenTofu(progress?: Progress): Promise<{ tofu: string; pluginDir: string }> {
  const packages = ['opentofu=1.11.5', 'terraform-provider-aws=6.46.0'];
  const prefix = await ensureCondaPackages('opentofu', packages, progress);
  return { tofu: join(prefix, 'bin/tofu'), pluginDir: join(prefix, 'plugins') };
}
