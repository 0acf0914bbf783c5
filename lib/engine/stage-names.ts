// The stages of each workflow, in the order in which its state machine waits for them.

const BOOTSTRAP = [
  'Machines launched',
  'Egress',
  'etcd and API up',
  'Members joined',
  'Network plugin and cloud controller',
  'Load balancer',
  'DNS',
  'Nodes ready',
  'API through the load balancer',
  'Add-ons',
] as const;

export const APPLY_STAGES = [
  'Preflight',
  'Check backup',
  'Network',
  'Identity',
  'Backup store',
  'Instance groups',
  ...BOOTSTRAP,
  'Roll control plane',
  'Roll workers',
  'Prune',
  'First etcd snapshot',
  'Validate',
] as const;

export const RESTORE_STAGES = [
  'Check backup',
  'Drill',
  'Safety snapshot',
  'New generation',
  'Stop members',
  'Network',
  'Identity',
  'Backup store',
  'Instance groups',
  ...BOOTSTRAP,
  'First etcd snapshot',
  'Validate',
] as const;

export const DELETE_STAGES = [
  'Last backup',
  'Delete DNS',
  'Delete load balancer',
  'Delete machines',
  'Delete what Kubernetes made',
  'Delete network',
  'Delete identity',
  'Release backups',
  'Nothing left',
] as const;

export const RETIRE_STAGES = ['Drain', 'Release instance', 'Remove node'] as const;

export type StageName = (typeof APPLY_STAGES | typeof RESTORE_STAGES | typeof DELETE_STAGES)[number];
export type RetireStage = (typeof RETIRE_STAGES)[number];

/** The steps that end an operation's execution. */
export const FINISH = 'Finish';
export const RECORD_FAILURE = 'Record failure';

export const SWEEP_STEPS = { plan: 'Plan pages', page: 'Check page', finish: 'Check account' } as const;

/** Errors that a step throws on purpose, and that are never retried. */
export const OPERATION_FAILED = 'OperationFailed';
export const LEASE_LOST = 'LeaseLost';

/** The time-out of the functions that run steps. */
export const STEP_TIMEOUT_SECONDS = 120;
