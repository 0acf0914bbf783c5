import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { eventBridge } from '../../aws/eventbridge';
import type { Permission } from '../../aws/permission';
import { log } from '../../log';
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName, PHASE_EVENT } from '../../protocol/events';
import { regionalArn } from '../../resources/shared/permissions';
import type { StackSettings } from '../../stack-settings';
import { stackSettings } from '../../stack-settings';
import type { ClusterRecord, Phase } from '../../store/table/records';

/** Metrics go out through the log, so they need no call and no permission. */
export function count(counts: Partial<Record<MetricName, number>>, metadata: Record<string, string> = {}): void {
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
  // Powertools adds a dimension for the service, which alarms would then have to name.
  metrics.clearDefaultDimensions();
  metrics.addDimension(METRIC_DIMENSION, stackSettings().name);
  for (const [key, value] of Object.entries(metadata)) metrics.addMetadata(key, value);
  for (const [name, value] of Object.entries(counts)) {
    metrics.addMetric(name, name === 'EtcdQuotaUsed' ? MetricUnit.Percent : MetricUnit.Count, value);
  }
  metrics.publishStoredMetrics();
}

/** Best effort: the table is the record, and a lost announcement fails nothing. */
export async function announcePhase(
  { name, id }: Pick<ClusterRecord, 'name' | 'id'>,
  previousPhase: Phase | undefined,
  phase: Phase,
): Promise<void> {
  if (previousPhase === phase) return;
  count({ PhaseChanges: 1 }, { cluster: name, phase });
  const detail = { stack: stackSettings().name, cluster: name, clusterId: id, phase, previousPhase };
  const entry = { Source: PHASE_EVENT.source, DetailType: PHASE_EVENT.detailType, Detail: JSON.stringify(detail) };
  try {
    const reply = await eventBridge().send(new PutEventsCommand({ Entries: [entry] }));
    if (reply.FailedEntryCount) throw new Error(reply.Entries?.[0]?.ErrorMessage);
  } catch (error) {
    log.warn('The change of phase was not announced', { error, ...detail });
  }
}

export function announcePermission(stack: StackSettings): Permission {
  return {
    actions: ['events:PutEvents'],
    resources: [regionalArn(stack, 'events', 'event-bus/default')],
    conditions: { 'ForAllValues:StringEquals': { 'events:source': PHASE_EVENT.source } },
  };
}
