// How nodes and the system's workloads look, in the form that members publish.
import type { MemberStatus, NodeStatus } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { CONTROL_PLANE_LABEL } from '../kubernetes/labels';
import { instanceIdOf, type KubeNode, listObjects } from '../kubernetes/objects';

const NO_NETWORK = /network (plugin )?(is )?not ready|NetworkPluginNotReady|cni plugin not initialized/i;
const SYSTEM_NAMESPACES = ['kube-system', 'calico-system', 'tigera-operator'];
const SYSTEM_WORKLOAD = /^(kube-proxy|coredns|cilium|calico|tigera-operator|aws-cloud-controller-manager|ebs-csi)(-|$)/;

export function nodeStatus(node: KubeNode): NodeStatus {
  const ready = node.status.conditions?.find(({ type }) => type === 'Ready');
  const message = ready?.message ?? 'The kubelet has not reported.';
  return {
    name: node.metadata.name,
    instanceId: instanceIdOf(node),
    role: node.metadata.labels?.[CONTROL_PLANE_LABEL] === undefined ? 'worker' : 'control-plane',
    ready: ready?.status === 'True',
    reason: ready?.status === 'True' ? undefined : message,
    unreadySince: ready?.status === 'True' ? undefined : ready?.lastTransitionTime,
    // The kubelet puts several complaints in brackets.
    lacksOnlyNetwork: ready?.status === 'False' && NO_NETWORK.test(message) && !message.startsWith('['),
    uninitialized:
      node.spec.taints?.some(({ key }) => key === 'node.cloudprovider.kubernetes.io/uninitialized') ?? false,
    unschedulable: node.spec.unschedulable ?? false,
    kubeletVersion: node.status.nodeInfo?.kubeletVersion ?? '',
  };
}

interface Workload {
  metadata: { name: string; namespace: string };
  spec: { replicas?: number; template: { spec: { hostNetwork?: boolean } } };
  status: { desiredNumberScheduled?: number; numberReady?: number; readyReplicas?: number };
}

export async function unreadyWorkloads(agent: AgentContext): Promise<MemberStatus['unreadyWorkloads']> {
  const { cni } = agent.config.cluster;
  const namespaces = cni === 'calico' ? SYSTEM_NAMESPACES : SYSTEM_NAMESPACES.slice(0, 1);
  const lists = namespaces.flatMap((namespace) =>
    ['daemonsets', 'deployments'].map((kind) =>
      listObjects<Workload>(agent, `/apis/apps/v1/namespaces/${namespace}/${kind}`),
    ),
  );

  return (await Promise.all(lists)).flat().flatMap(({ metadata, spec, status }) => {
    // Until the user brings a network plugin, only pods on the host's network can run.
    const canRun = cni !== 'none' || spec.template.spec.hostNetwork;
    const wanted = spec.replicas ?? status.desiredNumberScheduled ?? 0;
    const ready = status.readyReplicas ?? status.numberReady ?? 0;
    // One pod of a Deployment does its job, and a small cluster may have no room for a second.
    const needed = spec.replicas === undefined ? wanted : Math.min(wanted, 1);
    if (!SYSTEM_WORKLOAD.test(metadata.name) || !canRun || ready >= needed) return [];
    return [{ name: `${metadata.namespace}/${metadata.name}`, message: `${ready} of ${wanted} pods are ready` }];
  });
}
