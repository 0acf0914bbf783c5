import type { Rule, RuleContext, RuleSet } from '../endpoint/rule';
import { Catalogue } from './ec2/catalogue';
import { clientTokens } from './ec2/client-tokens';
import { dependencies } from './ec2/dependencies';
import { endedInstances } from './ec2/ended-instances';
import { launches } from './ec2/launches';
import { ManagedInterfaces } from './ec2/managed-interfaces';
import { natGateways } from './ec2/nat-gateways';
import { networks } from './ec2/networks';
import { pages } from './ec2/pages';
import { readLag } from './ec2/read-lag';
import { ubuntuImages } from './ec2/ubuntu-images';
import { volumes } from './ec2/volumes';
import { vpcEndpoints } from './ec2/vpc-endpoints';
import { loadBalancers } from './elb/load-balancers';
import { elbRepeats } from './elb/repeats';
import { freshProfiles } from './iam/fresh-profiles';
import { iamListings } from './iam/listings';
import { roles } from './iam/roles';
import { noPrices } from './pricing';
import { enforcedQuotas } from './quotas/enforced';
import { servedQuotas } from './quotas/served';
import { requestLimits } from './requests/limits';
import { oneAtATime } from './requests/one-at-a-time';
import { rateLimits } from './requests/rate-limits';
import { changeBatches } from './route53/batches';
import { dnsChanges } from './route53/changes';
import { privateZones } from './route53/private-zones';
import { sessions } from './sts/sessions';

const GLOBAL_SERVICES = ['iam', 'route53', 'pricing', 'sts'];

/** The rules keep the state of one region, so calls to another go to moto as they are. */
function inHomeRegion({ region }: RuleContext, rule: Rule): Rule {
  if (GLOBAL_SERVICES.includes(rule.service)) return rule;
  return { ...rule, handle: (call, next) => (call.region === region ? rule.handle(call, next) : next(call)) };
}

export const strictRules: RuleSet = (context) => {
  const managed = new ManagedInterfaces(context);
  const catalogue = new Catalogue(context);
  return [
    // Whether the request is accepted at all.
    ...rateLimits(context),
    ...requestLimits(context),
    ...oneAtATime(context),
    // A repeat gets its first answer before anything could refuse it.
    ...clientTokens(context),
    ...elbRepeats(context),
    // What a reader sees of the states below.
    ...pages(context),
    ...readLag(context),
    ...endedInstances(context),
    ...iamListings(context),
    // Refusals.
    ...dependencies(context, managed),
    ...networks(context),
    ...privateZones(context),
    ...launches(context, catalogue),
    ...freshProfiles(context),
    ...roles(context),
    ...sessions(context),
    ...enforcedQuotas(context, catalogue),
    // States that take time.
    ...managed.rules(),
    ...natGateways(context, managed),
    ...volumes(context),
    ...vpcEndpoints(context),
    ...loadBalancers(context, managed),
    ...dnsChanges(context),
    ...changeBatches(context),
    // What moto does not serve.
    ...ubuntuImages(context),
    ...servedQuotas(context),
    ...noPrices(context),
  ].map((rule) => inHomeRegion(context, rule));
};
