// Kubify's terraform.tfvars: one zone, with machines behind a NAT gateway.
import { formatCidr, isCidr, parseCidr, sizeOfPrefix } from '../spec/values/cidr';
import { catalogueAddon, distinctAddons, NOT_IN_CATALOGUE } from './shared/addons';
import { clusterName, otherCloud, regionOf, versionOf } from './shared/cluster';
import type { AddonDraft, ApiDraft, Draft, NetworkDraft, SpecDraft } from './shared/conversion';
import type { Field, Reasons } from './shared/field';
import { imageOf, memberCount, NO_SSH, type Role, typesOf } from './shared/machines';
import { innerRange, rangeOf } from './shared/network';

import { rootVolumeSize } from './shared/root-volume';

const SECRET = 'a secret is never copied: Slipway uses your AWS credentials and its own roles';
const UPDATES = 'Slipway replaces machines when the spec changes, or with `slipway roll`';
const ADDRESSES = 'machines are in a private subnet, with no public address';

const REASONS: Reasons = {
  'aws_access_key aws_secret_key dns.access_key dns.secret_key etcd_backup.access_key etcd_backup.secret_key': SECRET,
  'dashboard_creds dashboard_user dashboard_password': ['a password is never copied: users sign in with IAM', 'access'],
  'ca_cert_pem ca_key_pem': ['Slipway makes new certificate authorities for each cluster', 'encryption'],
  'root_certs_file host_ssl_certs_dir': ["add certificates with a group's files and userData", 'encryption'],
  pull_secret_file: 'a secret is never copied: make an image pull secret in the cluster',
  'aws_kube2iam_roles aws_kube2iam_version': [
    'there is no kube2iam: give pods managed policies in spec.iam.serviceAccounts',
    'access',
  ],
  'bastion use_bastion bastion_image_name bastion_user bastion_flavor_name': [
    `there is no bastion: ${NO_SSH}`,
    'access',
  ],
  'assign_worker_fips assign_master_fips master.assign_fips worker.assign_fips': [ADDRESSES, 'access'],
  'oidc_issuer_subdomain oidc_client_id oidc_username_claim oidc_groups_claim': [
    'there is no issuer in the cluster: name one in spec.api.oidc',
    'access',
  ],
  'oidc_ca_file oidc_use_cluster_ca': ["the issuer's certificate must be publicly trusted", 'access'],
  'generation master_generation worker_generation master.generation worker.generation update_kubelet': UPDATES,
  'node_update_mode master_update_mode worker_update_mode master.update_mode worker.update_mode': UPDATES,
  'recover_cluster recover_redeploy keep_recovery_version etcd_backup_file': 'restore a backup with `slipway restore`',
  'selfhosted_etcd setup_etcd bootkube omit_bootkube provision_bootkube provision_helper':
    'kubeadm sets up the cluster, with etcd in static pods',
  'use_lbaas omit_lbaas cluster-lb api_ports nginx_ports':
    'the API has a network load balancer, and nothing else has one',
  'additional_domains additional_api_domains configure_additional_dns': 'the API gets one name',
  dns_nameservers: "machines use the VPC's resolver",
  deploy_tiller: 'Helm no longer has Tiller',
  'cluster_type dns.hosted_zone_domain dns.base_domain base_domain':
    "it is only a part of Kubify's default domain name, which is not used",
};

const CLOUD_PREFIXES = { os_: 'openstack', az_: 'azure', azure_: 'azure', gcp_: 'gcp', vsphere_: 'vsphere' };

function refuseOtherClouds(root: Field): void {
  if (root.at('aws_region').given) return;
  for (const key of Object.keys(root.value ?? {})) {
    const cloud = Object.entries(CLOUD_PREFIXES).find(([prefix]) => key.startsWith(prefix))?.[1];
    if (cloud) throw otherCloud(root.child(key), cloud);
  }
}

/** Most settings can be in a map, as in `master.count`, or a variable of their own, as in `master_count`. */
function firstGiven(root: Field, path: string, ...others: string[]): Field {
  return [path, ...others].map((each) => root.at(each)).find(({ given }) => given) ?? root.at(path);
}

function readNetwork(root: Field, region: string | undefined): NetworkDraft {
  const { conversion } = root;
  const letter = root.at('aws_availability_zone').required().text()?.slice(-1);
  const zone = `${region}${letter}`;
  const cidr = rangeOf(root.at('aws_vpc_cidr')) ?? conversion.byDefault('cidr', '10.250.0.0/16');
  // Kubify gives the first quarter to the public subnet, and the upper half to the machines.
  const part = (bits: number, index: number): string | undefined => {
    const whole = isCidr(cidr) ? parseCidr(cidr) : undefined;
    return whole && formatCidr(whole.first + index * sizeOfPrefix(whole.prefix + bits), whole.prefix + bits);
  };
  const inner = (
    key: string,
    kind: 'podCidr' | 'serviceCidr',
    usual: string,
    others: (string | undefined)[],
  ): string | undefined =>
    innerRange(root.at(key), kind, others, rangeOf(root.at(key)) ?? conversion.byDefault(kind, usual));
  const podCidr = inner('pod_cidr', 'podCidr', '10.241.128.0/17', [cidr]);
  return {
    cidr,
    zones: [zone],
    subnets: [
      { zone, type: 'public', cidr: rangeOf(root.at('aws_public_subnet_cidr')) ?? part(2, 0) },
      { zone, type: 'private', cidr: rangeOf(root.at('subnet_cidr')) ?? part(1, 1) },
    ],
    podCidr,
    serviceCidr: inner('service_cidr', 'serviceCidr', '10.241.0.0/17', [cidr, podCidr]),
  };
}

