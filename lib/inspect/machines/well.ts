import type { NodeStatus } from '../../protocol/reports';
import type { ClusterSpec } from '../../spec/schema';

/** Ready, or as near as it can be: with `cni: none` the network plugin is the user's to bring, and any node lacks it. */
export function isWell(spec: ClusterSpec, node: NodeStatus | undefined): boolean {
  return node !== undefined && (node.ready || (spec.network.cni === 'none' && node.lacksOnlyNetwork));
}
