// What an InstanceGroup, and the Cluster's settings for its role, say about each machine.
import { tagsOf } from '../shared/cluster';
import type { WorkerDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import {
  encrypted,
  imageOf,
  kubeletArgs,
  labelsOf,
  NO_ROLE_FOR_PODS,
  profileOf,
  type Role,
  securityGroupsOf,
} from '../shared/machines';
import { rootVolumeOf, rootVolumeSize } from '../shared/root-volume';
import { GROUP_REASONS } from './dropped';

export type MachineDraft = Omit<WorkerDraft, 'name' | 'instanceTypes' | 'min' | 'max' | 'spot' | 'rollingUpdate'>;

const ROLE_NAMES: Record<Role, RegExp> = { 'control-plane': /^(?:master|control-?plane)$/i, worker: /^node$/i };

function readFiles(assets: Field[], role: Role): MachineDraft['files'] {
  const files = assets.flatMap((asset) => {
    const roles = asset.at('roles').texts();
    if (roles.length > 0 && !roles.some((each) => ROLE_NAMES[role].test(each))) return [];
    const name = asset.at('name').text();
    const path = asset.at('path').text() ?? `/srv/kubernetes/assets/${name}`;
    const decode = asset.at('isBase64').flag() ? (text: string) => Buffer.from(text, 'base64').toString() : undefined;
    const content = asset.at('content').content(decode);
    const mode = asset.at('mode').text() ?? asset.conversion.byDefault('mode', '0440');
    if (content && /[\0\ufffd]/.test(content)) return asset.drop("it is not text: give it as a file's `source`") ?? [];
    return content === undefined
      ? (asset.drop('it has no content that can be carried') ?? [])
      : [{ path, content, mode }];
  });
  // A group's file replaces the cluster's.
  return [...new Map(files.map((file) => [file.path, file])).values()];
}

function readScripts(parts: Field): string[] {
  return parts.items().flatMap((part) => {
    if (part.at('type').text() !== 'text/x-shellscript') return part.drop('userData takes shell scripts only') ?? [];
    part.at('name').accept();
    return part.at('content').content() ?? [];
  });
}

function readVolumes(group: Field, rootKey: string | undefined): MachineDraft['volumes'] {
  const mounts = group.at('volumeMounts').items();
  const volumes = group
    .at('volumes')
    .items()
    .map((volume) => {
      const device = volume.at('device').required().text();
      const mount = mounts.find((each) => each.at('device').text() === device);
      const mountPath = mount?.at('path').text() ?? `/mnt/${device?.split('/').at(-1)}`;
      if (!mount) volume.at('device').change(`is formatted and mounted at ${mountPath}: every volume is`);
      mount?.dropRest('Slipway chooses the file system and its options');
      encrypted(volume.at('encrypted'));
      if (volume.at('key').given && volume.at('key').text() !== rootKey)
        volume.at('key').drop("a group's volumes share one key", 'encryption');
      if (volume.at('deleteOnTermination').flag() === false)
        volume.at('deleteOnTermination').drop('a volume ends with its machine');
      const given = volume.at('type').choice('gp3', 'gp2', 'io1', 'io2', 'st1', 'sc1', 'standard');
      const type = given === 'standard' ? volume.at('type').change('becomes gp3') : given;
      const iops = type?.startsWith('io') ? (volume.at('iops').count() ?? 100) : undefined;
      const speed = (key: string): number | undefined =>
        (type ?? 'gp3') === 'gp3' ? volume.at(key).count() : undefined;
      const size = volume.at('size').required().count() ?? 0;
      return { size, mountPath, type, iops: iops ?? speed('iops'), throughput: speed('throughput') };
    });
  for (const mount of mounts.filter((each) => !each.children.has('path')))
    mount.drop('only volumes of the group are mounted: mount other devices in userData');
  return volumes;
}

function readKubelet(kubelet: Field): Record<string, string> {
  const agreeing = { anonymousAuth: 'false', authorizationMode: 'webhook', authenticationTokenWebhook: 'true' };
  for (const [key, usual] of Object.entries(agreeing))
    if (String(kubelet.at(key).value).toLowerCase() === usual) kubelet.at(key).accept();
  return kubeletArgs(kubelet);
}

/** Read once for all the groups of a role. */
export function readRoleSettings(spec: Field): Record<Role, { kubelet: Record<string, string>; policies: Field[] }> {
  const kubelet = readKubelet(spec.at('kubelet'));
  const policies = spec.at('externalPolicies');
  if (!policies.isEmpty) policies.change(`is attached to the machines, but ${NO_ROLE_FOR_PODS}`);
  policies.at('bastion').drop('there is no bastion');
  const of = (role: Role): Field[] => policies.entries().filter(({ key }) => ROLE_NAMES[role].test(key));
  return {
    'control-plane': {
      kubelet: { ...kubelet, ...readKubelet(spec.at('masterKubelet')) },
      policies: of('control-plane'),
    },
    worker: { kubelet, policies: of('worker') },
  };
}

export type RoleSettings = ReturnType<typeof readRoleSettings>[Role];

export function readMachines(spec: Field, group: Field, role: Role, settings: RoleSettings): MachineDraft {
  const { conversion } = spec;
  const override = group.at('securityGroupOverride');
  if (/^sg-[0-9a-z]+$/.test(String(override.value)))
    override.change("is used beside Slipway's own group, and not instead of it");
  encrypted(group.at('rootVolumeEncryption'));
  const metadata = group.at('instanceMetadata');
  if (metadata.at('httpTokens').text() === 'optional') metadata.at('httpTokens').change('machines require IMDSv2');
  const hops = metadata.at('httpPutResponseHopLimit');
  if ((hops.count() ?? 1) !== 1) hops.change(`becomes 1: ${NO_ROLE_FOR_PODS}`);

  const instanceProfile = profileOf(group.at('iam.profile'));
  if (instanceProfile)
    for (const list of settings.policies) list.drop('Slipway does not change an existing instance profile', 'access');
  const keys = [
    group.at('rootVolumeEncryptionKey'),
    ...group
      .at('volumes')
      .items()
      .map((volume) => volume.at('key')),
  ];
  const volumeKmsKeyId = keys.find(({ given }) => given)?.text();
  const machines: MachineDraft = {
    image: group.at('image').given ? imageOf(group.at('image')) : conversion.byDefault('image', 'ubuntu-24.04'),
    ...rootVolumeOf(rootVolumeSize(group.at('rootVolumeSize'), role === 'worker' ? 128 : 64), {
      type: group.at('rootVolumeType'),
      iops: group.at('rootVolumeIops'),
      throughput: group.at('rootVolumeThroughput'),
    }),
    volumeKmsKeyId,
    volumes: readVolumes(group, volumeKmsKeyId),
    instanceProfile,
    policyArns: instanceProfile ? [] : settings.policies.flatMap((list) => list.texts()),
    securityGroups: securityGroupsOf(
      [override, ...group.at('additionalSecurityGroups').items()],
      spec.at('networkID').given,
    ),
    tags: tagsOf(group.at('cloudLabels'), spec.at('cloudLabels')),
    labels: labelsOf(group.at('nodeLabels'), role),
    taints: group.at('taints').texts(),
    files: readFiles([...spec.at('fileAssets').items(), ...group.at('fileAssets').items()], role),
    userData: readScripts(group.at('additionalUserData')),
    kubelet: { extraArgs: { ...settings.kubelet, ...readKubelet(group.at('kubelet')) } },
  };
  group.dropEach(GROUP_REASONS);
  return machines;
}
