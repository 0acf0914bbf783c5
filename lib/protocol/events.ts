// What the stack and the functions must agree on about events and metrics.
import { DRAIN_HOOK } from '../spec/values/terms';

export interface Pattern {
  source: string[];
  detailType: string[];
  detail?: Record<string, string[]>;
}

/** The rules that call the events function, by name. */
export function eventPatterns(operationMachineArns: string[]): Record<string, Pattern> {
  return {
    ExecutionEnded: {
      source: ['aws.states'],
      detailType: ['Step Functions Execution Status Change'],
      detail: { stateMachineArn: operationMachineArns, status: ['SUCCEEDED', 'FAILED', 'TIMED_OUT', 'ABORTED'] },
    },
    InstanceLeaving: {
      source: ['aws.autoscaling'],
      detailType: ['EC2 Instance-terminate Lifecycle Action'],
      detail: { LifecycleHookName: [DRAIN_HOOK] },
    },
    SpotInterruption: { source: ['aws.ec2'], detailType: ['EC2 Spot Instance Interruption Warning'] },
    InstanceTerminated: {
      source: ['aws.ec2'],
      detailType: ['EC2 Instance State-change Notification'],
      detail: { state: ['terminated'] },
    },
  };
}

/** What Slipway puts on the default bus. */
export const PHASE_EVENT = { source: 'slipway', detailType: 'Cluster Phase Change' };

export const METRIC_NAMESPACE = 'Slipway';
/** The one dimension of every metric. Its value is the stack's name. */
export const METRIC_DIMENSION = 'Stack';

/** Those from `Clusters` on are written once by each sweep. `EtcdQuotaUsed` is a percentage, and the others are counts. */
export type MetricName =
  | 'PhaseChanges'
  | 'OperationsSucceeded'
  | 'OperationsFailed'
  | 'Clusters'
  | 'InvalidClusters'
  | 'StaleBackups'
  | 'EtcdNearlyFull'
  | 'EtcdAlarms'
  | 'EtcdQuotaUsed'
  | 'StrayResources';
