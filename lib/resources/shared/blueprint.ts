import { type StackSettings, stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import type { ClusterRecord, Resolved } from '../../store/table/records';
import type { Blueprint, ReadContext } from './resource';

/** Stands in for a cluster that has not passed preflight, and so has nothing. */
const UNRESOLVED: Resolved = {
  zones: [],
  cidrs: [],
  subnets: [],
  kubernetesVersion: '',
  agentSha256: '',
  issuerUrl: '',
  images: {},
};

type Described = Pick<ClusterRecord, Exclude<keyof Blueprint, 'stack'>>;

export function blueprintOf(record: Described, stack: StackSettings = stackSettings()): Blueprint {
  const { name, id, spec, generation, restoreFrom, createdBy, workersRotation, nodesProve } = record;
  return {
    name,
    id,
    spec,
    generation,
    restoreFrom,
    createdBy,
    workersRotation,
    nodesProve,
    resolved: record.resolved ?? UNRESOLVED,
    stack,
  };
}

export function readContextOf(record: ClusterRecord, stack: StackSettings = stackSettings()): ReadContext {
  return {
    cluster: blueprintOf(record, stack),
    state: record.state,
    lifecycle: record.lifecycle,
    bucket: new Bucket(stack.bucket),
  };
}
