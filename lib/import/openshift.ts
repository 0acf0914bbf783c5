// OpenShift's install-config.yaml. The result is plain Kubernetes on the same network and machines.

import { clusterName, otherCloud, regionOf, tagsOf, zonesOf } from './shared/cluster';
import type { Draft, NetworkDraft, SpecDraft, WorkerDraft } from './shared/conversion';
import type { Field, Reasons } from './shared/field';
import { groupName, memberCount, NO_SSH, type Role, securityGroupsOf, typesOf } from './shared/machines';
import { IPV4_ONLY, innerRange, OPEN_INSIDE, rangeOf, subnetFields } from './shared/network';
import { NO_PROXY_PASSWORD, proxyOf } from './shared/proxy';
import { rootVolumeOf, rootVolumeSize } from './shared/root-volume';

const OPENSHIFT_ONLY = 'this configures OpenShift, and Slipway installs plain Kubernetes';
const OWN_IMAGE = 'machines run Amazon Linux 2023, and not Red Hat CoreOS';

const REASONS: Reasons = {
  pullSecret: "a secret is never copied, and Slipway pulls nothing from Red Hat's registries",
  sshKey: [NO_SSH, 'access'],
  'imageContentSources imageDigestSources': [
    'spec.network.mirror serves downloads, with a layout of its own',
    'egress',
  ],
  'additionalTrustBundle additionalTrustBundlePolicy': [
    'save the certificates in a file beside the spec, and name it in spec.trustedCas',
    'encryption',
  ],
  fips: ['the images and binaries that Slipway installs are not FIPS-validated', 'encryption'],
  credentialsMode: ["Slipway makes the machines' roles; pods get theirs from spec.iam.serviceAccounts", 'access'],
  'capabilities featureSet featureGates cpuPartitioningMode bootstrapInPlace arbiter osImageStream': OPENSHIFT_ONLY,
  'networking.ovnKubernetesConfig': [OPENSHIFT_ONLY, 'encryption'],
  'networking.clusterNetworkMTU': "the network plugin runs with Slipway's settings",
  'metadata.namespace metadata.labels metadata.annotations': "a spec's metadata has only a name",
};

const AWS_REASONS: Reasons = {
  amiID: OWN_IMAGE,
  hostedZoneRole: ["the hosted zone must be in the stack's account", 'access'],
  serviceEndpoints: ["Slipway uses the region's usual endpoints", 'egress'],
  'publicIpv4Pool eipAllocations': ["public addresses come from Amazon's pool", 'egress'],
  'propagateUserTags experimentalPropagateUserTags lbType preserveBootstrapIgnition bestEffortDeleteIgnition':
    OPENSHIFT_ONLY,
  ipFamily: IPV4_ONLY,
};

const POOL_REASONS: Reasons = {
  amiID: OWN_IMAGE,
  iamRole: ['give the instance profile of this role as instanceProfile', 'access'],
  cpuOptions: ["machines have EC2's default CPU options", 'encryption'],
  hostPlacement: 'machines run on shared hosts',
};

type PoolDraft = Omit<WorkerDraft, 'name' | 'min' | 'max'>;

function readPool(pool: Field, defaults: Field, role: Role, hasVpc: boolean): PoolDraft {
  const own = pool.at('platform.aws');
  const setting = (path: string): Field => (own.at(path).isEmpty ? defaults : own).at(path);
  for (const settings of [own, defaults]) {
    const tokens = settings.at('metadataService.authentication');
    if (tokens.choice('Required', 'Optional') === 'Optional') tokens.change('machines require IMDSv2');
    settings.dropEach(POOL_REASONS);
  }
  if (pool.at('hyperthreading').choice('Enabled', 'Disabled') === 'Disabled')
    pool.at('hyperthreading').drop("machines have EC2's default CPU options");
  const isArm = pool.at('architecture').choice('amd64', 'arm64') === 'arm64';
  const types = typesOf([setting('type')], role);
  if (types.length === 0) setting('type').change(`is not given, so it is the installer's default`);
  return {
    instanceTypes: types.length > 0 ? types : [isArm ? 'm6g.xlarge' : 'm6i.xlarge'],
    zones: zonesOf(setting('zones')),
    ...rootVolumeOf(rootVolumeSize(setting('rootVolume.size'), 120), {
      type: setting('rootVolume.type'),
      iops: setting('rootVolume.iops'),
      throughput: setting('rootVolume.throughput'),
    }),
    volumeKmsKeyId: setting('rootVolume.kmsKeyARN').text(),
    instanceProfile: setting('iamProfile').text(),
    securityGroups: securityGroupsOf(setting('additionalSecurityGroupIDs').items(), hasVpc),
  };
}

