// Members keep their addresses, so they are registered before any machine runs: registration takes minutes.
import {
  DeregisterTargetsCommand,
  RegisterTargetsCommand,
  type TargetDescription,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { isError, unless } from '../../aws/errors';
import { memberGroups } from '../../spec/groups';
import { ifFound, SETTLE_SECONDS, secondsSince, whileIdsSpread } from '../shared/create-once';
import { changes } from '../shared/differences';
import { API_PORT, schemesOf } from '../shared/endpoints';
import { together } from '../shared/pages';
import { onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { done, type Observed, pending, type ReadContext, type Ref, type Resource, ref } from '../shared/resource';
import { elbActions, SCHEMES } from './elb';
import { describeTargets, targetHealthPermission } from './target-health';

export interface TargetsProps {
  targetGroupArn: Ref;
  addresses: Ref[];
  port: number;
}

async function registered(arn: string): Promise<TargetDescription[]> {
  return (await describeTargets(arn))
    .filter(({ TargetHealth }) => TargetHealth?.State !== 'draining' && TargetHealth?.Reason !== 'Target.NotRegistered')
    .flatMap(({ Target }) => Target ?? []);
}

function compare(
  context: ReadContext,
  props: TargetsProps,
  actual: TargetDescription[],
): Record<'missing' | 'extra', TargetDescription[]> {
  const wanted = props.addresses.map((address) => ({
    Id: knownValue(context, address) ?? address.ref,
    Port: props.port,
  }));
  const among = (list: TargetDescription[], { Id, Port }: TargetDescription): boolean =>
    list.some((other) => other.Id === Id && other.Port === Port);
  return {
    missing: wanted.filter((each) => !among(actual, each)),
    extra: actual.filter((each) => !among(wanted, each)),
  };
}

async function deregister(TargetGroupArn: string, Targets: TargetDescription[]): Promise<void> {
  await unless(
    elbv2().send(new DeregisterTargetsCommand({ TargetGroupArn, Targets })),
    'InvalidTarget',
    'TargetGroupNotFound',
  );
}

export const targets: Resource<TargetsProps, Observed & { targets: TargetDescription[] }> = {
  kind: 'targets',

  desired: ({ spec }) =>
    schemesOf(spec).map((scheme) => {
      const targetGroupArn = ref(`target-group/${scheme}`);
      const addresses = memberGroups(spec).map(({ name }) => ref(`network-interface/${name}`, 'address'));
      return {
        key: `targets/${scheme}`,
        label: `members in the ${scheme} target group`,
        props: { targetGroupArn, addresses, port: API_PORT },
        needs: keysOf(targetGroupArn, ...addresses),
      };
    }),

  async observe({ state }) {
    const found = SCHEMES.map(async (scheme) => {
      const id = state[`target-group/${scheme}`]?.id;
      const live = id ? await ifFound(registered(id)) : undefined;
      const label = `members in the ${scheme} target group`;
      return id && live?.length ? [{ key: `targets/${scheme}`, id, label, targets: live }] : [];
    });
    return (await together(found)).flat();
  },

  diff(context, { props }, seen) {
    const { missing, extra } = compare(context, props, seen.targets);
    return changes(
      ...missing.map(({ Id }) => `${Id} is not registered`),
      ...extra.map(({ Id }) => `${Id} is not a member`),
    );
  },

  ensure: (context, { key, label, props }) =>
    whileIdsSpread(context, label, async () => {
      const TargetGroupArn = requiredValue(context, props.targetGroupArn);
      const { missing, extra } = compare(context, props, await registered(TargetGroupArn));
      try {
        if (missing.length) await elbv2().send(new RegisterTargetsCommand({ TargetGroupArn, Targets: missing }));
      } catch (error) {
        // ELB checks an address against the subnets that it has seen so far.
        const unseen = isError(error, 'InvalidTarget', 'ValidationError');
        if (!unseen || secondsSince(context, 'refusedSince') > SETTLE_SECONDS) throw error;
        return pending("Elastic Load Balancing to know the members' subnets");
      }
      if (extra.length) await deregister(TargetGroupArn, extra);
      if (context.state[key]?.id !== TargetGroupArn) await context.save(key, { id: TargetGroupArn });
      return done;
    }),

  async remove(_context, seen) {
    await deregister(seen.id, seen.targets);
    return done;
  },

  // They end with their group, so as a rule nothing is left to remove by then.
  removeAfter: ['target-group'],

  permissions: (stack) => ({
    observe: [targetHealthPermission],
    ensure: [onOwned(stack, ...elbActions('RegisterTargets', 'DeregisterTargets'))],
    remove: [onOwned(stack, ...elbActions('DeregisterTargets'))],
  }),
};
