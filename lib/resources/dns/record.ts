import { type Change, ChangeResourceRecordSetsCommand, type ResourceRecordSet } from '@aws-sdk/client-route-53';
import { isError, unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { route53 } from '../../aws/route53';
import type { StackSettings } from '../../stack-settings';
import { secondsSince } from '../shared/create-once';
import { changes } from '../shared/differences';
import { frontScheme } from '../shared/endpoints';
import { isOfKind } from '../shared/keys';
import { together } from '../shared/pages';
import { knownValue } from '../shared/refs';
import type { Memo } from '../shared/resource';
import {
  type Context,
  type Desired,
  done,
  failed,
  type Observed,
  type Outcome,
  pending,
  type Ref,
  type Resource,
  ref,
} from '../shared/resource';
import { isZoneAllowed, onZones, zoneNotAllowed } from './allowed-zones';
import { isOurs } from './ownership';
import { addressRecords, aliasTarget, bareId, bareName, describeRecord, isInSync } from './route53';

/** An alias record of type A. */
export interface RecordProps {
  zoneId: string;
  name: string;
  targetName: Ref;
  targetZoneId: Ref;
}

interface Seen extends Observed {
  zoneId: string;
  /** Absent if the stack does not allow the zone. */
  record?: ResourceRecordSet;
}

const KIND = 'dns-record';
/** How long Route 53 may refuse a change for a record, or a load balancer, that it does not show yet. */
const REFUSED_SECONDS = 180;

async function change(HostedZoneId: string, Changes: Change[]): Promise<string> {
  const reply = await route53().send(new ChangeResourceRecordSetsCommand({ HostedZoneId, ChangeBatch: { Changes } }));
  return bareId(reply.ChangeInfo?.Id);
}

interface RecordMemo extends Memo {
  /** The target that the record was last pointed at. */
  sent?: string;
}

async function ensureRecord(
  context: Context<RecordMemo>,
  { key, label, props }: Desired<RecordProps>,
): Promise<Outcome> {
  const { zoneId, name } = props;
  const target = bareName(knownValue(context, props.targetName));
  if (!target) return pending("the load balancer's name", 2);
  const stored = context.state[key] ?? {};

  if (!isZoneAllowed(context.cluster.stack, zoneId)) {
    const stands = stored.inSync && Array.isArray(stored.targets) && stored.targets.includes(target);
    return stands ? done : zoneNotAllowed(zoneId, label);
  }

  if (context.memo.sent === target && stored.changeId) {
    if (!(await isInSync(String(stored.changeId)))) return pending(`the ${label} to be in sync`, 5);
    await context.save(key, { changeId: undefined, inSync: true, targets: [target] });
    return done;
  }

  const records = await addressRecords(zoneId, name);
  const ours = records.find((record) => isOurs(context, record));
  const foreign = records.find((record) => record !== ours);
  if (ours && aliasTarget(ours) === target && stored.inSync) return done;
  if (foreign && !ours) {
    const message = `Zone ${zoneId} has the ${describeRecord(foreign)}. It is not this cluster's, so it is left as it is.`;
    return failed('DnsRecordTaken', message, 'Delete that record, or choose another spec.dns.name, then apply again.');
  }

  const targets = [...new Set([target, ...((ours && [aliasTarget(ours) ?? target]) ?? [])])];
  await context.save(key, { id: `${zoneId}/${name}`, targets, inSync: false, changeId: undefined });
  const AliasTarget = {
    DNSName: target,
    HostedZoneId: knownValue(context, props.targetZoneId),
    EvaluateTargetHealth: false,
  };
  // Unlike UPSERT, this batch fails if someone has made or changed the record since it was read. After a lost reply it
  // writes the same record again, which gives a change to wait for.
  const changeId = await change(zoneId, [
    ...(ours ? [{ Action: 'DELETE' as const, ResourceRecordSet: ours }] : []),
    { Action: 'CREATE', ResourceRecordSet: { Name: name, Type: 'A', AliasTarget } },
  ]);
  await context.save(key, { changeId });
  context.memo.sent = target;
  return pending(`the ${label} to be in sync`, 2);
}

function changing(stack: StackSettings): Permission {
  return {
    ...onZones(stack, 'ChangeResourceRecordSets'),
    conditions: { 'ForAllValues:StringEquals': { 'route53:ChangeResourceRecordSetsRecordTypes': ['A'] } },
  };
}

export const dnsRecord: Resource<RecordProps, Seen> = {
  kind: KIND,

  desired({ spec, resolved: { dns } }) {
    if (!dns?.zoneId) return [];
    const balancer = `load-balancer/${frontScheme(spec)}`;
    const { zoneId, name } = dns;
    return [
      {
        key: `${KIND}/${zoneId}/${name}`,
        label: `DNS record ${name}`,
        props: { zoneId, name, targetName: ref(balancer, 'dnsName'), targetZoneId: ref(balancer, 'zoneId') },
        needs: [],
        needsId: [balancer],
      },
    ];
  },

  // The key is stored before the record is written, so the stored keys cover every record of ours.
  async observe(context) {
    const found = Object.keys(context.state)
      .filter((key) => isOfKind(key, KIND))
      .map(async (key): Promise<Seen[]> => {
        const [, zoneId = '', name = ''] = key.split('/');
        const seen = { key, id: `${zoneId}/${name}`, label: `DNS record ${name}`, zoneId };
        if (!isZoneAllowed(context.cluster.stack, zoneId)) return context.state[key]?.id ? [seen] : [];
        const records = await unless(addressRecords(zoneId, name), 'NoSuchHostedZone');
        const record = records?.find((each) => isOurs(context, each));
        return record ? [{ ...seen, record }] : [];
      });
    return (await together(found)).flat();
  },

  diff: (context, { props }, { record }) =>
    changes(
      record !== undefined &&
        aliasTarget(record) !== bareName(knownValue(context, props.targetName)) &&
        'it points to another load balancer',
    ),

  async ensure(context, desired) {
    try {
      return await ensureRecord(context, desired);
    } catch (error) {
      if (!isError(error, 'InvalidChangeBatch') || secondsSince(context, 'refusedSince') > REFUSED_SECONDS) throw error;
      return pending(`Route 53 to accept the ${desired.label}`);
    }
  },

  async remove(_context, { label, zoneId, record }) {
    if (!record) return zoneNotAllowed(zoneId, label);
    // A refusal means that the record has gone or changed since it was read. The next listing tells which.
    await unless(
      change(zoneId, [{ Action: 'DELETE', ResourceRecordSet: record }]),
      'InvalidChangeBatch',
      'NoSuchHostedZone',
    );
    return done;
  },

  removeAfter: [],

  permissions: (stack) => ({
    observe: [onZones(stack, 'ListResourceRecordSets')],
    ensure: [
      changing(stack),
      { actions: ['route53:GetChange'], resources: [`arn:${stack.partition}:route53:::change/*`] },
    ],
    remove: [changing(stack)],
  }),
};
