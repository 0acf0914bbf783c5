import { NODE_URL, NODE_VERSION } from './artifacts';
import { companyEnvironment } from './company-network';
import fetchAgent from './fetch-agent.sh';
import { controlPlanePrefix, keys, machinesPrefix, STAGED_PREFIX } from './layout';
import type { MachineRole, MachineSeed } from './machine-config';
import { partitionOf } from './partitions';
import stub from './user-data.sh';

export { NODE_URL, NODE_VERSION };

/** The registries whose images come from a mirror: by the name that images use, the host that serves them. */
export const MIRRORED_REGISTRIES = {
  'registry.k8s.io': 'registry.k8s.io',
  'quay.io': 'quay.io',
  'ghcr.io': 'ghcr.io',
  'public.ecr.aws': 'public.ecr.aws',
  'docker.io': 'registry-1.docker.io',
};

/** A mirror serves `https://HOST/PATH` as `MIRROR/HOST/PATH`. */
export function mirrored(url: string, mirror: string | undefined): string {
  return mirror ? `${mirror.replace(/\/+$/, '')}/${url.replace(/^https:\/\//, '')}` : url;
}

/** Known before the machine's configuration is, by the folder that holds it. */
export function roleOfSeed({ configKey, clusterId }: MachineSeed): MachineRole {
  return configKey.startsWith(controlPlanePrefix(clusterId)) ? 'control-plane' : 'worker';
}

function environment(seed: MachineSeed): string {
  const partition = partitionOf(seed.region);
  const s3 = `s3.${seed.region}.${partition.domain}`;
  const values = {
    AWS_REGION: seed.region,
    PARTITION: partition.name,
    // S3's certificate does not cover a bucket's name that has dots.
    BUCKET_URL: seed.bucket.includes('.') ? `https://${s3}/${seed.bucket}` : `https://${seed.bucket}.${s3}`,
    BUCKET: seed.bucket,
    AGENT_KEY: seed.agentKey,
    AGENT_SHA256: seed.agentSha256,
    MACHINES_PREFIX: machinesPrefix(seed.clusterId),
    METADATA_URL: 'http://169.254.169.254',
    MACHINE_ROLE: roleOfSeed(seed),
    NODE_VERSION,
    NODE_URL: mirrored(NODE_URL, seed.mirror),
    // Whoever names a mirror wants everything to come from there.
    STAGED: seed.mirror ? '' : STAGED_PREFIX,
    ...companyEnvironment(seed),
    ...(seed.trustedCas && { TRUSTED_CAS: seed.trustedCas.join(' '), CAS_PREFIX: keys.trustedCa(seed.clusterId, '') }),
  };
  // One line each, so that no value can end the here-document.
  const quoted = (value: string): string =>
    `'${value.replace(/[\r\n]/g, encodeURIComponent).replaceAll("'", "'\\''")}'`;
  return Object.entries(values)
    .map(([name, value]) => `${name}=${quoted(value)}`)
    .join('\n');
}

/** A machine's user data, before base64. */
export function userData(seed: MachineSeed): string {
  const parts: Record<string, string> = {
    SEED: JSON.stringify(seed, Object.keys(seed).sort()),
    ENVIRONMENT: environment(seed),
    FETCH: fetchAgent.trimEnd(),
  };
  return stub.replace(/^@([A-Z]+)@$/gm, (whole, name: string) => parts[name] ?? whole);
}

/** The seed in a machine's user data, or `undefined` if the user data is not Slipway's. */
export function seedOf(text: string): MachineSeed | undefined {
  const json = /<<'SEED'\n([^\n]+)\nSEED\n/.exec(text)?.[1];
  return json === undefined ? undefined : (JSON.parse(json) as MachineSeed);
}
