// Fields with a default that the first release's spec did not have. Its stored specs lack them, and its stacks refuse them.
import { isDeepStrictEqual } from 'node:util';
import type { ClusterSpec } from './schema';
import { DEFAULT_AUTO_REPAIR, DEFAULT_ETCD_QUOTA_MIB } from './values/limits';

const OF_MACHINES = { volumeType: 'gp3' as const, tags: {} };

/** By the section that holds them. They are written out so that opening a record does not load the schema. */
const LATER_DEFAULTS = {
  spec: { autoRepair: DEFAULT_AUTO_REPAIR, creatorAccess: 'admin' as const },
  backup: { continuous: true },
  controlPlane: {
    etcd: { quotaMiB: DEFAULT_ETCD_QUOTA_MIB },
    controllerManager: { extraArgs: {} },
    scheduler: { extraArgs: {} },
    ...OF_MACHINES,
  },
  worker: { ...OF_MACHINES, targetGroupArns: [] },
};

/** A stored spec, as this release would have stored it. */
export function withLaterDefaults(spec: ClusterSpec): ClusterSpec {
  const defaults = structuredClone(LATER_DEFAULTS);
  return {
    ...defaults.spec,
    ...spec,
    controlPlane: { ...defaults.controlPlane, ...spec.controlPlane },
    workers: spec.workers.map((group) => ({ ...structuredClone(defaults.worker), ...group })),
    backup: { ...defaults.backup, ...spec.backup },
  };
}

function without(section: object, defaults: Record<string, unknown>): object {
  return Object.fromEntries(Object.entries(section).filter(([key, value]) => !isDeepStrictEqual(value, defaults[key])));
}

/** The same spec, in a form that a stack of the first release accepts unless a later field is in use. */
export function withoutLaterDefaults(spec: ClusterSpec): object {
  return {
    ...without(spec, LATER_DEFAULTS.spec),
    controlPlane: without(spec.controlPlane, LATER_DEFAULTS.controlPlane),
    workers: spec.workers.map((group) => without(group, LATER_DEFAULTS.worker)),
    backup: without(spec.backup, LATER_DEFAULTS.backup),
  };
}
