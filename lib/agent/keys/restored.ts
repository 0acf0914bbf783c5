// What a restored etcd needs before any API server starts on it, in a cluster that has rotated its keys.
import { randomUUID } from 'node:crypto';
import { keysInForce } from '../../pki/keys-in-force';
import type { AgentContext } from '../base/context';
import { readPki } from '../base/stored';
import { Etcd } from '../etcd/client';

const CONFIG_MAPS = '/registry/configmaps/';
const ROOT_CA = 'kube-root-ca.crt';

/**
 * The kubelets start the backup's pods before the controller manager could renew their CA, and pods read it only once.
 * The API server reads JSON from etcd as well as its own format.
 */
export async function renewRestoredCas(agent: AgentContext): Promise<void> {
  const pki = await readPki(agent);
  if (!pki.rotation && !pki.retired) return;
  const etcd = new Etcd(agent);
  const listing = await etcd.ctl(['get', CONFIG_MAPS, '--prefix', '--keys-only']);
  const data = { 'ca.crt': keysInForce(pki).ca.trusted };
  for (const key of listing.split('\n').filter((each) => each.endsWith(`/${ROOT_CA}`))) {
    const creationTimestamp = new Date().toISOString().replace(/\.\d+/, '');
    const metadata = { name: ROOT_CA, namespace: key.split('/').at(-2), uid: randomUUID(), creationTimestamp };
    await etcd.put(key, JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data }));
  }
  // The API servers write it again, with their own CAs alone.
  await etcd.ctl(['del', `${CONFIG_MAPS}kube-system/extension-apiserver-authentication`]);
}
