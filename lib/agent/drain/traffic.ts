// Whether load balancers send traffic to nodes.
import { ifFound, type KubeApi } from '../kubernetes/api';
import type { Pod } from './pods';

/** A Network Load Balancer sends new connections for about this long after a target is deregistered. */
export const DEREGISTRATION_SECONDS = 120;

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';
/** The AWS Load Balancer Controller has one of these for each target group, also for those of Ingresses. */
const BINDINGS = '/apis/elbv2.k8s.aws/v1beta1/targetgroupbindings';

interface Service {
  metadata: { namespace: string; annotations?: Record<string, string> };
  spec: { selector?: Record<string, string>; externalTrafficPolicy?: string; loadBalancerClass?: string };
}

export interface Traffic {
  /** Some load balancer has nodes as its targets. */
  reachesNodes: boolean;
  /** Whether a load balancer can reach this pod only through the pod's own node. */
  needsOwnNode(pod: Pod): boolean;
}

/** Only the AWS Load Balancer Controller can do that. The cloud controller ignores the target type. */
function targetsPods({ metadata: { annotations = {} }, spec }: Service): boolean {
  const type = annotations[`${ANNOTATION}-type`];
  const isControllers = type === 'external' || spec.loadBalancerClass !== undefined;
  return type === 'nlb-ip' || (isControllers && annotations[`${ANNOTATION}-nlb-target-type`] === 'ip');
}

function selects({ metadata, spec: { selector = {} } }: Service, pod: Pod): boolean {
  const wanted = Object.entries(selector);
  const matches = wanted.length > 0 && wanted.every(([key, value]) => pod.metadata.labels?.[key] === value);
  return matches && metadata.namespace === pod.metadata.namespace;
}

export async function readTraffic(api: KubeApi): Promise<Traffic> {
  const [balanced, bindings = []] = await Promise.all([
    api.list<Service>('/api/v1/services', { fieldSelector: 'spec.type=LoadBalancer' }),
    ifFound(api.list<{ spec: { targetType?: string } }>(BINDINGS)),
  ]);
  const services = balanced.filter((service) => !targetsPods(service));
  const local = services.filter(({ spec }) => spec.externalTrafficPolicy === 'Local');
  return {
    reachesNodes: services.length > 0 || bindings.some(({ spec }) => spec.targetType === 'instance'),
    needsOwnNode: (pod) => local.some((service) => selects(service, pod)),
  };
}
