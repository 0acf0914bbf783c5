// Where a kubelet finds its two certificates. Each file holds its key too.
import { X509Certificate } from 'node:crypto';
import { symlink } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';

const FIRST_CLIENT_CERTIFICATE = `${dirname(paths.kubeletCertificate)}/kubelet-client-first.pem`;

/** The kubelet renews this one itself, and refuses to do so over anything but a link. */
export async function placeClientCertificate({ files }: AgentContext, pem: string | Buffer): Promise<void> {
  await files.write(FIRST_CLIENT_CERTIFICATE, pem);
  await files.remove(paths.kubeletCertificate);
  await symlink(basename(FIRST_CLIENT_CERTIFICATE), files.path(paths.kubeletCertificate));
}

/** None if there is no such file. */
export async function daysLeft({ files }: AgentContext, path: string): Promise<number> {
  const pem = await files.textIfAny(path);
  return pem ? (Date.parse(new X509Certificate(pem).validTo) - Date.now()) / 86_400_000 : 0;
}
