import { CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../../spec/catalogue';
import { EBS_CSI_ADDON } from '../../spec/values/terms';
import { catalogueAddon, distinctAddons, fitted, NOT_IN_CATALOGUE } from '../shared/addons';
import { claim, slug } from '../shared/cluster';
import type { AddonDraft } from '../shared/conversion';
import type { Field } from '../shared/field';

const SETTINGS = "the catalogue's add-on runs with Slipway's settings, which its `values` change";

function manifestAddon(field: Field, names: Set<string>): AddonDraft | undefined {
  const manifest = field.text();
  if (!manifest) return undefined;
  if (!/^(?:https|s3):\/\/[^?]*$/.test(manifest))
    return catalogueAddon(manifest) ?? field.drop(`it is not a plain https:// or s3:// URL, and ${NOT_IN_CATALOGUE}`);
  field.change(
    'is applied as a plain manifest: if it is a kOps channel (kind: Addons), name the manifests that it lists',
  );
  const parts = manifest.replace(/\.(?:ya?ml|json)$/, '').split('/');
  const telling = parts.findLast((part) => !/^(?:addons?|channel|v?[\d.]+|)$/.test(part));
  return { name: claim(slug(slug(telling ?? '').slice(0, 50)) || 'addon', names), manifest };
}

function readCertManager(settings: Field, hasZone: boolean): AddonDraft[] {
  // Unless it is managed, kOps only counts on one that its user has installed.
  const isInstalled = settings.at('enabled').flag() && settings.at('managed').flag() !== false;
  if (!isInstalled) return settings.dropRest('kOps does not install it') ?? [];
  const issuer = settings.at('defaultIssuer').text();
  const values = {
    ingressShim: issuer && { defaultIssuerName: issuer, defaultIssuerKind: 'ClusterIssuer' },
    dns01RecursiveNameservers: settings.at('nameservers').texts().join() || undefined,
  };
  settings
    .at('hostedZoneIDs')
    .drop("its role is held to the cluster's zone: give it more in spec.iam.serviceAccounts", 'access');
  settings.dropRest(SETTINGS);
  return [fitted(settings, { name: CERT_MANAGER_ADDON, values }, hasZone)];
}

function readLoadBalancerController(settings: Field): AddonDraft[] {
  const isEnabled = settings.at('enabled').flag();
  settings.at('enableWAFv2').flag();
  settings.dropEach({ 'enableWAF enableShield': ['give its role those rights in spec.iam.serviceAccounts', 'access'] });
  settings.dropRest(SETTINGS);
  return isEnabled ? [fitted(settings, { name: LOAD_BALANCER_ADDON }, false)] : [];
}

function readExternalDns(settings: Field, hasZone: boolean): AddonDraft[] {
  if (settings.at('provider').value !== EXTERNAL_DNS_ADDON || settings.at('disable').flag()) {
    const reason = "Slipway writes the API's record itself; for other records, add external-dns under spec.addons";
    return settings.drop(reason) ?? [];
  }
  settings.at('provider').accept();
  const values = settings.at('watchIngress').flag() === false ? { sources: ['service'] } : undefined;
  settings.dropRest(SETTINGS);
  return [fitted(settings, { name: EXTERNAL_DNS_ADDON, values }, hasZone)];
}

export function readAddons(spec: Field, hasZone: boolean): AddonDraft[] {
  const addons = [
    ...readCertManager(spec.at('certManager'), hasZone),
    ...readLoadBalancerController(spec.at('awsLoadBalancerController')),
    ...readExternalDns(spec.at('externalDns'), hasZone),
  ];
  for (const [key, name] of [
    ['metricsServer', 'metrics-server'],
    ['clusterAutoscaler', 'cluster-autoscaler'],
  ] as const) {
    if (spec.at(key).at('enabled').flag()) addons.push({ name });
    spec.at(key).dropRest(SETTINGS);
  }
  const driver = spec.at('cloudConfig.awsEBSCSIDriver');
  if (driver.at('enabled').flag() === false) addons.push({ name: EBS_CSI_ADDON, enabled: false });
  driver.dropRest(SETTINGS);
  const cloud = spec.at('cloudConfig');
  cloud.dropEach({
    'disableSecurityGroupIngress elbSecurityGroup': [
      "the cloud controller manages Services' security groups",
      'access',
    ],
  });
  cloud.dropRest("the cloud controller runs with Slipway's settings");

  const names = new Set(addons.map(({ name }) => name));
  const listed = spec.at('addons').items();
  return distinctAddons([...addons, ...listed.flatMap((addon) => manifestAddon(addon.at('manifest'), names) ?? [])]);
}
