// What the bucket must hold for the day when a member is lost or a backup is needed. No running machine misses it.
import type { Permission } from '../../aws/permission';
import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import { keys } from '../../protocol/layout';
import type { MemberStatus } from '../../protocol/reports';
import { listBucket, onObjects } from '../../resources/identity/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { type Damage, findDamage } from '../../store/bucket/backup-damage';
import { parseRecord } from '../../store/bucket/records';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { readBoot, servesNow } from '../machines/reports';
import { isRestorePending } from '../record/restore';

/** The name of the `Unchecked` failure that stands for this check when it fails. */
export const STORED = 'the objects in the bucket';
/** The name of the failure of kind `Backup` that this check gives. */
export const DAMAGED_BACKUPS = 'damaged';

export interface StoredRecord {
  key: string;
  /** A field that every whole one has. */
  field: string;
  /** It must exist. */
  required?: boolean;
}

export interface BadRecord {
  key: string;
  /** Of a damaged one. A missing one has none. */
  etag?: string;
}

/** What the members keep for each other. Nothing before the generation has started. */
export function memberRecords(record: ClusterRecord, statuses: MemberStatus[]): StoredRecord[] {
  const { id, generation, spec } = record;
  if (!record.readyAt || isRestorePending(record)) return [];
  const serves = (name: string): boolean => statuses.some((status) => status.member === name && servesNow(status));
  return [
    { key: keys.founder(id, generation), field: 'stage', required: true },
    ...memberGroups(spec).map(({ name }) => ({ key: keys.vote(id, name), field: 'member', required: serves(name) })),
    { key: keys.membershipLock(id), field: 'holder' },
    { key: keys.backupLock(id), field: 'holder' },
  ];
}

export async function badRecords({ bucket }: ReadContext, records: StoredRecord[]): Promise<BadRecord[]> {
  const found = records.map(async ({ key, field, required }): Promise<BadRecord[]> => {
    const stored = await bucket.read(key);
    if (!stored) return required ? [{ key }] : [];
    return parseRecord<Record<string, unknown>>(stored.body)?.[field] === undefined ? [{ key, etag: stored.etag }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** The first release's agent reads the user CA only at its boot. A later one is restarted to trust a new one. */
async function distrustFailures(context: ReadContext, statuses: MemberStatus[]): Promise<ValidationFailure[]> {
  const { cluster, state } = context;
  const renewedAt = state.pki?.userCaRenewedAt;
  if (typeof renewedAt !== 'string' || agentCan(cluster, 'reconfigure')) return [];
  const boots = await Promise.all(statuses.map(({ instanceId }) => readBoot(context, instanceId)));
  const behind = statuses.filter((_, index) => {
    const startedAt = boots[index]?.phases[0]?.startedAt;
    return startedAt === undefined || startedAt < renewedAt;
  });
  if (behind.length === 0) return [];
  const members = behind.map(({ member }) => member).sort();
  const message = `the user CA was made again, and people's credentials do not work on ${members.join(' and ')} until \`slipway roll ${cluster.name} --group control-plane\` has replaced the members`;
  return [{ kind: 'Pending', name: 'user-ca', message }];
}

function backupFindings(damage: Damage[], text: string): ValidationFailure[] {
  if (damage.length === 0) return [];
  const list = damage.map(({ id, what }) => `backup ${id} ${what}`);
  return [{ kind: 'Backup', name: DAMAGED_BACKUPS, message: `${few(list, 3)}; ${text}` }];
}

/** `drilled` is a backup whose failed drill is reported already. */
export async function checkStored(
  context: ReadContext,
  record: ClusterRecord,
  statuses: MemberStatus[],
  drilled?: string,
): Promise<Record<'failures' | 'warnings', ValidationFailure[]>> {
  const { id, spec, readyAt } = record;
  const issuer = [
    { key: keys.discovery(id), field: 'issuer' },
    { key: keys.jwks(id), field: 'keys' },
  ];
  const [bad, damage, distrust] = await Promise.all([
    badRecords(context, [...memberRecords(record, statuses), ...(readyAt ? issuer : [])]),
    spec.backup.enabled ? findDamage(context.bucket, id) : [],
    distrustFailures(context, statuses),
  ]);
  const drift = bad.map(({ key, etag }) => ({
    kind: 'Drift',
    name: key.split('/').slice(2).join('/'),
    action: 'change',
    message: `${key} is ${etag ? 'damaged' : 'missing from the bucket'}; \`slipway apply\` mends that`,
  }));
  const open = damage.filter((each) => !each.writtenOff && each.id !== drilled);
  const remedy = '`slipway apply` takes a new backup, mends what it can, and stops listing the rest';
  return {
    failures: [...drift, ...backupFindings(open, remedy), ...distrust],
    warnings: backupFindings(
      damage.filter(({ writtenOff }) => writtenOff),
      'what cannot be restored is no longer listed',
    ),
  };
}

export function storedPermissions(stack: StackSettings): Permission[] {
  const records = [keys.founder('*', 0).replace('0', '*'), keys.vote('*', '*'), keys.membershipLock('*')];
  const others = [keys.backupLock('*'), keys.discovery('*'), keys.jwks('*'), 'backups/*/manifest.json'];
  return [listBucket(stack), onObjects(stack, 'GetObject', ...records, ...others)];
}
