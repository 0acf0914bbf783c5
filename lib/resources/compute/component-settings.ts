import { agentCan } from '../../protocol/agent-features';
import {
  type ComponentSettings,
  differingSettings,
  inWords,
  KEY_SETTINGS,
  type Revisions,
  SETTING_NAMES,
  type SettingValues,
} from '../../protocol/component-settings';
import { keys } from '../../protocol/layout';
import { sha256 } from '../../sha256';
import { logGroupName } from '../audit/log-groups';
import { canonicalJson } from '../identity/documents';
import { removeObjects, type SeenObjects } from '../identity/objects';
import { listBucket, onObjects } from '../identity/permissions';
import { changes } from '../shared/differences';
import { schemesOf } from '../shared/endpoints';
import { type Blueprint, done, pending, type ReadContext, type Resource, ref } from '../shared/resource';
import { readUpload } from './uploads';
import { type WithRefs, withValues } from './with-refs';

export const COMPONENT_SETTINGS = 'component-settings';
const LABEL = "configuration of the control plane's components";

interface SeenSettings extends SeenObjects {
  revisions: Revisions;
}

/** `auditPolicy` is still the reference to its upload, which holds its hash. */
export function settingValuesOf({ spec, resolved, stack, name, id, nodesProve }: Blueprint): WithRefs<SettingValues> {
  const keySettings = agentCan({ resolved }, 'rotate') ? KEY_SETTINGS : [];
  const { api, controlPlane } = spec;
  const auditLogs = api.auditLogs && (api.auditLogs.cloudWatch ? { logGroup: logGroupName(stack, name, id) } : {});
  return {
    etcdQuotaMiB: controlPlane.etcd.quotaMiB,
    certSans: [
      ...(resolved.dns ? [resolved.dns.name] : []),
      ...schemesOf(spec).map((scheme) => ref(`load-balancer/${scheme}`, 'dnsName')),
    ],
    userCa: ref('pki', 'userCaSha256'),
    ...(nodesProve && { nodesProve }),
    oidc: api.oidc,
    auditPolicy: api.auditPolicy,
    ...(agentCan({ resolved }, 'audit-logs') && { auditLogs }),
    apiServerArgs: api.extraArgs,
    controllerManagerArgs: controlPlane.controllerManager.extraArgs,
    schedulerArgs: controlPlane.scheduler.extraArgs,
    ...Object.fromEntries(keySettings.map((name) => [name, ref('pki', name)])),
  };
}

/** What members are to run. A setting that names something still to be made matches no member's. */
export function wantedRevisions(context: Pick<ReadContext, 'cluster' | 'state'>): Revisions {
  const values = settingValuesOf(context.cluster);
  const revisionOf = (value: unknown): string => sha256(canonicalJson(value ?? null)).slice(0, 16);
  return Object.fromEntries(
    // An earlier agent knows fewer settings.
    SETTING_NAMES.filter((name) => name in values).map((name) => [
      name,
      revisionOf(withValues<Partial<SettingValues>>(context, { [name]: values[name] }) ?? 'unknown'),
    ]),
  );
}

async function readStored({ bucket, cluster }: ReadContext): Promise<Partial<ComponentSettings> | undefined> {
  return bucket.readJson<ComponentSettings>(keys.componentSettings(cluster.id)).catch((error: unknown) => {
    if (error instanceof SyntaxError) return {};
    throw error;
  });
}

/** Writing it restarts nothing: a member takes these settings when an operation tells it to. */
export const componentSettings: Resource<WithRefs<SettingValues>, SeenSettings> = {
  kind: COMPONENT_SETTINGS,

  desired(cluster) {
    if (!agentCan(cluster, 'reconfigure')) return [];
    const needsId = schemesOf(cluster.spec).map((scheme) => `load-balancer/${scheme}`);
    return [{ key: COMPONENT_SETTINGS, label: LABEL, needs: [], needsId, props: settingValuesOf(cluster) }];
  },

  async observe(context) {
    const id = keys.componentSettings(context.cluster.id);
    const stored = await readStored(context);
    return stored
      ? [{ key: COMPONENT_SETTINGS, id, label: LABEL, objects: [id], revisions: stored.revisions ?? {} }]
      : [];
  },

  diff(context, _desired, seen) {
    const differing = differingSettings(seen.revisions, wantedRevisions(context));
    return changes(differing.length > 0 && `a change of ${inWords(differing)}`);
  },

  async ensure(context, { props }) {
    const values = withValues<SettingValues>(context, props);
    if (!values) return pending("the load balancer's name", 1);
    const id = keys.componentSettings(context.cluster.id);
    const revisions = wantedRevisions(context);
    const stored = await readStored(context);
    // The upload may have expired since it was stored here.
    const kept = stored?.revisions?.auditPolicy === revisions.auditPolicy ? stored?.values?.auditPolicy : undefined;
    const auditPolicy =
      values.auditPolicy && (kept ?? (await readUpload(context, values.auditPolicy, 'the audit policy')).toString());
    const settings: ComponentSettings = { formatVersion: 1, values: { ...values, auditPolicy }, revisions };
    if (canonicalJson(stored ?? null) !== canonicalJson(settings))
      await context.bucket.write(id, canonicalJson(settings));
    if (!context.state[COMPONENT_SETTINGS]?.id) await context.save(COMPONENT_SETTINGS, { id });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions(stack) {
    const read = [listBucket(stack), onObjects(stack, 'GetObject', keys.componentSettings('*'))];
    return {
      observe: read,
      ensure: [...read, onObjects(stack, 'GetObject', 'uploads/*'), onObjects(stack, 'PutObject', 'clusters/*')],
      remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
    };
  },
};
