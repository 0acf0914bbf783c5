import {
  CreateLogGroupCommand,
  ListTagsForResourceCommand,
  PutRetentionPolicyCommand,
  TagResourceCommand,
  UntagResourceCommand,
} from '@aws-sdk/client-cloudwatch-logs';
import { unless } from '../../aws/errors';
import { cloudWatchLogs } from '../../aws/logs';
import { seconds } from '../../spec/values/durations';
import { changes } from '../shared/differences';
import { isPurging } from '../shared/removal';
import { done, type Observed, type ReadContext, type Resource } from '../shared/resource';
import { syncTags, tagDifferences } from '../shared/tag-sync';
import { ownerTags } from '../shared/tags';
import { deleteLogGroup, listLogGroups, logGroupArn, logGroupName, onLogGroups, shipsAuditLog } from './log-groups';

const KEY = 'audit-log-group';
const LABEL = 'log group of the audit log';

export interface LogGroupProps {
  name: string;
  days: number;
  tags: Record<string, string>;
}

interface SeenLogGroup extends Observed {
  days?: number;
  tags: Record<string, string>;
}

async function read({ cluster: { stack, name, id } }: ReadContext): Promise<SeenLogGroup | undefined> {
  const own = logGroupName(stack, name, id);
  const group = (await listLogGroups(own)).find((each) => each.logGroupName === own);
  const request = new ListTagsForResourceCommand({ resourceArn: logGroupArn(stack, own) });
  const tagged = group && (await unless(cloudWatchLogs().send(request), 'ResourceNotFound'));
  return tagged && { key: KEY, id: own, label: LABEL, days: group?.retentionInDays, tags: tagged.tags ?? {} };
}

/** Only a purge deletes it. Otherwise its events stay for their time, and the sweep removes it once it is empty. */
export const auditLogGroup: Resource<LogGroupProps, SeenLogGroup> = {
  kind: KEY,

  desired(cluster) {
    const { spec, stack, name, id } = cluster;
    if (!spec.api.auditLogs || !shipsAuditLog(spec)) return [];
    const days = seconds(spec.api.auditLogs.keep) / 86_400;
    const props = { name: logGroupName(stack, name, id), days, tags: ownerTags(cluster, KEY) };
    return [{ key: KEY, label: LABEL, needs: [], props }];
  },

  async observe(context) {
    const { id, kept } = context.state[KEY] ?? {};
    const seen = isPurging(context) || (id && !kept) ? await read(context) : undefined;
    return seen ? [seen] : [];
  },

  diff: (context, { props }, seen) => [
    ...changes(seen.days !== props.days && `it keeps events for ${seen.days ?? 'unlimited'} days, not ${props.days}`),
    ...tagDifferences(context, props.tags, seen.tags),
  ],

  async ensure(context, { props: { name, days, tags } }) {
    await context.save(KEY, { id: name, kept: undefined });
    const [logs, seen] = [cloudWatchLogs(), await read(context)];
    if (!seen)
      await unless(logs.send(new CreateLogGroupCommand({ logGroupName: name, tags })), 'ResourceAlreadyExists');
    if (seen?.days !== days)
      await logs.send(new PutRetentionPolicyCommand({ logGroupName: name, retentionInDays: days }));
    const resourceArn = logGroupArn(context.cluster.stack, name);
    await syncTags(context, tags, seen?.tags ?? tags, {
      set: (set) => logs.send(new TagResourceCommand({ resourceArn, tags: set })),
      remove: (tagKeys) => logs.send(new UntagResourceCommand({ resourceArn, tagKeys })),
    });
    return done;
  },

  async remove(context, { id, days }) {
    if (context.purge) return deleteLogGroup(id).then(() => done);
    context.note(`Kept the audit log in the log group ${id}, where each event stays for ${days ?? 'unlimited'} days.`);
    await context.save(KEY, { kept: true });
    return done;
  },

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: onLogGroups(stack, 'ListTagsForResource'),
    ensure: onLogGroups(stack, 'ListTagsForResource CreateLogGroup PutRetentionPolicy TagResource UntagResource'),
    remove: onLogGroups(stack, 'DeleteLogGroup'),
  }),
};
