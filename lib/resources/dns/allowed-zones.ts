// The stack may be limited to some hosted zones. IAM then refuses every call on the others, reads too. So what a cluster
// has in a zone that has left the list is taken to be as it was stored, and whatever would change it fails.
import type { Permission } from '../../aws/permission';
import { isAllowed, type StackSettings } from '../../stack-settings';
import { storedIds } from '../shared/keys';
import { failed, type Outcome, type ReadContext } from '../shared/resource';

export function isZoneAllowed({ allowed }: StackSettings, zoneId: string): boolean {
  return isAllowed(allowed.zones ?? ['*'], zoneId);
}

export function onZones({ partition, allowed }: StackSettings, ...actions: string[]): Permission {
  return {
    actions: actions.map((action) => `route53:${action}`),
    resources: (allowed.zones ?? ['*']).map((id) => `arn:${partition}:route53:::hostedzone/${id}`),
  };
}

/** The zones that have left the list while the cluster has a record or an association in them. */
export function withdrawnZones(stack: StackSettings, cluster: Pick<ReadContext, 'state'>): string[] {
  const ids = ['dns-record', 'zone-association'].flatMap((kind) => [...storedIds(cluster, kind).keys()]);
  const zones = new Set(ids.map((id) => id.replace(/\/.*/, '')));
  return [...zones].filter((zoneId) => !isZoneAllowed(stack, zoneId));
}

export function describeWithdrawn(zoneId: string): string {
  return (
    `the stack no longer allows the hosted zone ${zoneId}, so the cluster's DNS cannot be checked, changed or removed. ` +
    "The stack's owner can add it to the list with `slipway deploy --allowed-zones`"
  );
}

export function zoneNotAllowed(zoneId: string, label: string): Outcome {
  return failed(
    'ZoneNotAllowed',
    `The ${label} is left as it is, because the stack no longer allows the hosted zone ${zoneId}.`,
    `Ask the stack's owner to add ${zoneId} to the list with \`slipway deploy --allowed-zones\`, then run the command again.`,
  );
}
