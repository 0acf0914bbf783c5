// The ways into a cluster, and out of it to AWS, that an apply closes besides the entries of `access`. Pure.

import { frontScheme, schemesOf } from '../../resources/shared/endpoints';
import type { Blueprint, ReadContext } from '../../resources/shared/resource';
import { contains, isCidr } from '../../spec/values/cidr';
import type { Loss } from './loss';

type Cluster = Pick<Blueprint, 'spec' | 'resolved'>;

const loss = (name: string, detail: string): Loss => ({ kind: 'access', name, detail });

/** A prefix list's addresses are not known here, so only itself or the whole internet holds it. */
function holds(source: string, other: string): boolean {
  return source === other || source === '0.0.0.0/0' || (isCidr(source) && isCidr(other) && contains(source, other));
}

function lostAddresses(before: Cluster, after: Cluster, state: ReadContext['state']): Loss[] {
  const balancers = schemesOf(before.spec)
    .filter((scheme) => !schemesOf(after.spec).includes(scheme))
    .map((scheme) => String(state[`load-balancer/${scheme}`]?.dnsName ?? `${scheme} load balancer`));
  const name = before.resolved.dns?.name;
  const names = name && name !== after.resolved.dns?.name ? [name] : [];
  return [...names, ...balancers].map((each) => loss(each, 'kubeconfigs with this address stop working'));
}

export function lostWaysIn(before: Cluster, after: Cluster, state: ReadContext['state']): Loss[] {
  const [was, is] = [before.spec, after.spec];
  const { oidc } = was.api;
  const keepsOidc = is.api.oidc?.issuerUrl === oidc?.issuerUrl && is.api.oidc?.clientId === oidc?.clientId;
  return [
    ...(oidc && !keepsOidc ? [loss(oidc.issuerUrl, `the API refuses its tokens for ${oidc.clientId}`)] : []),
    ...was.api.allowedCidrs
      .filter((old) => !is.api.allowedCidrs.some((source) => holds(source, old)))
      .map((old) => loss(old, 'it reaches the API only as far as api.allowedCidrs still holds it')),
    ...lostAddresses(before, after, state),
    ...was.iam.serviceAccounts
      .filter(
        (old) => !is.iam.serviceAccounts.some((each) => each.namespace === old.namespace && each.name === old.name),
      )
      .map(({ namespace, name }) => loss(`${namespace}/${name}`, "the IAM role of this service account's pods")),
  ];
}

/**
 * Whether people lose the API for a time, however many members it has: the load balancer that they use is deleted, or
 * its DNS record moves to a new one, which happens before that one is active.
 */
export function movesFront(before: Cluster, after: Cluster): boolean {
  const [was, is] = [frontScheme(before.spec), frontScheme(after.spec)];
  if (was === is) return false;
  const movesRecord = before.spec.dns.provider === 'route53' && after.spec.dns.provider === 'route53';
  return movesRecord || !schemesOf(after.spec).includes(was);
}
