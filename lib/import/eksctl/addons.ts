// EKS's add-ons, and the rights that eksctl grants to controllers which its users install themselves.
import { CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../../spec/catalogue';
import { EBS_CSI_ADDON } from '../../spec/values/terms';
import { catalogueAddon, distinctAddons, fitted, NOT_IN_CATALOGUE } from '../shared/addons';
import type { AddonDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { groupsOf } from './network';

const BUILT_IN = new Map([
  ['vpc-cni', 'Cilium is the network plugin, and pods get addresses outside the VPC'],
  ['coredns', 'kubeadm installs CoreDNS'],
  ['kube-proxy', 'Slipway sets up the routing of Services'],
  ['eks-pod-identity-agent', "Slipway's webhook gives pods their roles"],
]);

/** By its key in `withAddonPolicies` or `wellKnownPolicies`. */
const ADDON_OF_POLICY = new Map([
  ['autoScaler', 'cluster-autoscaler'],
  ['awsLoadBalancerController', LOAD_BALANCER_ADDON],
  ['albIngress', LOAD_BALANCER_ADDON],
  ['certManager', CERT_MANAGER_ADDON],
  ['externalDNS', EXTERNAL_DNS_ADDON],
  ['ebs', EBS_CSI_ADDON],
  ['ebsCSIController', EBS_CSI_ADDON],
]);

/** Whether one of these policies is on that the catalogue has an add-on for. */
export const namesAddon = (policies: Field): boolean =>
  policies.entries().some((policy) => ADDON_OF_POLICY.has(policy.key) && policy.flag());

function readPolicies(policies: Field): AddonDraft[] {
  if (policies.isEmpty) policies.accept();
  return policies.entries().flatMap((policy) => {
    const name = ADDON_OF_POLICY.get(policy.key);
    if (!policy.flag()) return [];
    if (!name)
      return policy.drop("give the pods' service account these rights in spec.iam.serviceAccounts", 'access') ?? [];
    policy.change(
      `becomes the add-on ${name}, which Slipway installs with rights of its own: do not install it yourself`,
    );
    return fitted(policy, { name }, false);
  });
}

function readListed(addon: Field): AddonDraft[] {
  const name = addon.at('name').required().text();
  const ours = catalogueAddon(name);
  if (!ours) return addon.drop(BUILT_IN.get(name ?? '') ?? NOT_IN_CATALOGUE) ?? [];
  addon.dropRest("the catalogue's add-on has Slipway's version, settings and rights");
  return [fitted(addon, ours, false)];
}

function noteDefaults(root: Field, names: unknown[]): void {
  if (root.at('addonsConfig.disableDefaultAddons').value === true) return;
  if (!names.includes('vpc-cni'))
    root.at('addons').change(`eksctl installs vpc-cni unasked. Here ${BUILT_IN.get('vpc-cni')}`);
  if (!names.includes('metrics-server'))
    root.at('addons').change('eksctl installs metrics-server unasked. To have it here, add it under spec.addons');
}

/** Before the groups and the service accounts are read. */
export function readAddons(root: Field): AddonDraft[] {
  const listed = root.at('addons').items();
  noteDefaults(
    root,
    listed.map((addon) => addon.at('name').value),
  );
  const accounts = ['serviceAccounts', 'podIdentityAssociations'].flatMap((key) => root.at('iam').at(key).items());
  const policies = [
    ...groupsOf(root).map((group) => group.at('iam.withAddonPolicies')),
    ...accounts.map((account) => account.at('wellKnownPolicies')),
  ];
  return distinctAddons([...listed.flatMap(readListed), ...policies.flatMap(readPolicies)]);
}
