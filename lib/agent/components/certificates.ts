import { X509Certificate } from 'node:crypto';
import { relative } from 'node:path';
import { parse } from 'yaml';
import { API_PORT } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { initPhase } from '../kubernetes/control-plane-files';
import { ENDPOINT_URL } from '../kubernetes/endpoint';
import { certificatesIn, KUBEADM_CAS, keyFiles, listPki, readSigner } from '../kubernetes/key-files';
import { startKubelet, writeBootstrapKubeconfig } from '../kubernetes/kubelet';
import { placeClientCertificate } from '../nodes/kubelet-files';

const DAY_MS = 86_400_000;
const RENEW_DAYS = 90;
export const KUBECONFIGS = ['admin.conf', 'super-admin.conf', 'controller-manager.conf', 'scheduler.conf'];
/** etcd is not among them: it reads its certificates afresh for each connection. */
const READ_AT_START = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const RENEWING = `${paths.state}/renewing`;

type Named = [name: string, certificate: X509Certificate];

async function kubeadmCertificates({ files }: AgentContext): Promise<Named[]> {
  const found: Named[] = [];
  for (const path of await listPki({ files })) {
    if (path.endsWith('.crt')) found.push([relative(paths.pki, path), new X509Certificate(await files.text(path))]);
  }
  for (const name of KUBECONFIGS) {
    const data = /client-certificate-data: (\S+)/.exec(
      (await files.textIfAny(`${paths.kubernetes}/${name}`)) ?? '',
    )?.[1];
    if (data) found.push([name, new X509Certificate(Buffer.from(data, 'base64'))]);
  }
  return found;
}

export async function certificateExpiries(agent: AgentContext): Promise<MemberStatus['certificates']> {
  const found = await kubeadmCertificates(agent);
  const others = {
    'user-ca.crt': keyFiles.clientAuthorities,
    'kubelet-client': paths.kubeletCertificate,
    'kubelet-serving': paths.kubeletServing,
  };
  for (const [name, path] of Object.entries(others)) {
    const pem = certificatesIn((await agent.files.textIfAny(path)) ?? '').at(-1);
    if (pem) found.push([name, new X509Certificate(pem)]);
  }
  return found.map(([name, { validTo }]) => ({ name, expiresAt: new Date(validTo).toISOString() }));
}

async function signAllAgain(agent: AgentContext): Promise<void> {
  await agent.kubeadm(['certs', 'renew', 'all', `--config=${paths.kubeadmConfig}`]);
}

/** Renews from the CA keys on this machine, so it works with the API down and after expiry. True if it did. */
export async function renewCertificates(agent: AgentContext, now: Date = new Date()): Promise<boolean> {
  // Members are born together. A day between them keeps their API servers from restarting together.
  const days = RENEW_DAYS - Number(/\d+$/.exec(memberName(agent))?.[0] ?? 0);
  const due = (await kubeadmCertificates(agent)).some(
    ([, { ca, validTo }]) => !ca && Date.parse(validTo) - now.getTime() < days * DAY_MS,
  );
  if (!due && !agent.files.exists(RENEWING)) return false;

  await agent.files.write(RENEWING, '');
  await signAllAgain(agent);
  await writeAgentKubeconfig(agent);
  await renewKubeletServing(agent);
  // A boot starts it later, once the volume is mounted.
  if (agent.files.exists(paths.booted)) await startKubelet(agent);
  for (const pod of READ_AT_START) await agent.host.restartStaticPod(pod);
  await agent.files.remove(RENEWING);
  agent.log('Renewed the certificates.');
  return true;
}

/** Signs the member's certificates again if a rotation has given it other CAs. No component restarts yet. */
export async function followCas(agent: AgentContext): Promise<void> {
  const { files } = agent;
  const cas = await Promise.all(
    Object.values(KUBEADM_CAS).map(async (name) => new X509Certificate(await files.text(`${name}.crt`))),
  );
  const isStale = ([, leaf]: Named): boolean => !leaf.ca && !cas.some(({ publicKey }) => leaf.verify(publicKey));
  if ((await kubeadmCertificates(agent)).some(isStale)) await signAllAgain(agent);
  if (files.exists(paths.agentKubeconfig)) await writeAgentKubeconfig(agent);
}

/** Makes the certificates and kubeconfigs that are missing. */
export async function prepareCredentials(agent: AgentContext): Promise<void> {
  await followCas(agent);
  // A machine that was stopped for long has certificates that kubeadm would refuse.
  if (agent.files.exists(paths.agentKubeconfig)) await renewCertificates(agent);
  await initPhase(agent, ['certs', 'all']);
  await agent.files.remove(paths.kubeletKubeconfig);
  await initPhase(agent, ['kubeconfig', 'all']);
  await handToKubelet(agent);
  await writeAgentKubeconfig(agent);
}

/** The kubelet takes these when it next starts. */
export async function renewKubeletCredentials(agent: AgentContext): Promise<void> {
  await agent.files.remove(paths.kubeletKubeconfig);
  await initPhase(agent, ['kubeconfig', 'kubelet']);
  await handToKubelet(agent);
}

/**
 * Given kubeadm's kubeconfig only to bootstrap with, the kubelet writes one that follows the certificates it renews. It gets
 * the first of those too, or it would be anonymous until a controller manager has signed its request, and could not register.
 */
async function handToKubelet(agent: AgentContext): Promise<void> {
  const { files } = agent;
  const { user } = parse(await files.text(paths.kubeletKubeconfig)).users[0];
  await writeBootstrapKubeconfig(agent, user);
  await files.remove(paths.kubeletKubeconfig);
  const pair = ['certificate', 'key'].map((part) => Buffer.from(user[`client-${part}-data`], 'base64'));
  await placeClientCertificate(agent, Buffer.concat(pair));
  await renewKubeletServing(agent);
}

async function renewKubeletServing(agent: AgentContext): Promise<void> {
  const { instanceId, address } = agent.identity;
  const { newServerCertificate, NODE_SECONDS } = await import('../../pki/certificates');
  const { certificate, key } = await newServerCertificate(await readSigner(agent), [instanceId, address], NODE_SECONDS);
  await agent.files.write(paths.kubeletServing, certificate + key);
}

/** It trusts all the cluster's CAs, since the API server takes a new certificate a moment after the agent does. */
async function writeAgentKubeconfig({ files, identity }: AgentContext): Promise<void> {
  const cas = Buffer.from(await files.text(keyFiles.trustedCas)).toString('base64');
  const kubeconfig = (await files.text(`${paths.kubernetes}/super-admin.conf`))
    .replace(ENDPOINT_URL, `https://${identity.address}:${API_PORT}`)
    .replace(/(?<=certificate-authority-data: )\S+/, cas);
  await files.write(paths.agentKubeconfig, kubeconfig);
}
