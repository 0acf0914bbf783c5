// Which sets of makers' files the bucket holds, and for whom. A cluster claims a set before it writes there.
import { CLAIMS_PREFIX, STAGED_PREFIX } from '../../protocol/layout';
import type { Bucket } from './bucket';

export interface Claim {
  key: string;
  set: string;
  clusterId: string;
}

export async function stagedFiles(bucket: Bucket): Promise<string[]> {
  return (await bucket.list(STAGED_PREFIX)).map(({ key }) => key);
}

export async function readClaims(bucket: Bucket): Promise<Claim[]> {
  return (await bucket.list(CLAIMS_PREFIX)).map(({ key }) => {
    const [, set = '', clusterId = ''] = key.split('/');
    return { key, set, clusterId };
  });
}

const beyond = (files: string[], claims: Claim[]): string[] =>
  files.filter((key) => !claims.some(({ set }) => key.startsWith(`${STAGED_PREFIX}${set}/`)));

/** The files of sets that no cluster claims. The claims are read once more after the files, and so are no older than any. */
export async function unclaimedFiles(bucket: Bucket, claims: Claim[]): Promise<string[]> {
  const files = beyond(await stagedFiles(bucket), claims);
  return files.length > 0 ? beyond(files, await readClaims(bucket)) : [];
}
