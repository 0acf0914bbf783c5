// Names, regions, versions and tags, which every format has.
import { tagProblem } from '../../spec/checks/tags';
import type { SpecError } from '../../spec/problems';
import { LIMITS } from '../../spec/values/limits';
import { compareVersions, OLDEST_VERSION } from '../../spec/versions';
import type { Field } from './field';
import { holdsSecret, isSecretName } from './secrets';

const CLOUDS: Record<string, string> = {
  alibabacloud: 'Alibaba Cloud',
  alicloud: 'Alibaba Cloud',
  azure: 'Azure',
  baremetal: 'bare metal',
  digitalocean: 'DigitalOcean',
  gce: 'Google Cloud',
  gcp: 'Google Cloud',
  hetzner: 'Hetzner',
  ibmcloud: 'IBM Cloud',
  none: 'machines that you provide',
  nutanix: 'Nutanix',
  openstack: 'OpenStack',
  ovirt: 'oVirt',
  powervs: 'IBM Power Virtual Server',
  scaleway: 'Scaleway',
  vsphere: 'vSphere',
};

export function otherCloud(field: Field, cloud: string): SpecError {
  const name = Object.hasOwn(CLOUDS, cloud) ? `${CLOUDS[cloud]} (${cloud})` : cloud;
  return field.error(`this cluster is for ${name}, and Slipway makes clusters only on AWS`);
}

/** Lower case and without accents, with a hyphen for each run of other characters. */
export function slug(text: string, allowed: RegExp = /[^a-z0-9-]+/g): string {
  return text
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(allowed, '-')
    .replace(/^[.-]+|[.-]+$/g, '');
}

export function clusterName(field: Field): string | undefined {
  const given = field.required().text();
  const name = given && (slug(given, /[^a-z0-9.-]+/g) || given);
  if (name !== given) field.change(`becomes ${name}: a cluster's name is DNS-style`);
  return name;
}

/** Gives `wanted`, or the first of `wanted-2`, `wanted-3`… that is free. */
export function claim(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted}-${number}`;
  taken.add(name);
  return name;
}

/** Records where the cluster is, and gives the region that it will be in. */
export function regionOf(field: Field, source: string | undefined = field.text()): string | undefined {
  const { conversion } = field;
  conversion.sourceRegion = source || undefined;
  if (conversion.moves) {
    field.change(
      `moves from ${source} to ${conversion.region}, zone for zone by letter. Ids of existing VPCs, subnets, security groups and keys stay as they are: replace any that are not in ${conversion.region}`,
    );
  }
  return conversion.region;
}

export function zonesOf(field: Field): string[] {
  return [...new Set(field.texts().map((zone) => field.conversion.zone(zone)))];
}

export function versionOf(field: Field): string | undefined {
  if (typeof field.value === 'number' && !field.source.spellingOf(field.path))
    return field.refuse('put the version in quotes: as a number, 1.30 cannot be told from 1.3');
  const text = field.text();
  if (text === undefined) return undefined;
  if (/^(?:latest|auto|default)$/.test(text)) return field.change("becomes the stack's default version");
  // kOps also takes the URL of a release.
  const [, version, suffix] = /(?:^v?|\/v)(\d+\.\d+(?:\.\d+)?)([-+_][\w.+-]*)?\/?$/.exec(text) ?? [];
  if (!version) return field.refuse('must be a Kubernetes version such as "1.34" or "1.34.3"');
  if (compareVersions(version, OLDEST_VERSION) < 0) {
    field.change(`${version} is no longer accepted, and is raised to ${OLDEST_VERSION}`);
    return OLDEST_VERSION;
  }
  if (suffix || text.includes('/')) field.change(`becomes the official release ${version}`);
  return version;
}

/** A map of text, without the entries that `problemOf` objects to, and without secrets. */
export function textMap(
  field: Field,
  problemOf: (key: string, value: string) => string | undefined,
): Record<string, string> {
  const kept = new Map<string, string>();
  for (const entry of field.entries()) {
    const isSecret = holdsSecret(entry.key) || (isSecretName(entry.key) && !/^(?:true|false|)$/.test(`${entry.value}`));
    const value = isSecret
      ? entry.drop('it seems to be a secret')
      : entry.given
        ? entry.text()
        : (entry.accept() ?? '');
    if (value === undefined) continue;
    const problem = problemOf(entry.key, value);
    if (problem) entry.drop(problem);
    else kept.set(entry.key, value);
  }
  return Object.fromEntries(kept);
}

/** A group's tags share their limit with the cluster's. */
export function tagsOf(field: Field, ofCluster?: Field): Record<string, string> {
  let count = Object.keys(ofCluster?.value ?? {}).length;
  return textMap(
    field,
    (key, value) =>
      tagProblem(key, value) ?? (++count > LIMITS.tags ? `a spec has at most ${LIMITS.tags} tags` : undefined),
  );
}
