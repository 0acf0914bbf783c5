import type { Permission } from '../../aws/permission';
import type { ErrorCode } from '../../error-codes';
import type { Cause } from '../../failure';
import type { StackSettings } from '../../stack-settings';
import type { Bucket } from '../../store/bucket/bucket';
import type { Lifecycle, LifecyclePart } from '../../store/table/lifecycle';
import type { ClusterRecord, Resolved, ResourceState } from '../../store/table/records';

export type Outcome =
  | { status: 'done' }
  /** Without `afterSeconds`, the runner backs off by itself. */
  | { status: 'pending'; waitingFor: string; afterSeconds?: number }
  | { status: 'failed'; cause: Cause };

export const done: Outcome = { status: 'done' };

/** `waitingFor` completes the phrase "waiting for …". */
export function pending(waitingFor: string, afterSeconds?: number): Outcome {
  return { status: 'pending', waitingFor, afterSeconds };
}

export function failed(code: ErrorCode, message: string, hint: string): Outcome {
  return { status: 'failed', cause: { code, message, hint } };
}

/** All that `desired` may depend on. */
export interface Blueprint
  extends Pick<
    ClusterRecord,
    'name' | 'id' | 'spec' | 'generation' | 'restoreFrom' | 'createdBy' | 'workersRotation' | 'nodesProve'
  > {
  resolved: Resolved;
  stack: StackSettings;
}

/** Stands in `desired` for a value that exists only once another resource does. */
export interface Ref {
  ref: string;
  attribute: string;
}

export function ref(key: string, attribute = 'id'): Ref {
  return { ref: key, attribute };
}

export interface Desired<Props = unknown> {
  /** `kind` or `kind/name`. Also the value of the tag `slipway:resource`. */
  key: string;
  /** For people: "NAT gateway in us-east-1a". */
  label: string;
  /** Plain data, with `Ref`s. */
  props: Props;
  /** Keys of the resources that must be done first. */
  needs: string[];
  /** Keys of the resources that need only have their id stored, such as a load balancer that is still provisioning. */
  needsId?: string[];
}

export interface Observed {
  /** Absent for what Kubernetes made. */
  key?: string;
  id: string;
  label: string;
}

export interface Difference {
  /** `replace` makes new machines or a new resource. */
  action: 'change' | 'replace';
  /** What differs: "max is 2, not 3". */
  detail: string;
}

export interface ReadContext {
  cluster: Blueprint;
  /** By resource key. It shows each `save` at once. */
  state: Readonly<Record<string, ResourceState>>;
  lifecycle: Readonly<Lifecycle>;
  bucket: Bucket;
}

/** The name under which a task notes when something began. */
export type Timer =
  `${string}Since` | `${string}Since/${string}` | `blocked by ${string}` | 'askedAt' | 'createdAt' | 'firstAsked';

/** What a task keeps between its polls. Each task extends this with its own fields, all optional. */
export interface Memo extends Partial<Record<Timer, number>> {
  /** A delete call has been sent for this id. */
  [sent: `sent ${string}`]: boolean | undefined;
}

export interface Context<TaskMemo extends Memo = Memo> extends ReadContext {
  /** Merges attributes into a resource's stored state now. Throws if the operation has lost its lease. */
  save(key: string, attributes: ResourceState): Promise<void>;
  /** Drops a resource's stored state. */
  forget(key: string): Promise<void>;
  /** Merges fields into a part of the cluster's lifecycle now. `undefined` removes a field. */
  saveLifecycle<Part extends LifecyclePart>(part: Part, fields: Lifecycle[Part]): Promise<void>;
  clearLifecycle(part: LifecyclePart): Promise<void>;
  /** Seconds since the operation began. Use this, and never the wall clock, to time a wait. */
  clock: number;
  /** Kept between polls of this one task, within this operation. Stored when the invocation ends, or by `remember`. */
  memo: TaskMemo;
  /** Stores `memo` now: before a call that is not safe to repeat. */
  remember(): Promise<void>;
  /** Tells the user something, once, on the operation. */
  note(text: string): void;
  /** True in a delete that keeps nothing. */
  purge: boolean;
}

/**
 * One kind of AWS resource. Create, resume, update, plan, export, drift and delete all go through it.
 * No method sleeps. They may throw: the runner polls again after throttling and transient errors, and stops on the rest.
 */
export interface Resource<Props = unknown, Seen extends Observed = Observed> {
  kind: string;
  /** Pure. */
  desired(cluster: Blueprint): Desired<Props>[];
  /** Everything of this kind that the cluster owns and that has not gone: by tag, and by each stored id. */
  observe(context: ReadContext): Promise<Seen[]>;
  /** A sentence on each thing that has the cluster's tags and that `observe` leaves out, because it may hold data. */
  leftAlone?(context: ReadContext): Promise<string[]>;
  /** Pure. What `ensure` would alter. */
  diff(context: ReadContext, desired: Desired<Props>, seen: Seen): Difference[];
  /** Stores the id under `desired.key` as soon as it is known, and is `done` only when the thing is usable. */
  ensure(context: Context, desired: Desired<Props>): Promise<Outcome>;
  /** `done` means that AWS has accepted the removal; the thing has gone only when `observe` stops listing it. */
  remove(context: Context, seen: Seen): Promise<Outcome>;
  /** Kinds that must have gone before this one is removed. */
  removeAfter: string[];
  permissions(stack: StackSettings): Record<'observe' | 'ensure' | 'remove', Permission[]>;
}
