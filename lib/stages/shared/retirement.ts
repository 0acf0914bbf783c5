import type { Permission } from '../../aws/permission';
import type { Group } from '../../resources/compute/instances';
import type { Outcome, ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import type { CommandMemo } from './command';

// The stages of Retire take no lease and have no record, so they are simpler than an operation's.

export interface Retirement extends ReadContext {
  instanceId: string;
  /** Tells this execution from others for the same instance. */
  occasion: string;
  /** Seconds that this stage has waited. */
  clock: number;
  memo: CommandMemo;
  groups(): Promise<Group[]>;
}

export interface RetireStage {
  name: string;
  poll(retirement: Retirement): Promise<Outcome>;
  permissions(stack: StackSettings): Permission[];
  /** It ends by itself, and is not given up on. */
  hasOwnDeadline?: boolean;
}
