import type { StackSettings } from '../../stack-settings';
import type { Bucket } from '../../store/bucket/bucket';
import type { ClusterRecord, Resolved } from '../../store/table/records';

export interface PreflightInput
  extends Pick<ClusterRecord, 'name' | 'id' | 'spec' | 'state' | 'lifecycle' | 'resolved'> {
  stack: StackSettings;
  bucket: Bucket;
  updateImage?: boolean;
  /** Moves each version that the spec gives without a patch number to its newest patch release. */
  updatePatch?: boolean;
  /** Moves the control plane to this patch release, if the spec allows it. */
  patch?: string;
  /** The pools whose image `updateImage` moves. Default: all. */
  imagePools?: string[];
}

export interface Problem {
  /** The field of the spec, such as `spec.network.vpcId`. */
  path: string;
  message: string;
}

export interface Findings {
  problems: Problem[];
  /** Checks that could not be made, and why. They do not block. */
  unchecked: string[];
  notes: string[];
}

export interface PreflightResult extends Findings {
  /** Absent if there are problems. */
  resolved?: Resolved;
}
