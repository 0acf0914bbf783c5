// kOps: a Cluster and its InstanceGroups, in any order and in any number of files.
import { SpecError } from '../../spec/problems';
import { clusterName, otherCloud, tagsOf, versionOf } from '../shared/cluster';
import type { Draft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { refuseUnknown } from '../shared/leftovers';
import { NO_SSH } from '../shared/machines';
import { holdsSecret } from '../shared/secrets';
import { documentProblem } from '../shared/sources';
import { readAddons } from './addons';
import { readAccess, readApi, readDns, readIam } from './api';
import { CLUSTER_REASONS } from './dropped';
import { readEtcd } from './etcd';
import { readGroups } from './groups';
import { readNetwork, readSubnets } from './network';

function readMetadata(document: Field, cluster: Field): void {
  const metadata = document.at('metadata');
  // The state store writes these, and they say nothing about the cluster.
  for (const key of ['creationTimestamp', 'generation', 'resourceVersion', 'uid']) metadata.at(key).accept();
  const owner = metadata.at('labels').child('kops.k8s.io/cluster');
  owner.accept();
  if (owner.given && owner.value !== cluster.at('metadata.name').value)
    owner.change('names another cluster, but the group is imported into this one');
  metadata.at('labels').dropRest("a spec's metadata has only a name");
  metadata.dropRest("a spec's metadata has only a name");
}

function sortDocuments(documents: Field[]): { cluster: Field; groups: Field[] } {
  const clusters: Field[] = [];
  const groups: Field[] = [];
  for (const document of documents) {
    const { source, conversion } = document;
    const unusable = (why: string): number => conversion.problems.push(documentProblem(source, why));
    const kind = document.at('kind').text();
    const name = document.at('metadata.name').value;
    if (kind !== 'Cluster') source.label = `${kind}/${name && !holdsSecret(`${name}`) ? name : source.position}`;

    if (kind === 'SSHCredential') document.drop(NO_SSH, 'access');
    else if (kind === 'Keyset' || kind === 'Secret') document.drop('Slipway makes new keys for each cluster');
    else if (!document.at('apiVersion').text()?.endsWith('/v1alpha2'))
      unusable('only v1alpha2 is read, which is what `kops get -o yaml` writes');
    else if (kind === 'Cluster' && clusters.length > 0) unusable('it is a second Cluster; import one at a time');
    else if (kind === 'Cluster') clusters.push(document);
    else if (kind !== 'InstanceGroup') unusable('its kind is neither Cluster nor InstanceGroup');
    else if (groups.some((each) => each.source.label === source.label)) unusable(`${source.label} is given twice`);
    else groups.push(document);
  }
  const [cluster] = clusters;
  if (cluster) return { cluster, groups };
  const missing = { path: '', message: 'there is no Cluster: give its file too (`kops get cluster -o yaml`)' };
  const problems = documents[0]?.conversion.problems ?? [];
  throw new SpecError(problems.length > 0 ? problems : [missing]);
}

/** kOps needs a patch number, so `.0` is how its users name a minor version. Any other patch is a choice. */
function readVersion(field: Field): string | undefined {
  const version = versionOf(field);
  const minor = /^(\d+\.\d+)\.0$/.exec(version ?? '')?.[1];
  if (minor)
    field.change(`${version} becomes ${minor}, which is its newest patch; write "${version}" to keep the first`);
  return minor ?? version;
}

/** kOps has no cluster without subnets. The result would be Slipway's defaults under this name, and nothing of the file. */
function refuseHollow(spec: Field, groups: Field[]): void {
  spec.at('subnets').refuse('is required: kOps has no cluster without subnets');
  refuseUnknown(spec, 'subnets');
  if (groups.length > 0) return;
  const message = 'there is no InstanceGroup: give their file too (`kops get ig -o yaml`)';
  spec.conversion.problems.push({ ...spec.place, path: '', message });
}

export function readKops(documents: Field[]): Draft {
  const { cluster, groups } = sortDocuments(documents);
  const spec = cluster.at('spec').required();
  const provider = spec.at('cloudProvider');
  const cloud = provider.text()?.toLowerCase() ?? 'aws';
  if (cloud !== 'aws') throw otherCloud(provider, cloud);
  for (const document of [cluster, ...groups]) readMetadata(document, cluster);

  const name = clusterName(cluster.at('metadata.name'));
  const kubernetesVersion = readVersion(spec.at('kubernetesVersion'));
  const subnets = readSubnets(spec);
  const etcd = readEtcd(spec);
  const { controlPlane, workers } = readGroups(spec, groups, subnets, etcd.members);
  const dns = readDns(spec, name ?? '');
  const draft: Draft['spec'] = {
    region: cluster.conversion.region,
    kubernetesVersion,
    tags: tagsOf(spec.at('cloudLabels')),
    network: readNetwork(spec, subnets),
    api: readApi(spec, subnets),
    dns,
    controlPlane: { ...controlPlane, etcdVolume: etcd.volume },
    workers,
    access: readAccess(spec),
    iam: readIam(spec.at('iam')),
    backup: etcd.backup,
    addons: readAddons(spec, dns !== undefined),
  };
  spec.dropEach(CLUSTER_REASONS);
  if (spec.given && spec.at('subnets').isEmpty) refuseHollow(spec, groups);
  return { name, spec: draft };
}
