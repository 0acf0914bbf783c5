import { randomInt } from 'node:crypto';
import { sha256 } from '../sha256';

export const CLUSTER_ID_LENGTH = 24;
const SUFFIX_LENGTH = 8;
const SUFFIX_ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
const HASH_LENGTH = 6;
const STEM_LENGTH = CLUSTER_ID_LENGTH - SUFFIX_LENGTH - 1;
const STEM_HASH_LENGTH = 4;

function slug(text: string, length: number): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, length)
    .replace(/-$/, '');
}

const hashOf = (text: string, length: number): string => sha256(text).slice(0, length);

/** A name that has to be cut or respelt ends in a hash, so that a pattern for its ids leaves out those of its like. */
function stemOf(name: string): string {
  if (slug(name, STEM_LENGTH) === name) return name;
  return `${slug(name, STEM_LENGTH - STEM_HASH_LENGTH - 1) || 'cluster'}-${hashOf(name, STEM_HASH_LENGTH)}`;
}

function clusterId(name: string, suffix: string): string {
  // AWS refuses load balancer names that start with "internal-", and security group names that start with "sg-".
  return `${stemOf(name)}-${suffix}`.replace(/^(internal|sg)-/, '$1');
}

/** The start of the name and a random suffix, so that a cluster never adopts what an earlier one of its name left. */
export function newClusterId(name: string): string {
  const suffix = Array.from({ length: SUFFIX_LENGTH }, () => SUFFIX_ALPHABET[randomInt(SUFFIX_ALPHABET.length)]);
  return clusterId(name, suffix.join(''));
}

/** An id that is the same for the same name and salt. No cluster that Slipway creates gets one. */
export function derivedClusterId(name: string, salt: string): string {
  return clusterId(name, hashOf(`${salt}/${name}`, SUFFIX_LENGTH));
}

/** An IAM wildcard for any id of that name. */
export function clusterIdPattern(name: string): string {
  return clusterId(name, '?'.repeat(SUFFIX_LENGTH));
}

/**
 * `<clusterId>-<part>`, in letters, digits and hyphens. A name that has to be cut or respelt ends in a hash of the
 * whole, so it is the same on every run and differs between clusters and parts.
 */
export function awsName(clusterId: string, part: string, limit: number): string {
  const whole = `${clusterId}-${part}`;
  if (slug(whole, limit) === whole) return whole;
  return `${slug(whole, limit - HASH_LENGTH - 1)}-${hashOf(whole, HASH_LENGTH)}`;
}
