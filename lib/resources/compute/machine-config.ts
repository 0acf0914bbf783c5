import { isUtf8 } from 'node:buffer';
import { agentCan } from '../../protocol/agent-features';
import { clusterPrefix, keys } from '../../protocol/layout';
import type { MachineConfig } from '../../protocol/machine-config';
import { sha256 } from '../../sha256';
import { type MachineGroup, machineGroups } from '../../spec/groups';
import type { ResourceState } from '../../store/table/records';
import { canonicalJson } from '../identity/documents';
import { existing, type SeenObjects } from '../identity/objects';
import { schemesOf } from '../shared/endpoints';
import { storedIds } from '../shared/keys';
import { type Blueprint, type Desired, done, pending, type ReadContext, type Resource } from '../shared/resource';
import { companyNetworkOf } from './company-network';
import { COMPONENT_SETTINGS, settingValuesOf } from './component-settings';
import { memberNeeds, memberOf, placed, versionOfGroup } from './placement';
import { readUpload, storedForMachines } from './uploads';
import { type WithRefs, withValues } from './with-refs';

const KIND = 'machine-config';

type StoredConfig = Record<'id' | 'sha256' | 'fingerprint', string>;

/** `/dev/sdf` is the etcd volume's. */
export function extraDevice(index: number): string {
  return `/dev/sd${String.fromCharCode('g'.charCodeAt(0) + index)}`;
}

/** An agent that cannot change the API server's settings in place finds them here, so a change replaces its machine. */
function controlPlaneOf(cluster: Blueprint, group: MachineGroup): WithRefs<MachineConfig>['controlPlane'] {
  const fixed = { member: memberOf(cluster, group), issuerUrl: cluster.resolved.issuerUrl };
  if (agentCan(cluster, 'reconfigure')) return fixed;
  const { certSans, oidc, apiServerArgs, auditPolicy } = settingValuesOf(cluster);
  return { ...fixed, certSans, oidc, extraArgs: apiServerArgs, auditPolicy };
}

/** Holds nothing of sizes, other members or backups: a change of it replaces the group's machines. */
function configOf(cluster: Blueprint, group: MachineGroup): WithRefs<MachineConfig> {
  const { spec, resolved, stack } = cluster;
  return {
    formatVersion: 1,
    cluster: {
      id: cluster.id,
      name: cluster.name,
      partition: stack.partition,
      accountId: stack.accountId,
      region: stack.region,
      kubernetesVersion: versionOfGroup(resolved, group.name),
      podCidr: spec.network.podCidr,
      serviceCidr: spec.network.serviceCidr,
      cni: spec.network.cni,
      mirror: spec.network.mirror,
      ecrPull: spec.iam.ecrPull,
      registries: companyNetworkOf(cluster).registries,
    },
    role: group.role,
    group: group.name,
    labels: group.labels,
    taints: group.taints,
    kubeletExtraArgs: group.kubelet.extraArgs,
    files: group.files,
    userData: group.userData,
    volumes: group.volumes.map((volume, index) => ({ ...volume, device: extraDevice(index) })),
    rotation: group.role === 'worker' ? cluster.workersRotation : undefined,
    controlPlane: group.role === 'worker' ? undefined : controlPlaneOf(cluster, group),
  };
}

async function withUploads(context: ReadContext, config: MachineConfig): Promise<MachineConfig> {
  const files: MachineConfig['files'] = [];
  for (const { source, ...file } of config.files) {
    const body = source === undefined ? undefined : await readUpload(context, source, file.path);
    if (!body) files.push(file);
    else if (isUtf8(body)) files.push({ ...file, content: body.toString() });
    else files.push({ ...file, content: body.toString('base64'), encoding: 'base64' });
  }
  const { controlPlane } = config;
  if (!controlPlane?.auditPolicy) return { ...config, files };
  const auditPolicy = (await readUpload(context, controlPlane.auditPolicy, 'the audit policy')).toString();
  return { ...config, files, controlPlane: { ...controlPlane, auditPolicy } };
}

async function objectOf(context: ReadContext, config: MachineConfig): Promise<{ text: string; state: StoredConfig }> {
  const text = canonicalJson(await withUploads(context, config));
  const id = keys.machineConfig(context.cluster.id, config.role, sha256(text));
  return { text, state: { id, sha256: sha256(text), fingerprint: sha256(canonicalJson(config)) } };
}

/** What `ensure` would store. Nothing if the configuration names something that is still to be made. */
export async function predictConfig(
  context: ReadContext,
  { key, props }: Desired<WithRefs<MachineConfig>>,
): Promise<ResourceState | undefined> {
  const config = withValues<MachineConfig>(context, props);
  if (!config) return undefined;
  const stored = context.state[key];
  return stored?.fingerprint === sha256(canonicalJson(config)) ? stored : (await objectOf(context, config)).state;
}

/**
 * What a group's agent reads, stored under its own hash. Its id is the object's key. `fingerprint` is the hash before
 * uploads are filled in, which is enough to see a change. Earlier ones stay for the machines that still use them.
 */
export const machineConfig: Resource<WithRefs<MachineConfig>, SeenObjects> = {
  kind: KIND,

  desired: (cluster) =>
    placed(cluster, machineGroups(cluster.spec)).map((group) => ({
      key: `${KIND}/${group.name}`,
      label: `machine configuration of ${group.name}`,
      needs:
        group.role === 'worker'
          ? []
          : [...memberNeeds(group), ...(agentCan(cluster, 'reconfigure') ? [COMPONENT_SETTINGS] : [])],
      needsId: group.role === 'worker' ? [] : schemesOf(cluster.spec).map((scheme) => `load-balancer/${scheme}`),
      props: configOf(cluster, group),
    })),

  async observe(context) {
    const stored = [...storedIds(context, KIND)];
    const folders = new Set(stored.map(([id]) => id.slice(0, id.lastIndexOf('/') + 1)));
    const present = new Set<string>();
    for (const folder of folders) for (const { key } of await context.bucket.list(folder)) present.add(key);
    return stored
      .filter(([id]) => present.has(id) && id.startsWith(clusterPrefix(context.cluster.id)))
      .map(([id, key]) => ({
        key,
        id,
        label: `machine configuration of ${key.slice(KIND.length + 1)}`,
        objects: [id],
      }));
  },

  diff(context, { key, props }) {
    const config = withValues<MachineConfig>(context, props);
    const same = config && sha256(canonicalJson(config)) === context.state[key]?.fingerprint;
    return same ? [] : [{ action: 'replace', detail: "it has changed, so the group's machines are replaced" }];
  },

  async ensure(context, { key, props }) {
    const config = withValues<MachineConfig>(context, props);
    if (!config) return pending("the load balancer's name", 1);
    const fingerprint = sha256(canonicalJson(config));
    const stored = context.state[key];
    if (stored?.id && stored.fingerprint === fingerprint && (await existing(context.bucket, stored.id)).length)
      return done;

    const { text, state } = await objectOf(context, config);
    await context.bucket.write(state.id, text);
    await context.save(key, state);
    return done;
  },

  ...storedForMachines,
};
