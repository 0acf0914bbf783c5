import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Body, Credential } from '../../client';
import { messageOf } from '../../failure';
import { sha256 } from '../../sha256';
import { BadInput } from '../errors';
import { writePrivately } from '../files';
import type { Session } from '../session';

export type Role = NonNullable<Body<'createCredential'>['role']>;
export const ROLES: Role[] = ['admin', 'edit', 'view'];

export interface KeyAndCertificate extends Credential {
  key: string;
}

const RENEW_BEFORE_MS = 2 * 60_000;
const IDENTITY_VARIABLES = [
  'SLIPWAY_LOCAL_CALLER',
  'AWS_ACCESS_KEY_ID',
  'AWS_PROFILE',
  'AWS_ROLE_ARN',
  'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
  'AWS_CONTAINER_CREDENTIALS_FULL_URI',
];

/** The key is made here and never sent. */
export async function newCertificate(session: Session, name: string, role?: Role): Promise<KeyAndCertificate> {
  const { publicKey, privateKey } = generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const client = await session.client();
  const signed = await client.call('createCredential', { params: { name }, body: { publicKey, role } });
  return { certificate: signed.certificate, expiresAt: signed.expiresAt, key: privateKey };
}

const cacheOf = async (session: Session): Promise<string> => join(await session.home(), 'credentials');

async function cachePath(session: Session, clusterId: string, role?: Role): Promise<string> {
  const caller = sha256(JSON.stringify([session.target, role, callerSources()]));
  return join(await cacheOf(session), `${sha256(clusterId)}-${caller}.json`);
}

/** After a rotation of the user CA, a cached certificate is refused long before it expires. */
export async function forgetCertificates(session: Session, clusterId: string): Promise<void> {
  const folder = await cacheOf(session);
  const names = existsSync(folder) ? await readdir(folder) : [];
  for (const name of names.filter((each) => each.startsWith(sha256(clusterId))))
    await rm(join(folder, name), { force: true });
}

/** With the cluster's id given, a certificate that is still good costs no request. */
export async function cachedCertificate(
  session: Session,
  name: string,
  { role, clusterId }: { role?: Role; clusterId?: string },
): Promise<KeyAndCertificate> {
  const currentId = async (): Promise<string> => (await (await session.client()).get(name)).id;
  const id = clusterId ?? (await currentId());
  const path = await cachePath(session, id, role);
  const cached = readCached(path);
  if (cached) return cached;

  if (clusterId && clusterId !== (await currentId())) {
    const message = `This kubeconfig is for an earlier cluster named ${name}.`;
    throw new BadInput('StaleKubeconfig', message, `Run \`${session.commandLine(`kubeconfig ${name}`)}\` again.`);
  }
  const fresh = await newCertificate(session, name, role);
  try {
    writePrivately(path, JSON.stringify(fresh));
  } catch (error) {
    session.output.say(`Warning: the certificate could not be cached: ${messageOf(error)}`);
  }
  return fresh;
}

/** All that decides who the caller is. Asking STS instead would add a round trip to every kubectl command. */
function callerSources(): (string | undefined)[] {
  const files = [
    process.env.AWS_CONFIG_FILE ?? join(homedir(), '.aws/config'),
    process.env.AWS_SHARED_CREDENTIALS_FILE ?? join(homedir(), '.aws/credentials'),
  ];
  return [
    ...IDENTITY_VARIABLES.map((variable) => process.env[variable]),
    ...files.map((file) => (existsSync(file) ? readFileSync(file, 'utf8') : undefined)),
  ];
}

function readCached(path: string): KeyAndCertificate | undefined {
  try {
    const cached = JSON.parse(readFileSync(path, 'utf8')) as KeyAndCertificate;
    const usable = cached.key && cached.certificate && Date.parse(cached.expiresAt) - Date.now() > RENEW_BEFORE_MS;
    return usable ? cached : undefined;
  } catch {
    // Missing or damaged: a new one takes its place.
    return undefined;
  }
}
