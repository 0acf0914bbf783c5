// A record has no tags. It is ours if it is a plain alias of a load balancer that we made: no one else has a reason to
// point there, and a record that someone has pointed elsewhere is theirs from then on.
import type { ResourceRecordSet } from '@aws-sdk/client-route-53';
import { isOfKind } from '../shared/keys';
import type { ReadContext } from '../shared/resource';
import { aliasTarget, bareName } from './route53';

/** Our load balancers' names, and those of earlier ones that a record was pointed at. */
export function ownTargets({ state }: Pick<ReadContext, 'state'>): string[] {
  return Object.entries(state).flatMap(([key, { dnsName, targets }]) => {
    if (isOfKind(key, 'load-balancer') && dnsName) return [bareName(String(dnsName))];
    return isOfKind(key, 'dns-record') && Array.isArray(targets) ? targets : [];
  });
}

export function isOurs(context: Pick<ReadContext, 'state'>, record: ResourceRecordSet): boolean {
  return record.Type === 'A' && !record.SetIdentifier && ownTargets(context).includes(aliasTarget(record) ?? '');
}