function domainOf(root: Field, name: string | undefined): string | undefined {
  const whole = firstGiven(root, 'dns.domain_name', 'domain_name').text();
  const base = whole ? undefined : firstGiven(root, 'dns.base_domain', 'base_domain').text();
  if (whole || base) return whole ?? `${name}.${base}`;
  const zone = root.at('dns.hosted_zone_domain').text();
  return zone && `${name}.${root.at('cluster_type').required().text()}.aws.${zone}`;
}

function readDns(root: Field, name: string | undefined): SpecDraft['dns'] {
  const dns = root.at('dns');
  const domain = domainOf(root, name)?.toLowerCase().replace(/\.$/, '');
  const record = domain && `api.${domain}`;
  const type = dns.at('dns_type');
  if ((type.text() ?? 'route53') !== 'route53') {
    type.change(record ? 'Slipway says which record to make there' : "the API goes by its load balancer's name");
    return record ? { provider: 'external', name: record } : undefined;
  }
  const zone = dns.at('hosted_zone_id').text();
  if (zone && !record) dns.change(`no domain is given, so the API's name is api.${name} in the hosted zone`);
  return zone || record ? { provider: 'route53', zone, name: record } : undefined;
}

function readApi(root: Field): ApiDraft {
  const setting = (key: string, ours: string, usual: string): string =>
    root.at(key).text() ?? root.conversion.byDefault(ours, usual);
  const issuer = root.at('oidc_issuer_domain').text();
  return {
    oidc: issuer
      ? {
          issuerUrl: `https://${issuer}`,
          clientId: setting('oidc_client_id', 'clientId', 'kube-kubectl'),
          usernameClaim: setting('oidc_username_claim', 'usernameClaim', 'email'),
          groupsClaim: setting('oidc_groups_claim', 'groupsClaim', 'groups'),
        }
      : undefined,
    extraArgs: { 'event-ttl': setting('event_ttl', 'event-ttl', '48h0m0s') },
  };
}

function readPool(
  root: Field,
  key: string,
  role: Role,
): { count: Field; type: string; image?: string; volumeSize: number } {
  const setting = (name: string, ...more: string[]): Field =>
    firstGiven(root, `${key}.${name}`, `${key}_${name}`, ...more);
  const flavor = setting('flavor_name', 'flavor_name');
  if (!flavor.given) flavor.change("is not given, so it is m5.large, the successor of Kubify's default");
  return {
    count: setting('count'),
    type: typesOf([flavor], role)[0] ?? 'm5.large',
    image: imageOf(setting('image_name')),
    volumeSize: rootVolumeSize(setting('root_volume_size'), 50),
  };
}

function readAddons(addons: Field): AddonDraft[] {
  if (!addons.given) addons.change("is not given, and Kubify's default add-ons are not installed");
  const found = addons.entries().flatMap((addon) => {
    const ours = catalogueAddon(addon.key === 'heapster' ? 'metrics-server' : addon.key);
    if (!ours) return addon.drop(NOT_IN_CATALOGUE, addon.key === 'dex' ? 'access' : undefined) ?? [];
    if (addon.key === 'heapster') addon.change('becomes metrics-server, its successor');
    addon.dropRest("the catalogue's add-on runs with Slipway's settings");
    return ours;
  });
  return distinctAddons(found);
}

export function readKubify(root: Field): Draft {
  refuseOtherClouds(root);
  const name = clusterName(root.at('cluster_name'));
  const region = regionOf(root.at('aws_region').required());
  const { count, type, ...members } = readPool(root, 'master', 'control-plane');
  const { count: workers, type: workerType, ...worker } = readPool(root, 'worker', 'worker');
  const size = workers.count() ?? root.conversion.byDefault('min', 1);
  const spec: SpecDraft = {
    region,
    kubernetesVersion: versionOf(firstGiven(root, 'versions.kubernetes_version', 'kubernetes_version')),
    network: readNetwork(root, region),
    api: readApi(root),
    dns: readDns(root, name),
    controlPlane: {
      count: memberCount(count, count.count() ?? 1),
      instanceType: type,
      etcdVolume: { size: firstGiven(root, 'master.volume_size', 'master_volume_size').count() },
      ...members,
    },
    workers: [{ name: 'worker', instanceTypes: [workerType], min: size, max: size, ...worker }],
    addons: readAddons(root.at('addons')),
  };
  root.dropEach(REASONS);
  root.at('versions').dropRest('the versions of the components follow from that of Kubernetes');
  const backup = root.at('etcd_backup');
  if (backup.at('storage_type').given && backup.at('storage_type').text() !== 's3')
    backup.at('storage_type').change("backups go to the stack's bucket");
  backup.dropRest("backups go to the stack's bucket; spec.backup.copyTo keeps a copy elsewhere");
  return { name, spec };
}
