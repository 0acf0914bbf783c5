import { X509Certificate } from 'node:crypto';
import { readdir, symlink } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { parse } from 'yaml';
import { API_PORT } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { initPhase } from '../kubernetes/control-plane-files';
import { ENDPOINT_URL } from '../kubernetes/endpoint';
import { apiServerFiles } from '../kubernetes/kubeadm-config';

const DAY_MS = 86_400_000;
const RENEW_DAYS = 90;
const KUBECONFIGS = ['admin.conf', 'super-admin.conf', 'controller-manager.conf', 'scheduler.conf'];
/** etcd is not among them: it reads its certificates afresh for each connection. */
const READ_AT_START = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const RENEWING = `${paths.state}/renewing`;
const FIRST_KUBELET_CERTIFICATE = `${dirname(paths.kubeletCertificate)}/kubelet-client-kubeadm.pem`;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

type Named = [name: string, certificate: X509Certificate];

async function kubeadmCertificates({ files }: AgentContext): Promise<Named[]> {
  const found: Named[] = [];
  for (const name of (await readdir(files.path(paths.pki), { recursive: true })).sort()) {
    if (name.endsWith('.crt')) found.push([name, new X509Certificate(await files.text(`${paths.pki}/${name}`))]);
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
  const others = { 'user-ca.crt': apiServerFiles.clientAuthorities, 'kubelet-client': paths.kubeletCertificate };
  for (const [name, path] of Object.entries(others)) {
    const pem = (await agent.files.textIfAny(path))?.match(CERTIFICATE)?.at(-1);
    if (pem) found.push([name, new X509Certificate(pem)]);
  }
  return found.map(([name, { validTo }]) => ({ name, expiresAt: new Date(validTo).toISOString() }));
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
  await agent.kubeadm(['certs', 'renew', 'all', `--config=${paths.kubeadmConfig}`]);
  await writeAgentKubeconfig(agent);
  for (const pod of READ_AT_START) await agent.host.restartStaticPod(pod);
  await agent.files.remove(RENEWING);
  agent.log('Renewed the certificates.');
  return true;
}

/** Makes the certificates and kubeconfigs that are missing. */
export async function prepareCredentials(agent: AgentContext): Promise<void> {
  const { files } = agent;
  // A machine that was stopped for long has certificates that kubeadm would refuse.
  if (files.exists(paths.agentKubeconfig)) await renewCertificates(agent);
  await initPhase(agent, ['certs', 'all']);
  await files.remove(paths.kubeletKubeconfig);
  await initPhase(agent, ['kubeconfig', 'all']);
  // Given this only to bootstrap with, the kubelet writes a kubeconfig that follows the certificates it renews.
  await files.move(paths.kubeletKubeconfig, paths.kubeletBootstrap);
  await giveKubeletItsCertificate(agent);
  await writeAgentKubeconfig(agent);
}

/** Otherwise it is anonymous until a controller manager has signed its request, and cannot register. */
async function giveKubeletItsCertificate({ files }: AgentContext): Promise<void> {
  const { users } = parse(await files.text(paths.kubeletBootstrap));
  const pair = ['certificate', 'key'].map((part) => Buffer.from(users[0].user[`client-${part}-data`], 'base64'));
  await files.write(FIRST_KUBELET_CERTIFICATE, Buffer.concat(pair));
  // The kubelet refuses to renew over anything but a link.
  await files.remove(paths.kubeletCertificate);
  await symlink(basename(FIRST_KUBELET_CERTIFICATE), files.path(paths.kubeletCertificate));
}

async function writeAgentKubeconfig({ files, identity }: AgentContext): Promise<void> {
  const superAdmin = await files.text(`${paths.kubernetes}/super-admin.conf`);
  await files.write(paths.agentKubeconfig, superAdmin.replace(ENDPOINT_URL, `https://${identity.address}:${API_PORT}`));
}
