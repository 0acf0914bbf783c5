// Mends the records that the members keep for each other. It asks nothing of the agent, of whatever release.
import type { Permission } from '../../aws/permission';
import type { Run, Task, TaskContext } from '../../engine/task';
import { readStatuses, servesNow, statusPermissions } from '../../inspect/machines/reports';
import { badRecords, memberRecords } from '../../inspect/validation/stored';
import { keys, membersPrefix } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import { onObjects } from '../../resources/identity/permissions';
import { done, type Outcome } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { readRecord } from '../../store/bucket/records';

/** What the workflow knows to be true in a record's place. Any other is removed, and its member writes it when needed. */
async function knownRecord(context: TaskContext, statuses: MemberStatus[], key: string): Promise<object | undefined> {
  const { id, generation } = context.cluster;
  // Who founded it matters only while that is under way.
  if (key === keys.founder(id, generation)) return { formatVersion: 1, member: 'unknown', stage: 'configured' };
  const member = statuses.find((status) => key === keys.vote(id, status.member) && servesNow(status))?.member;
  const settings = member ? await readRecord<ControlPlaneSettings>(context.bucket, keys.settings(id)) : undefined;
  const address = settings?.members?.find(({ name }) => name === member)?.address;
  return address ? { formatVersion: 1, member, address, generation, lost: false } : undefined;
}

async function mend(context: TaskContext): Promise<Outcome> {
  const { record, bucket } = context;
  const statuses = await readStatuses(context);
  const records = [
    ...memberRecords(record, statuses),
    // Validation learns of these from the members.
    { key: keys.join(record.id), field: 'token' },
    { key: keys.drill(record.id), field: 'ok' },
    { key: keys.backupProblem(record.id), field: 'message' },
  ];
  for (const { key, etag } of await badRecords(context, records)) {
    const known = await knownRecord(context, statuses, key);
    if (known && (await bucket.writeJson(key, known, etag ? { ifMatch: etag } : { ifAbsent: true }))) {
      context.note(`${key} was ${etag ? 'damaged' : 'missing'}, and has been written again.`);
    } else if (!known && etag) {
      await bucket.remove([key]);
      context.note(`${key} was damaged, and has been removed for the members to write again.`);
    }
  }
  return done;
}

export function memberRecordTasks({ record }: Run): Task[] {
  return record.readyAt ? [{ key: 'member-records', label: "members' records", poll: mend }] : [];
}

export function memberRecordPermissions(stack: StackSettings): Permission[] {
  return [
    ...statusPermissions(stack),
    onObjects(stack, 'GetObject', keys.settings('*')),
    onObjects(stack, 'GetObject PutObject DeleteObject', `${membersPrefix('*')}*`, keys.join('*')),
  ];
}
