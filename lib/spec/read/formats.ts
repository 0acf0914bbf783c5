// Recognises other tools' cluster files, for `slipway import` and for the message that points to it.
import { isMapping } from '../values/mapping';

export type ForeignFormat = 'kops' | 'eksctl' | 'openshift' | 'kubify';

export const FORMAT_NAMES: Record<ForeignFormat, string> = {
  kops: 'a kOps manifest',
  eksctl: 'an eksctl ClusterConfig',
  openshift: 'an OpenShift install-config',
  kubify: 'a Kubify terraform.tfvars file',
};

export function formatOfDocument(value: unknown): ForeignFormat | undefined {
  if (!isMapping(value)) return undefined;
  const apiVersion = typeof value.apiVersion === 'string' ? value.apiVersion : '';
  if (/^kops(?:\.k8s\.io)?\//.test(apiVersion)) return 'kops';
  if (apiVersion.startsWith('eksctl.io/')) return 'eksctl';
  if (!('kind' in value && value.kind !== 'InstallConfig') && ('baseDomain' in value || 'pullSecret' in value))
    return 'openshift';
  return undefined;
}

/** HCL assigns with `=` at the start of a line, where YAML has none. */
export function isTfvars(text: string): boolean {
  return /^[ \t]{0,8}[A-Za-z_][\w-]{0,80}[ \t]*=/m.test(text) && !/^(?:apiVersion|metadata|kind|spec):/m.test(text);
}

/** For text that does not parse, as a template does not. */
export function formatOfText(text: string): ForeignFormat | undefined {
  if (/^apiVersion: *["']?kops[./]/m.test(text)) return 'kops';
  if (/^apiVersion: *["']?eksctl\.io\//m.test(text)) return 'eksctl';
  if (/^baseDomain:/m.test(text)) return 'openshift';
  return isTfvars(text) ? 'kubify' : undefined;
}