function readMachines(root: Field, aws: Field, hasVpc: boolean): Pick<SpecDraft, 'controlPlane' | 'workers'> {
  const defaults = aws.at('defaultMachinePlatform');
  const replicas = (pool: Field, key: string): number =>
    pool.at('replicas').count() ?? root.conversion.byDefault(key, 3);
  const members = root.at('controlPlane');
  members.at('name').accept();
  const { instanceTypes, ...shared } = readPool(members, defaults, 'control-plane', hasVpc);
  const count = memberCount(members.at('replicas'), replicas(members, 'count'));

  const compute = root.at('compute');
  const names = new Set<string>();
  const workers = (compute.isEmpty ? [compute.child(0)] : compute.items()).flatMap((pool) => {
    const name = pool.at('name').text() ?? 'worker';
    if (name === 'edge') return pool.drop('Slipway runs no machines in Local or Wavelength Zones') ?? [];
    const size = replicas(pool, 'min');
    if (size === 0)
      pool.at('replicas').change('pods do not run on the control plane here: give the group some machines');
    return {
      name: groupName(pool.at('name'), names, name),
      min: size,
      max: size,
      ...readPool(pool, defaults, 'worker', hasVpc),
    };
  });
  return { controlPlane: { count, instanceType: instanceTypes?.[0], ...shared }, workers };
}

/** The first IPv4 range of the fields. */
function firstRange(fields: Field[]): Field | undefined {
  const [first, ...others] = fields.filter((field) => rangeOf(field));
  for (const field of others) field.drop('a cluster has one range for this');
  return first;
}

function readNetwork(networking: Field, aws: Field): NetworkDraft {
  const { conversion } = networking;
  const listed = aws.at('vpc.subnets').items();
  for (const subnet of listed) subnet.at('roles').drop("a subnet's use follows from its routes", 'access');
  const ids = [...aws.at('subnets').texts(), ...listed.flatMap((subnet) => subnet.at('id').required().text() ?? [])];

  const ranges = [
    networking.at('machineCIDR'),
    ...networking
      .at('machineNetwork')
      .items()
      .map((entry) => entry.at('cidr')),
  ];
  const cidrs = [...new Set(ranges.flatMap((field) => rangeOf(field) ?? []))];
  if (ids.length > 0) for (const field of ranges) field.drop('an existing VPC has its own ranges');
  const [cidr, ...additionalCidrs] = ids.length > 0 ? [] : cidrs;

  const podEntries = [...networking.at('clusterNetwork').items(), ...networking.at('clusterNetworks').items()];
  for (const entry of podEntries) {
    if ((entry.at('hostPrefix').count() ?? 24) !== 24) entry.at('hostPrefix').change('each node gets a /24');
    entry.at('hostSubnetLength').drop('each node gets a /24');
  }
  const pods = firstRange(podEntries.map((entry) => entry.at('cidr')));
  const services = firstRange([networking.at('serviceCIDR'), ...networking.at('serviceNetwork').items()]);
  const podCidr = innerRange(
    pods ?? networking,
    'podCidr',
    cidrs,
    pods ? rangeOf(pods) : conversion.byDefault('podCidr', '10.128.0.0/14'),
  );
  const usualServices = services ? rangeOf(services) : conversion.byDefault('serviceCidr', '172.30.0.0/16');

  const plugin = networking.at(networking.at('type').given ? 'type' : 'networkType');
  const name = plugin.text()?.toLowerCase();
  if (name && name !== 'calico' && name !== 'cilium')
    plugin.change('becomes cilium: Slipway installs Cilium or Calico');
  return {
    cidr,
    additionalCidrs,
    ...subnetFields(
      aws.at(listed.length > 0 ? 'vpc.subnets' : 'subnets'),
      undefined,
      ids.map((id) => ({ id })),
    ),
    podCidr,
    serviceCidr: innerRange(services ?? networking, 'serviceCidr', [...cidrs, podCidr], usualServices),
    cni: name === 'calico' ? 'calico' : undefined,
  };
}

