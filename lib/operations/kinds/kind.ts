import type { Work } from '../../engine/work';
import { Refusal } from '../../failure';
import type { Workflow } from '../../stack-settings';
import type { ClusterRecord, OperationKind, OperationOptions, Phase } from '../../store/table/records';

/** `slipway` is the sweep, or the handling of an event or a cancel. */
export type Starter = 'user' | 'slipway';

/** All that sets one kind of operation apart from the others. */
export interface Kind {
  startedBy: Starter[];
  /** Throws a `Refusal` if the cluster, as it is, cannot have this operation. */
  admit?(cluster: ClusterRecord, options: OperationOptions): void | Promise<void>;
  /** It may be asked of a stopped cluster. */
  takesStopped?: boolean;
  /** Slipway starts it, but ended halfway it would leave the cluster unfinished, so a user's request waits for it. */
  neverGivesWay?: boolean;
  workflow: Workflow;
  work: Work;
  phases: {
    /** The cluster's phase while it runs. Without one, the cluster keeps its own. */
    during?: Phase;
    /** What its success leaves. Default: `ready` or `degraded`, by its validation. */
    finished?: Phase;
    /** What a cancel or a failure leaves, once the operation has passed its checks. Before that, the earlier phase. */
    unfinished: Phase;
    /** It does not finish an earlier operation's work, so a `failed` cluster stays so however it ends. */
    keepsFailed?: boolean;
  };
  /** `undone`: a repair takes it back, if it has not passed its point of no return. */
  afterCancel: 'resumable' | 'undone';
  /** A failure's evidence is captured, and `onFailure: delete` then rolls the cluster back. */
  mayRollBack?: boolean;
}

/** What no user can ask for must not stand in a user's way. */
export const givesWay = ({ startedBy, neverGivesWay }: Kind): boolean => !startedBy.includes('user') && !neverGivesWay;

export function requireOnceReady({ name, readyAt }: ClusterRecord, kind: OperationKind): void {
  if (readyAt) return;
  const hint = 'Finish its creation with `slipway apply` first.';
  throw new Refusal(409, 'NeverReady', `${name} has never been ready, so it cannot have a ${kind}.`, hint);
}
