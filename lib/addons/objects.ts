import type { Addon } from '../protocol/commands';
import type { Blueprint } from '../resources/shared/resource';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

export function manifestOf(objects: object[]): string {
  return objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('');
}

/** The dot keeps the name apart from every name that a spec may use. */
export function ownAddon(name: string, objects: object[]): Addon {
  return { name: `slipway.${name}`, source: { kind: 'inline', text: manifestOf(objects) } };
}

export function namespaceObjects(names: string[]): object[] {
  return [...new Set(names)].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
}

/** Members' taints and these, by key: a pod that tolerates everything comes back to a node that is being drained. */
export function tolerationsFor({ spec }: Blueprint, ...moreTaints: string[]): object[] {
  const keys = [CONTROL_PLANE, ...spec.controlPlane.taints.map((taint) => taint.split(/[=:]/)[0]), ...moreTaints];
  return [...new Set(keys)].map((key) => ({ key, operator: 'Exists' }));
}

export function onControlPlane(
  cluster: Blueprint,
  ...moreTaints: string[]
): { nodeSelector: Record<string, string>; tolerations: object[] } {
  return { nodeSelector: { [CONTROL_PLANE]: '' }, tolerations: tolerationsFor(cluster, ...moreTaints) };
}
