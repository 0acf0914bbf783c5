// What Kubernetes made is removed under a session for one cluster, and IAM holds that session to the cluster.

import { belongingTo, cloud, expectClosed, inject, LONG, put } from '../support/failures';
import { makeAllAsKubernetes, siteOf } from '../support/kubernetes-made';
import { step } from '../support/story';
import { ended, purge, start } from '../support/workflows';
import { judge } from './judge';
import { isAllowed, resourceTags } from './judge/check';
import { type Evidence, parsePolicy } from './judge/evidence';

const CALLER = 'Slipway-delete';
const arn = (service: string, resource: string) => `arn:aws:${service}:us-east-1:123456789012:${resource}`;
const REMOVALS = [
  ['elasticloadbalancing:DeleteLoadBalancer', arn('elasticloadbalancing', 'loadbalancer/classic')],
  ['elasticloadbalancing:DeleteTargetGroup', arn('elasticloadbalancing', 'targetgroup/name/1')],
  ['ec2:DeleteSecurityGroup', arn('ec2', 'security-group/sg-1')],
  ['ec2:RevokeSecurityGroupIngress', arn('ec2', 'security-group/sg-1')],
  ['ec2:DeleteNetworkInterface', arn('ec2', 'network-interface/eni-1')],
  ['ec2:DeleteVolume', arn('ec2', 'volume/vol-1')],
];
const ALL = REMOVALS.map(([action]) => action);
const ownedBy = (id: string) => ({ [`kubernetes.io/cluster/${id}`]: 'owned' });

/** The removals that a caller with these policies may make on things with these tags. */
async function mayRemove(rights, tags) {
  const principal = { name: 'caller', accountId: cloud.stack.accountId, ...rights };
  const verdicts = await Promise.all(
    REMOVALS.map(([action, resource]) => isAllowed(principal, { action, resource, context: resourceTags(tags) })),
  );
  return ALL.filter((_, index) => verdicts[index]);
}

test(
  "a delete removes what Kubernetes made in sessions that can reach nothing but the cluster's",
  async () => {
    const { clusterId } = await ended(cloud, await put('shop'));
    await makeAllAsKubernetes(cloud.clients, await siteOf(cloud.clients, clusterId));
    let evidence: Evidence;

    await step('a boundary that forbids the session fails the delete, which names the call', async () => {
      const mend = await inject({ service: 'sts', caller: CALLER, error: 'AccessDenied' });
      const deletion = await ended(cloud, await start(cloud, 'DELETE', '/clusters/shop?purge=true'));
      await mend();
      await expectClosed(deletion, 'failed', 'AccessDenied');
      expect(deletion.error.hint).toMatch(/permissions boundary .* denies AssumeRole/);
    });

    await step("STS's errors, expired credentials and a death under the session are only waits", async () => {
      const caller = 'Slipway-*';
      const faults = [
        { service: 'sts', caller, error: 'Throttling', times: 9 },
        { service: 'sts', caller, error: 'InternalFailure', times: 5 },
        { service: 'sts', caller, when: 'empty', times: 1 },
        { service: 'ec2', action: 'DeleteVolume', caller, error: 'RequestExpired', times: 1 },
        { service: 'elasticloadbalancing', action: 'DeleteLoadBalancer', caller, error: 'ExpiredToken', times: 1 },
        { service: 'elasticloadbalancing', action: 'DeleteTargetGroup', caller, when: 'crash', times: 1 },
      ] as const;
      const mend = await inject(...faults);
      await purge(cloud, 'shop');
      await mend();
      expect(await belongingTo(clusterId)).toEqual({});

      evidence = await cloud.evidence();
      const inSession = evidence.calls.filter(({ session }) => session);
      expect(new Set(inSession.map((call) => call.caller))).toEqual(new Set([CALLER]));
      const struck = inSession.filter(({ fault }) => fault).map(({ action }) => action);
      expect(struck.sort()).toEqual(['DeleteLoadBalancer', 'DeleteTargetGroup', 'DeleteVolume']);
    });

    const opened = evidence.calls.filter(({ action }) => action === 'AssumeRole');
    const { policies, trusted } = evidence.roles[cloud.stack.cleanupRoleArn];

    await step("the session may not remove another cluster's, a stranger's or Slipway's own", async () => {
      const session = { policies, sessionPolicy: parsePolicy(String(opened[0].params.Policy)) };
      expect(await mayRemove(session, ownedBy(clusterId))).toEqual(ALL);
      expect(await mayRemove(session, { 'elbv2.k8s.aws/cluster': clusterId })).toEqual(ALL);
      for (const tags of [
        ownedBy('shop-12345678'),
        { 'elbv2.k8s.aws/cluster': 'shop-12345678' },
        { [`kubernetes.io/cluster/${clusterId}`]: 'shared' },
        { ...ownedBy(clusterId), 'slipway:resource': 'etcd-volume/control-plane-1' },
        { team: 'database' },
        {},
      ]) {
        expect([tags, await mayRemove(session, tags)]).toEqual([tags, []]);
      }
    });

    await step("no function's own role may remove them, and only one may assume the role", async () => {
      expect(trusted).toEqual([CALLER]);
      for (const [name, own] of Object.entries(evidence.functions)) {
        for (const tags of [ownedBy(clusterId), {}]) {
          expect([name, await mayRemove({ policies: own }, tags)]).toEqual([name, []]);
        }
      }
    });

    await step("the check would have found sessions that had another cluster's policy, or none", async () => {
      const calls = evidence.calls.filter((call) => call.caller === 'test' || call.session || opened.includes(call));
      const denialsWith = async (change: (policy: string) => string | undefined) => {
        const changed = calls.map((call) =>
          opened.includes(call) ? { ...call, params: { ...call.params, Policy: change(call.params.Policy) } } : call,
        );
        return (await judge({ ...evidence, calls: changed })).denials;
      };
      expect(await denialsWith((policy) => policy)).toEqual([]);
      const refused = await denialsWith((policy) => policy.replaceAll(clusterId, 'shop-12345678'));
      expect(refused.map((line) => /may not \w+:(\w+)/.exec(line)[1]).sort()).toEqual([
        'DeleteLoadBalancer',
        'DeleteNetworkInterface',
        'DeleteSecurityGroup',
        'DeleteTargetGroup',
        'DeleteVolume',
      ]);
      expect(await denialsWith(() => undefined)).toEqual(Array(5).fill(expect.stringContaining('has no policy')));
    });
  },
  LONG,
);
