import { EBS_CSI_ADDON } from '../../spec/values/terms';
import { catalogueAddon, distinctAddons, NOT_IN_CATALOGUE } from '../shared/access';
import { claim, slug } from '../shared/cluster';
import type { AddonDraft } from '../shared/conversion';
import type { Field } from '../shared/field';

const SETTINGS = "the catalogue's add-on runs with Slipway's settings";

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

export function readAddons(spec: Field): AddonDraft[] {
  const addons: AddonDraft[] = [];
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
