// With `provider: external` the record is the user's to make. This resource makes no call, and only says which.

import { changes } from '../shared/differences';
import { frontScheme } from '../shared/endpoints';
import { knownValue } from '../shared/refs';
import { done, type Observed, pending, type Ref, type Resource, ref } from '../shared/resource';

export interface ExternalRecordProps {
  name: string;
  targetName: Ref;
}

const KEY = 'external-record';

export const externalRecord: Resource<ExternalRecordProps, Observed & { target: string }> = {
  kind: KEY,

  desired({ spec, resolved: { dns } }) {
    if (!dns || dns.zoneId) return [];
    const targetName = ref(`load-balancer/${frontScheme(spec)}`, 'dnsName');
    const label = `note to make the DNS record ${dns.name}`;
    return [{ key: KEY, label, props: { name: dns.name, targetName }, needs: [], needsId: [targetName.ref] }];
  },

  async observe({ state }) {
    const { id, target } = state[KEY] ?? {};
    return id ? [{ key: KEY, id, label: `note to make the DNS record ${id}`, target: String(target) }] : [];
  },

  diff: (context, { props }, { id, target }) =>
    changes(
      (id !== props.name || target !== knownValue(context, props.targetName)) && 'you will have to change your record',
    ),

  async ensure(context, { props }) {
    const target = knownValue(context, props.targetName);
    if (!target) return pending("the load balancer's name", 2);
    context.note(`At your DNS provider, make this record if it is not there yet: ${props.name} CNAME ${target}`);
    await context.save(KEY, { id: props.name, target });
    return done;
  },

  async remove(context, { id, target }) {
    context.note(`At your DNS provider, delete this record: ${id} CNAME ${target}`);
    await context.forget(KEY);
    return done;
  },

  removeAfter: [],

  permissions: () => ({ observe: [], ensure: [], remove: [] }),
};
