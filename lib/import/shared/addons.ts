// Other tools' names for what the catalogue has.
import { CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../../spec/catalogue';
import type { AddonDraft } from './conversion';
import type { Field } from './field';

const CATALOGUE = new Map([
  ['aws-ebs-csi-driver', 'ebs-csi'],
  ['cluster-autoscaler', 'cluster-autoscaler'],
  ['dashboard', 'dashboard'],
  ['kubernetes-dashboard', 'dashboard'],
  ['metrics-server', 'metrics-server'],
  ...[LOAD_BALANCER_ADDON, CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON].map((name): [string, string] => [name, name]),
]);

export const NOT_IN_CATALOGUE = "it is not in Slipway's catalogue: add its chart or manifest under spec.addons";

export function catalogueAddon(name: string | undefined): AddonDraft | undefined {
  const ours = CATALOGUE.get(name ?? '');
  return ours ? { name: ours } : undefined;
}

/** Notes where the catalogue's entry does other than the one that `field` asks for. */
export function fitted(field: Field, addon: AddonDraft, hasZone: boolean): AddonDraft {
  if (addon.name === LOAD_BALANCER_ADDON) {
    field.change('a Service is left to the cloud controller unless it has loadBalancerClass: service.k8s.aws/nlb');
  } else if (addon.name === CERT_MANAGER_ADDON) {
    field.change(
      hasZone
        ? "cert-manager can answer DNS challenges only in the cluster's hosted zone"
        : 'cert-manager can answer DNS challenges in Route 53 only once spec.dns names a hosted zone',
    );
  } else if (addon.name === EXTERNAL_DNS_ADDON && hasZone) {
    field.change("external-dns keeps records only in the cluster's hosted zone, and takes over none that exist");
  } else if (addon.name === EXTERNAL_DNS_ADDON) {
    field.change(
      "external-dns is listed but switched off: it needs the cluster's hosted zone. Set spec.dns, then enable it",
    );
    return { ...addon, enabled: false };
  }
  return addon;
}

export function distinctAddons(addons: AddonDraft[]): AddonDraft[] {
  return addons.filter(({ name }, index) => addons.findIndex((each) => each.name === name) === index);
}
