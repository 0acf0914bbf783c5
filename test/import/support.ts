import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type ImportOptions, importFiles } from '../../lib/import';
import { parseCluster, SpecError } from '../../lib/spec/read/parse';

/** Public cluster files that are kept beside the repository, and not in it. */
const SAMPLES = join(__dirname, '../../../shared/specs');
export const withSamples = existsSync(SAMPLES) ? describe : describe.skip;
export const sample = (path: string) => readFileSync(join(SAMPLES, path), 'utf8');

const textOf = (input) => (typeof input === 'string' ? input : stringify(input));

/** Each input is a file. Every import must give YAML that reads back as the same cluster. */
export async function convert(inputs, options: ImportOptions = {}) {
  const files = [inputs].flat().map((input, index) => ({ name: `file${index}`, content: Buffer.from(textOf(input)) }));
  const imported = await importFiles(files, options);
  expect(parseCluster(imported.yaml).cluster).toEqual(imported.cluster);
  const note = (path: string) => imported.notes.find((each) => each.path === path);
  return { ...imported, spec: imported.cluster.spec, note };
}

export async function refusal(inputs, options: ImportOptions = {}) {
  const error = await convert(inputs, options).then(
    () => new Error('It was imported.'),
    (thrown) => thrown,
  );
  if (!(error instanceof SpecError)) throw error;
  return error.message;
}

const apiVersion = 'kops.k8s.io/v1alpha2';

export const kopsCluster = (spec = {}, name = 'shop.example.com') => ({
  apiVersion,
  kind: 'Cluster',
  metadata: { name },
  spec: {
    cloudProvider: 'aws',
    kubernetesApiAccess: ['0.0.0.0/0'],
    networking: { cilium: {} },
    subnets: [
      { name: 'inner', zone: 'eu-west-1a', type: 'Private', cidr: '172.20.32.0/19' },
      { name: 'outer', zone: 'eu-west-1a', type: 'Utility', cidr: '172.20.0.0/22' },
    ],
    ...spec,
  },
});

export const kopsGroup = (name: string, role: string, spec = {}) => ({
  apiVersion,
  kind: 'InstanceGroup',
  metadata: { name },
  spec: { role, machineType: 'm5.large', subnets: ['inner'], ...spec },
});

export const kops = (cluster = {}, nodes = {}, member = {}) => [
  kopsCluster(cluster),
  kopsGroup('cp', 'ControlPlane', member),
  kopsGroup('nodes', 'Node', nodes),
];

export const eksctl = (rest = {}, metadata = {}) => ({
  apiVersion: 'eksctl.io/v1alpha5',
  kind: 'ClusterConfig',
  metadata: { name: 'shop', region: 'eu-west-1', ...metadata },
  ...rest,
});

export const openshift = (rest = {}, aws = {}) => ({
  apiVersion: 'v1',
  baseDomain: 'example.com',
  metadata: { name: 'shop' },
  platform: { aws: { region: 'eu-west-1', ...aws } },
  ...rest,
});

export const kubify = (rest = '') =>
  `cluster_name = "shop"\naws_region = "eu-west-1"\naws_availability_zone = "b"\n${rest}\n`;
