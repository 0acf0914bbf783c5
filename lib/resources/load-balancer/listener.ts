import {
  CreateListenerCommand,
  DeleteListenerCommand,
  DescribeListenersCommand,
  type Listener,
  ModifyListenerCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { unless } from '../../aws/errors';
import { ifFound, whileIdsSpread } from '../shared/create-once';
import { changes } from '../shared/differences';
import { API_PORT, schemesOf } from '../shared/endpoints';
import { allPages, together } from '../shared/pages';
import { anywhere, onOwned } from '../shared/permissions';
import { knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type Ref, type Resource, ref } from '../shared/resource';
import { tagDifferences } from '../shared/tag-sync';
import { ownerTags, tagList } from '../shared/tags';
import { type ElbSeen, elbActions, elbTagging, elbTags, SCHEMES, syncElbTags } from './elb';

/** TCP, forwarding to the target group. */
export interface ListenerProps {
  loadBalancerArn: Ref;
  targetGroupArn: Ref;
  port: number;
  tags: Record<string, string>;
}

async function findListener(key: string, LoadBalancerArn: string): Promise<ElbSeen<Listener> | undefined> {
  const listeners = await allPages(async (Marker) => {
    const reply = await elbv2().send(new DescribeListenersCommand({ LoadBalancerArn, Marker }));
    return { items: reply.Listeners, next: reply.NextMarker };
  });
  const item = listeners.find(({ Port }) => Port === API_PORT);
  const id = item?.ListenerArn;
  return item && id ? { key, id, label: `listener ${id}`, item, tags: await elbTags(id) } : undefined;
}

function forwardsTo({ DefaultActions = [], Protocol }: Listener, arn: string | undefined): boolean {
  const [action] = DefaultActions;
  return (
    Protocol === 'TCP' && (action?.TargetGroupArn ?? action?.ForwardConfig?.TargetGroups?.[0]?.TargetGroupArn) === arn
  );
}

export const listener: Resource<ListenerProps, ElbSeen<Listener>> = {
  kind: 'listener',

  desired: (cluster) =>
    schemesOf(cluster.spec).map((scheme) => {
      const key = `listener/${scheme}`;
      const [loadBalancerArn, targetGroupArn] = [ref(`load-balancer/${scheme}`), ref(`target-group/${scheme}`)];
      return {
        key,
        label: `listener of the ${scheme} load balancer`,
        props: { loadBalancerArn, targetGroupArn, port: API_PORT, tags: ownerTags(cluster, key) },
        needs: [targetGroupArn.ref],
        needsId: [loadBalancerArn.ref],
      };
    }),

  // A listener is made only once its load balancer is stored, and it ends with that load balancer.
  async observe({ state }) {
    const found = SCHEMES.map(async (scheme) => {
      const arn = state[`load-balancer/${scheme}`]?.id;
      return (arn && (await ifFound(findListener(`listener/${scheme}`, arn)))) || [];
    });
    return (await together(found)).flat();
  },

  diff: (context, { props }, { item, tags }) => [
    ...changes(
      !forwardsTo(item, knownValue(context, props.targetGroupArn)) && 'it does not forward to the control plane',
    ),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure: (context, { key, label, props }) =>
    whileIdsSpread(context, label, async () => {
      const LoadBalancerArn = knownValue(context, props.loadBalancerArn);
      if (!LoadBalancerArn) return pending('the load balancer to be made again');
      const TargetGroupArn = requiredValue(context, props.targetGroupArn);
      const forwarding = { Protocol: 'TCP' as const, DefaultActions: [{ Type: 'forward' as const, TargetGroupArn }] };

      const seen = await findListener(key, LoadBalancerArn);
      let id = seen?.id;
      if (seen) {
        if (!forwardsTo(seen.item, TargetGroupArn)) {
          await elbv2().send(new ModifyListenerCommand({ ListenerArn: seen.id, ...forwarding }));
        }
        await syncElbTags(context, props.tags, seen);
      } else {
        const command = new CreateListenerCommand({
          LoadBalancerArn,
          Port: props.port,
          ...forwarding,
          Tags: tagList(props.tags),
        });
        id = (await unless(elbv2().send(command), 'DuplicateListener'))?.Listeners?.[0]?.ListenerArn;
      }
      if (!id) return pending(`the ${label} to appear`);
      if (context.state[key]?.id !== id) await context.save(key, { id });
      return done;
    }),

  remove: (context, seen) =>
    removeUnlessBlocked(context, seen, () => elbv2().send(new DeleteListenerCommand({ ListenerArn: seen.id }))),

  // It ends with its load balancer, also if someone has made it again by hand, without our tags.
  removeAfter: ['load-balancer'],

  permissions: (stack) => ({
    observe: [anywhere(...elbActions('DescribeListeners', 'DescribeTags'))],
    ensure: [onOwned(stack, ...elbActions('CreateListener', 'ModifyListener')), ...elbTagging(stack)],
    remove: [onOwned(stack, ...elbActions('DeleteListener'))],
  }),
};