function readPublishing(root: Field, aws: Field, name: string | undefined): Pick<SpecDraft, 'api' | 'dns'> {
  const publish = root.at('publish').choice('External', 'Internal', 'Mixed');
  const strategy = root.at('operatorPublishingStrategy');
  const isInternal =
    (publish === 'Mixed' ? strategy.at('apiserver').choice('External', 'Internal') : publish) === 'Internal';
  strategy.at('ingress').drop('Slipway installs no ingress controller unless spec.addons lists one', 'access');
  const api = { loadBalancer: isInternal ? 'internal' : 'public' } as const;

  const base = root.at('baseDomain').required();
  const zone = base.text()?.toLowerCase().replace(/\.$/, '');
  const record = `api.${name}.${zone}`;
  const hosted = aws.at('hostedZone');
  if (aws.at('userProvisionedDNS').choice('Enabled', 'Disabled') === 'Enabled')
    return { api, dns: { provider: 'external', name: record } };
  if (!isInternal) {
    hosted.drop('the API gets one record, in the public zone');
    return { api, dns: { provider: 'route53', zone, name: record } };
  }
  if (hosted.given) return { api, dns: { provider: 'route53', zone: hosted.text(), private: true, name: record } };
  base.drop(
    "Slipway makes no private zone, so the API goes by its load balancer's name; spec.dns can name a zone of yours",
  );
  return { api };
}

function readProxy(proxy: Field): NetworkDraft['proxy'] {
  if (proxy.isEmpty) return proxy.accept();
  const [secure, plain] = [proxy.at('httpsProxy'), proxy.at('httpProxy')];
  const chosen = secure.given ? secure : plain;
  if (chosen !== plain && plain.given && plain.value !== secure.value)
    plain.drop('one proxy serves both: httpsProxy is used', 'egress');
  else plain.accept();
  // Not read as text, which would drop the whole URL for its password.
  const url = String(chosen.value ?? '')
    .trim()
    .replace(/\/\/.*@/, '//');
  if (String(chosen.value).includes('@')) chosen.drop(NO_PROXY_PASSWORD, 'egress');
  else chosen.accept();
  return proxyOf(proxy, url, proxy.at('noProxy'));
}

export function readOpenShift(root: Field): Draft {
  const platform = root.at('platform').required();
  const other = platform.at('aws').given ? undefined : platform.entries().find(({ key }) => key !== 'aws');
  if (other) throw otherCloud(other, other.key);
  const aws = platform.at('aws');
  for (const key of ['apiVersion', 'kind', 'metadata.creationTimestamp']) root.at(key).accept();

  const name = clusterName(root.at('metadata.name'));
  const region = regionOf(aws.at('region').required());
  const network = readNetwork(root.at('networking'), aws);
  const spec: SpecDraft = {
    region,
    tags: tagsOf(aws.at('userTags')),
    network: { ...network, proxy: readProxy(root.at('proxy')) },
    ...readPublishing(root, aws, name),
    ...readMachines(root, aws, network.subnetIds !== undefined),
  };
  if (spec.api?.loadBalancer === 'internal') root.at('publish').change(OPEN_INSIDE);
  platform.change(
    'OpenShift brings a router, an image registry, a console and monitoring unasked. Add what you need of these under spec.addons',
  );
  root.dropEach(REASONS);
  aws.dropEach(AWS_REASONS);
  return { name, spec };
}
